# Every key of release 1c0e7d4, with its value there.
preset: quick
seeds: 20
slots: [5, 3, 1]
games: [shapes, cubes, pong, space_invaders]
device: auto
threads: 1
jobs_per_gpu: 2
checkpoint_minutes: 5
scratch: null
pictures: true
slurm: {account: null, cpu_partition: null, gpu_partition: null, minutes: 240}
compute: auto
precision: float32
experiments: {}
datasets: {}
table3:
  methods: [cswm, cswm_er, world_model_ae]
grids:
  episodes: {train: 1000, test: 10000}
  steps: {train: 100, test: 10}
  slot_size: 2
  seed: 0
  shapes:
    network: {}
    training: {}
  cubes:
    network: {}
    training: {}
short_atari:
  episodes: {train: 1000, validation: 1000, test: 100}
  steps: 10
  warmup: {pong: 58, space_invaders: 50}
  seed: 0
  network: {}
  training: {epochs: 200}
full_atari:
  episodes: {train: 10000, validation: 1000, test: 1000}
  steps: 10
  policy: a3c
  checkpoints: {}
  epsilon: 0.5
  seed: 0
  shard_size: 250
  games:
    pong:
      frame_skip: 4
      rows: [35, 190]
      warmup: [58, 100]
      discard: point_in_warmup
    space_invaders:
      frame_skip: 3
      rows: [30, 200]
      warmup: [50, 300]
      discard: life_lost
  other_games:
    frame_skip: 4
    rows: [0, 210]
    warmup: [50, 150]
    discard: nothing
a3c: {steps: 40000000, workers: 20, emulators: 1, rollout: 20, learning_rate: 0.0001, discount: 0.99,
  value_weight: 0.25, entropy_weight: 0.01, max_gradient_norm: 40, seed: 0}
network: {width: 512, channels: 32}
cswm: {slot_size: 4, margin: 1.0, sigma: 0.5, beta: 0.5}
world_model_ae: {code_size: 32}
set_refiner: {summary_size: 100, steps: 5, rate: 0.1, momentum: 0.5}
training: {epochs: 100, batch_size: 1024, learning_rate: 0.0005}
ranking: {pool: 100}
tuning:
  seeds: [1000, 1001]
table2:
  slots: [5, 3]
  test_episodes: 1000
  srn_seeds: 5
  batch_sizes: [64, 256, 1024]
  learning_rates: [0.0001, 0.0005, 0.001]
  network: {}
  training: {}
figures: {slots: 3}
figure4:
  betas: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
  seeds: 10
figure5:
  training: {}
figure6:
  negatives: [1, 4, 16, 64, 256, 1024, 4096]
  learning_rates: [0.0001, 0.0005, 0.001]
  training: {batch_size: 256}
probes:
  states: 40000
  min_entropy: 0.6
  training: {epochs: 30, batch_size: 256, learning_rate: 0.3, patience: 15}
bvsdim:
  games: [asteroids, berzerk, bowling, boxing, breakout, demon_attack, freeway, frostbite, hero, montezuma_revenge,
    ms_pacman, pitfall, pong, private_eye, qbert, riverraid, seaquest, space_invaders, tennis, venture,
    video_pinball, yars_revenge]
  seeds: 3
  methods: [stdim_r, stdim_c, amdim, bvsdim_noise_gl_ll_0.80, bvsdim_gl_0.70, bvsdim_gl_0.75, bvsdim_gl_ll_0.80,
    supervised, random_cnn, majority]
  data:
    steps: {pretraining: 100000, probing: 50000}
    emulators: 8
    min_frames: 65
    min_entropy: 0.6
    seed: 0
  network: {channels: 32}
  training: {epochs: 30, batch_size: 64, learning_rate: 0.0003, patience: 15}
  probe: {epochs: 30, batch_size: 64, learning_rate: 0.0003, patience: 15}
  supervised: {}
  table1:
    training: {epochs: 100}
    probe: {epochs: 100}
    frameskip:
      frames: 16
      min_frames: 65
      games: [asteroids, bowling, boxing, demon_attack, freeway, hero, montezuma_revenge, ms_pacman, pitfall,
        pong, private_eye, space_invaders, tennis, venture, video_pinball, yars_revenge]
  ratios:
    games: [boxing, freeway, ms_pacman, pong, space_invaders]
    values: [0.65, 0.7, 0.75, 0.8, 0.85]
