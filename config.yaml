# The papers' values. The chosen preset (workflow/presets/) overlays this file, and your own
# --configfile and --config overlay both. docs/settings.md describes every key.
# "Ours" marks a choice that neither the paper nor its code settles.

preset: quick  # smoke, quick, overnight or paper

# What to run.
seeds: 20  # a count, or a list such as [0, 7]
slots: [5, 3, 1]  # on Atari; the grid worlds always have 5
games: [shapes, cubes, pong, space_invaders]  # or a table's data sets, such as pong_full
methods: null  # those that tables show, such as [cswm, cswm_er]; null for each table's own

# Where to run it. These never cause a rerun.
device: auto  # auto (a GPU when there is one), cpu or cuda
threads: 1  # CPU threads per training
jobs_per_gpu: 2  # the most trainings that share a GPU, if they fit in its memory
cudnn_autotune: false  # whether cuDNN times its algorithms, and takes the fastest
checkpoint_minutes: 5  # between a long job's checkpoints
scratch: null  # a folder for the data, agents and runs, in place of results/
pictures: true  # whether a table also draws its data's sheets and its runs' curves
validation_checks: 10  # how often a world model is ranked on validation episodes as it trains
tensorboard: false  # whether trainings also write their curves for TensorBoard
slurm:  # for the SLURM profile. null leaves the choice to the cluster.
  account: null
  cpu_partition: null
  gpu_partition: null
  minutes: 240  # a long job's first time limit; each retry continues it, with more

# How to train.
compute: auto  # patches, dense, or auto (patches on a CPU, if the frames repeat)
precision: float32  # or, on a GPU, tf32; or bfloat16 for the convolutions

# Your own: see docs/experiments.md.
experiments: {}
datasets: {}

table3:
  methods: [cswm, cswm_er, world_model_ae]  # cswm_ta is also available

leaderboard:
  methods: [cswm, cswm_ta, cswm_er, cswm_nce]

# 2D Shapes and 3D Cubes (Biza et al., appendix C.1).
grids:
  episodes: {train: 1000, test: 10000}
  steps: {train: 100, test: 10}
  slot_size: 2
  seed: 0
  # Here and below, `network` and `training` hold what differs from the sections of those names.
  shapes: {network: {}, training: {}}
  cubes: {network: {}, training: {}}

# Pong and Space Invaders from their first moves (appendix C.2), on the screens of full_atari.games.
short_atari:
  episodes: {train: 1000, validation: 1000, test: 100}
  steps: 10
  warmup: {pong: 58, space_invaders: 50}  # random steps, before one no-op
  seed: 0
  network: {}
  training: {epochs: 200}

# Full Pong and Full Space Invaders (appendix C.3).
full_atari:
  episodes: {train: 10000, validation: 1000, test: 1000}
  steps: 10  # uniform random actions stored per episode
  policy: a3c  # who plays the warm-up: a3c (trained by the workflow) or random
  checkpoints: {}  # game: path of a baby-a3c checkpoint, which replaces `policy` for that game
  epsilon: 0.5  # share of an agent's warm-up actions that are random
  seed: 0
  shard_size: 250  # episodes per collection job
  games:
    pong:
      frame_skip: 4
      rows: [35, 190]  # of the screen, kept before shrinking; the end is excluded
      warmup: [58, 100]  # steps, drawn uniformly; the end is excluded
      discard: point_in_warmup
    space_invaders:
      frame_skip: 3
      rows: [30, 200]
      warmup: [50, 300]
      discard: life_lost
  # For any other game, and for the keys that a game above leaves out. Ours.
  # Row 250 stands for the end of any screen.
  other_games: {frame_skip: 4, rows: [0, 250], warmup: [50, 150], discard: nothing}

# Three balls under gravity (Kipf et al., 2020).
three_bodies:
  episodes: {train: 5000, test: 1000}
  gravity: 9.8
  seed: 0
  network: {}
  training: {}

# The warm-up agent, with the settings of Greydanus's baby-a3c.
a3c:
  steps: 40000000  # agent steps, over all workers
  workers: 20
  emulators: 1  # per worker
  rollout: 20
  learning_rate: 1.0e-4
  discount: 0.99
  value_weight: 0.25
  entropy_weight: 0.01
  max_gradient_norm: 40
  seed: 0

network:
  width: 512  # of every MLP
  channels: 32  # hidden channels of the convolutions

