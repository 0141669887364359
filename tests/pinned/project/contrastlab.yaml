# A tiny run of every collector, method, sampler, view builder, ranking and probe. It also uses
# every key of `datasets` and `experiments`.
preset: smoke
seeds: 1
slots: 3
device: cpu
pictures: false
table3: {methods: [cswm, cswm_ta, cswm_er, world_model_ae]}
full_atari:
  episodes: {train: 4, validation: 3, test: 3}
  shard_size: 3
  games: {pong: {warmup: [58, 70]}, space_invaders: {warmup: [50, 150]}}
a3c: {steps: 100, workers: 1}
short_atari: {episodes: {train: 4, validation: 3, test: 6}}
grids: {episodes: {train: 4, test: 4}, steps: {train: 10}}
network: {width: 8, channels: 2}
training: {epochs: 2, batch_size: 16, learning_rate: 1.0e-3}
cswm: {margin: 0.001}  # so that untrained codes lie on both sides of the hinge
ranking: {pool: 3}
table2: {test_episodes: 3, batch_sizes: [16]}
figure4: {betas: [1]}
figure6: {negatives: [8]}
probes: {training: {epochs: 2, batch_size: 16, learning_rate: 0.03}}
bvsdim:
  games: [boxing]
  data: {steps: {pretraining: 48, probing: 96}, emulators: 4, min_frames: 10}
  training: {batch_size: 8, epochs: 2, learning_rate: 1.0e-3}
  probe: {batch_size: 16, epochs: 2, learning_rate: 1.0e-2}
  supervised: {learning_rate: 1.0e-3}
  table1: {frameskip: {min_frames: 10}}
  ratios: {values: [0.70]}

datasets:
  walks: {episodes: walks.npz}
  two_files: {episodes: walks.npz, test: more_walks.npz}
  grid: {gym: "contrastlab.envs:Shapes-v0", options: {max_episode_steps: 50}, warmup: [2, 5]}
  photos: {images: photos}
experiments:
  sampler:
    datasets: [pong]
    methods: [cswm, {sampler: "mine.py:mixed", name: mostly_aligned, options: {share: 0.1}}]
    baseline: cswm
    sweep: {slots: [1, 2]}
    seeds: 2
  dense:
    datasets: [pong_full, walks, two_files, grid]
    methods: [cswm_er, world_model_ae]
    settings: {compute: dense, full_atari: {policy: random}}
    slots: 2
    protocol: described
  views:
    datasets: [photos, walks, grid]
    methods: [random_cnn, {views: "mine.py:darker", local_local: false}]
    sweep: {options.by: [2]}
    probe: benchmark
    settings: {compute: dense, bvsdim: {data: {min_entropy: 0.1}}}
  lives:
    datasets: [breakout]
    methods: [majority]
    settings: {bvsdim: {data: {steps: {probing: 400}, emulators: 1}}}
  vae:
    datasets: [photos]
    methods: [vae]
    probe: benchmark
    settings: {compute: dense, bvsdim: {data: {min_entropy: 0.1}}}
  baselines:
    datasets: [walks]
    methods:
      [cpc, pixel_prediction, global_tdim, static_dim, jsd_stdim, {encoder_method: "plugins.py:Slowness"}]
    settings: {compute: dense, bvsdim: {data: {min_entropy: 0.1}, training: {epochs: 1}}}
    probe: benchmark
  standardised:
    datasets: [boxing]
    methods: [random_cnn]
  ablations:
    datasets: [three_bodies]
    methods: [cswm_no_edges, cswm_no_slots, cswm_pixel_loss]
    settings: {three_bodies: {episodes: {train: 4, test: 3}}}
  recipe:
    datasets: [shapes]
    methods: [cswm_nce]
    planning: true
    # SOAP's first bases depend on rounding, so they differ between processors.
    # With 2 channels it is blind to an object, and rounding then decides between equal codes.
    settings:
      cswm_nce: {optimizer: adam, learning_rate: 1.0e-3, network: {channels: 16}}
      planning: {episodes: 4}
  plugins:
    datasets: [pong]
    methods:
      - {loss: "plugins.py:absolute"}
      - {miner: "plugins.py:nearest"}
      - {world_model_method: "plugins.py:Inverse"}
  inverse:
    datasets: [two_rooms]
    methods:
      - {method: inverse_dynamics, options: {weight: 2}}
      - lewm
      - {method: pldm, options: {inverse: 1}}
    scores: [r2, planning]
    settings: {cswm_nce: {optimizer: adam, learning_rate: 1.0e-3}}
  centres:
    datasets: [boxing]
    methods: [centre_prediction]
    probe: whitened
    settings: {centre_prediction: {optimizer: adam, learning_rate: 1.0e-3}}