cswm:
  slot_size: 4
  margin: 1.0
  sigma: 0.5
  beta: 0.5  # share of C-SWM-ER's negatives that come from the same episode

# C-SWM-NCE, our own recipe.
cswm_nce:
  network: {width: 128, channels: 16}
  slot_size: 16
  loss: {rollout: true, time_aligned_weight: 4, within_episode_weight: 2, temperature: 0.5}
  updates: {default: 1500, full_atari: 5000}
  batch_episodes: 64
  optimizer: soap  # or adam
  learning_rate: 6.0e-3
  schedule: true  # a warm-up and a cosine decay, with clipped gradients

world_model_ae:
  code_size: 32  # ours

set_refiner:
  summary_size: 100  # ours
  steps: 5  # ours
  rate: 0.1  # ours
  momentum: 0.5

training:
  epochs: 100
  batch_size: 1024
  learning_rate: 5.0e-4  # the paper prints 5e-5; its tables come from 5e-4

ranking:
  pool: 100  # episodes that are ranked against each other

# Planning on the grid worlds (Ke et al., 2021).
planning:
  episodes: 1000
  seed: 0

# Candidates are compared on validation episodes, at seeds that no table reports. Ours.
tuning:
  seeds: [1000, 1001]

table2:
  slots: [5, 3]  # those of `slots` that the table shows
  test_episodes: 1000
  srn_seeds: 5  # the first so many of `seeds`
  batch_sizes: [64, 256, 1024]  # ours
  learning_rates: [1.0e-4, 5.0e-4, 1.0e-3]  # ours
  network: {}  # what differs from short_atari's
  training: {}

figures:
  slots: 3  # in Figures 3 to 6, and in the leaderboard

figure4:
  betas: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]  # ours
  seeds: 10  # the first so many of `seeds`

figure5:
  training: {}  # of the decoder

figure6:
  negatives: [1, 4, 16, 64, 256, 1024, 4096]
  learning_rates: [1.0e-4, 5.0e-4, 1.0e-3]  # ours
  training: {batch_size: 256}  # ours

# Linear probes of the true state on a C-SWM's frozen codes, for results/probes.csv. Ours.
probes:
  states: 40000  # at most, of the training split; an eighth of them is for validation
  min_entropy: 0.6
  training: {epochs: 30, batch_size: 256, learning_rate: 0.3, patience: 15}

# Mengistu et al., on the benchmark of Anand et al. (2019).
bvsdim:
  # The `games` and `seeds` that you give at the top level replace these two as well.
  games: [asteroids, berzerk, bowling, boxing, breakout, demon_attack, freeway, frostbite, hero,
          montezuma_revenge, ms_pacman, pitfall, pong, private_eye, qbert, riverraid, seaquest,
          space_invaders, tennis, venture, video_pinball, yars_revenge]
  seeds: 3  # ours
  # Table 2's columns. A BVS-DIM name may end in any ratio from 0.5 to 1.
  methods: [stdim_r, stdim_c, amdim, bvsdim_noise_gl_ll_0.80, bvsdim_gl_0.70, bvsdim_gl_0.75,
            bvsdim_gl_ll_0.80, supervised, random_cnn, majority]
  data:
    steps: {pretraining: 100000, probing: 50000}
    emulators: 8  # share the steps, each playing games of its own
    min_frames: 65  # shorter episodes are left out
    min_entropy: 0.6  # nats; variables with less are not probed
    seed: 0
  network: {channels: 32}  # of the first convolution; the others have 2, 4 and 2 times as many
  # Training stops after `patience` epochs without a gain on validation.
  training: {epochs: 30, batch_size: 64, learning_rate: 3.0e-4, patience: 15}
  probe: {epochs: 30, batch_size: 64, learning_rate: 3.0e-4, patience: 15}
  supervised: {}  # what differs from `probe`
  table1:
    training: {epochs: 100}
    probe: {epochs: 100}
    frameskip:
      frames: 16  # per action; ours
      min_frames: 65
      games: [asteroids, bowling, boxing, demon_attack, freeway, hero, montezuma_revenge, ms_pacman,
              pitfall, pong, private_eye, space_invaders, tennis, venture, video_pinball,
              yars_revenge]
  ratios:
    games: [boxing, freeway, ms_pacman, pong, space_invaders]  # ours
    values: [0.65, 0.70, 0.75, 0.80, 0.85]
