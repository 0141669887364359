# Every setting, with the papers' value. A preset (workflow/presets/) overrides this file, and your
# contrastlab.yaml, --configfile and --config override both. docs/settings.md is made from it.
# "Ours" marks a choice that neither the paper nor its code settles.

preset: quick  # smoke, quick, overnight or paper

## What to run

seeds: 20  # a count (3 means seeds 0, 1 and 2), or a list such as [7] or [0, 7]
slots: [5, 3, 1]  # on Atari. The grid worlds always have 5 slots, and the autoencoder one.
# Games, or single data sets as a table names them: pong_full or "Full Pong". BVS-DIM's 22 games
# are allowed too. ALE/SpaceInvaders-v5 means space_invaders, and does not change the frame skip.
games: [shapes, cubes, pong, space_invaders]
# The methods that tables and experiments show, such as cswm_er or "C-SWM-ER". With null, each shows
# its own. Figures always keep all of theirs.
methods: null
table3:
  methods: [cswm, cswm_er, world_model_ae]  # cswm_ta is also available
leaderboard:
  # cswm_ta runs on short Atari, and cswm_er elsewhere. Also: lewm, pldm and inverse_dynamics.
  methods: [cswm, cswm_ta, cswm_er, cswm_nce]
experiments: {}  # your own comparisons: see docs/experiments.md
datasets: {}  # your own data: see docs/your_data.md

## Where to run it, and what to show meanwhile

# None of these causes a rerun.
device: auto  # for training and probing: auto (a GPU if there is one), cpu or cuda
threads: 1  # CPU threads per training, up to --cores. Many one-thread jobs use cores best.
jobs_per_gpu: 2  # the most trainings that share a GPU. Under SLURM, also the seeds in one job.
cudnn_autotune: false  # whether cuDNN times its algorithms and takes the fastest, using more memory
checkpoint_minutes: 5  # between a long job's checkpoints
scratch: null  # a folder for the data, agents and runs, in place of results/
# Where `full_atari.policy: published` fetches its agents from, such as a mirror of yours.
agents_url: https://raw.githubusercontent.com/greydanus/baby-a3c/bbb18213de72b9b7ddb9252295e3e80e45dd4483
pictures: true  # whether a collection also draws sample frames, and a training its curves
style: null  # of figures: Matplotlib's styles or .mplstyle files, applied after your matplotlibrc
validation_checks: 10  # how often a world model is ranked on validation episodes as it trains
tensorboard: false  # whether trainings also write their curves for TensorBoard
slurm:  # for the SLURM profile. null leaves the choice to the cluster.
  account: null
  cpu_partition: null
  gpu_partition: null
  minutes: 240  # a long job's first time limit
  gpu_type: null  # a100 asks for --gpus=a100:1
  gres: null  # such as gpu:1 or gpu:a100:1, for a cluster that takes --gres and not --gpus
  qos: null
  gpu_qos: null  # if jobs with a GPU need another
  constraint: null
  gpu_constraint: null

## Data for world models

# 2D Shapes and 3D Cubes (Biza et al., appendix C.1).
grids:
  episodes: {train: 1000, test: 10000}  # all test episodes are ranked against each other
  steps: {train: 100, test: 10}  # actions per episode
  slot_size: 2  # numbers per slot. Figures 2 and 7 draw the first two.
  seed: 0  # of the collection. Here and below, all training seeds share the same data.
  # Here and below, `network` and `training` hold only what differs from the top-level sections.
  shapes: {network: {}, training: {}}
  cubes: {network: {}, training: {}}

# Pong and Space Invaders from their first moves (appendix C.2). Their frame skips and screen rows
# are those of full_atari.games.
short_atari:
  episodes: {train: 1000, validation: 1000, test: 100}  # `test` is Table 1's
  steps: 10  # random actions stored per episode
  # Random steps before the episode. Another game takes the shortest warm-up of its full version.
  warmup: {pong: 58, space_invaders: 50}
  seed: 0
  network: {}
  training: {epochs: 200}

# Full Pong and Full Space Invaders (appendix C.3), which start after a long warm-up.
full_atari:
  # A split that is ranked must be a multiple of ranking.pool.
  episodes: {train: 10000, validation: 1000, test: 1000}
  steps: 10  # random actions stored per episode; at least 10
  # Who plays the warm-up: a3c (an agent that the workflow trains, in many hours), published
  # (baby-a3c's ready-trained agents for Pong and Space Invaders, which it fetches) or random.
  policy: a3c
  # Agents that you already have, as in {pong: agents/pong.tar}: checkpoints of baby-a3c, which
  # replace `policy` for their games. A file is recognised by its content, so you can move it.
  checkpoints: {}
  epsilon: 0.5  # the share of an agent's warm-up actions that are random
  seed: 0
  shard_size: 250  # episodes per collection job
  games:
    pong:
      frame_skip: 4  # emulator frames per action
      rows: [35, 190]  # of the screen, kept before shrinking; the end is excluded
      warmup: [58, 100]  # steps, drawn uniformly; the end is excluded
      # Attempts to throw away: point_in_warmup, life_lost or nothing. One in which the game ends
      # is always thrown away.
      discard: point_in_warmup
    space_invaders:
      frame_skip: 3
      rows: [30, 200]
      warmup: [50, 300]
      discard: life_lost
  # For any other game, and for the keys that a game above leaves out. Ours. Screens have 210 to
  # 250 rows, and 250 stands for the end of any screen.
  other_games: {frame_skip: 4, rows: [0, 250], warmup: [50, 150], discard: nothing}
  network: {}
  training: {}

# Three balls under gravity (Kipf et al., 2020).
three_bodies:
  episodes: {train: 5000, test: 1000}
  gravity: 9.8  # the strength of their attraction
  seed: 0
  network: {}
  training: {}

# The warm-up agent, with the settings of Greydanus's baby-a3c.
a3c:
  steps: 40000000  # agent steps, over all workers
  workers: 20  # processes. All of them start, even on fewer cores.
  emulators: 1  # games per worker, played in one batch
  rollout: 20  # steps between a worker's updates
  learning_rate: 1.0e-4  # of Adam
  discount: 0.99
  value_weight: 0.25  # of the squared value error, in the loss
  entropy_weight: 0.01
  max_gradient_norm: 40
  seed: 0  # of the first weights and the actions

## World models

# A key that you set in `network` or `training` also replaces that key in each data set's and table's
# own section, unless you set it there too. Neither applies to BVS-DIM or to probes.
network:
  width: 512  # hidden units of every MLP
  channels: 32  # hidden channels of the convolutions
# With Adam. The autoencoder uses these for each of its two stages.
training:
  epochs: 100
  batch_size: 1024
  learning_rate: 5.0e-4  # the paper prints 5e-5; its tables come from 5e-4

# For both papers. `patches` computes each repeated image patch once, and `dense` convolves whole
# frames; they agree to rounding. `auto` takes `patches` on a CPU, if the frames repeat.
compute: auto
# Of training: float32; tf32, in which a GPU multiplies with 10 bits of mantissa; or bfloat16 for
# the convolutions, which is dense and meant for a GPU. Scoring is always in float32.
precision: float32

cswm:
  slot_size: 4  # numbers per slot, on Atari
  margin: 1.0  # of the hinge loss
  sigma: 0.5  # distances are divided by 2 sigma^2
  beta: 0.5  # the share of C-SWM-ER's negatives that come from the same episode

# C-SWM-NCE, our own recipe. The top-level `training` does not apply to it.
cswm_nce:
  network: {width: 128, channels: 16}
  slot_size: 16
  loss:
    rollout: true  # whether it also trains on a rollout from each first state
    time_aligned_weight: 4
    within_episode_weight: 2
    distance_weight: 0.3  # of a prediction's squared distance to its target
    temperature: 0.5  # the scale of distances
  updates: {default: 1500, full_atari: 5000}  # training steps
  objects_factor: 2.5  # so many times more on the grid worlds, whose collisions are learnt late
  batch_episodes: 64
  optimizer: soap  # or adam
  learning_rate: 6.0e-3
  schedule: true  # a warm-up and a cosine decay of the rate, with clipped gradients

world_model_ae:
  code_size: 32  # numbers in the autoencoder's code; ours

# SRN refines its slots by gradient descent, until they match a summary of the image.
set_refiner:
  summary_size: 100  # ours
  steps: 5  # ours
  rate: 0.1  # ours
  momentum: 0.5

## Scores, tables and figures

ranking:
  pool: 100  # Atari episodes that are ranked against each other; also those of a validation check
  horizons: [1, 5, 10]  # the steps ahead at which predictions are ranked, and goals are planned for

# Planning in the grid worlds (Ke et al., 2021).
planning:
  episodes: 1000  # goals for each number of steps
  seed: 0  # of the goals, here and in any other environment

# Planning in any other environment, by the cross-entropy method.
cem:
  episodes: 50
  goal_steps: 25  # a goal is so many random actions from the start
  budget: 50  # actions in which to reach it
  horizon: 10  # actions in a plan, all of which are carried out before the next
  samples: 300  # plans in an iteration
  elites: 30
  iterations: 10

# Linear probes of the true state on a world model's codes, for results/probes.csv. Ours.
probes:
  states: 40000  # at most, of the training split; an eighth of them is for validation
  min_entropy: 0.6  # in nats. Variables with less are not probed.
  training: {epochs: 30, batch_size: 256, learning_rate: 0.3, patience: 15}

tuning:
  seeds: [1000, 1001]  # at which candidates are tried. They must not be among `seeds`. Ours.

table2:
  slots: [5, 3]  # those of `slots` that the table shows
  test_episodes: 1000  # in place of short_atari.episodes.test
  srn_seeds: 5  # SRN uses only the first 5 of `seeds`
  batch_sizes: [64, 256, 1024]  # every pair of a size and a rate is a candidate; ours
  learning_rates: [1.0e-4, 5.0e-4, 1.0e-3]  # ours
  network: {}  # what differs from short_atari's
  training: {}

figures:
  slots: 3  # in Figures 3 to 6 and in the leaderboard, whatever `slots` is

figure4:
  betas: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]  # ours
  seeds: 10  # it uses only the first 10 of `seeds`

figure5:
  training: {}  # of the decoder

figure6:
  negatives: [1, 4, 16, 64, 256, 1024, 4096]
  learning_rates: [1.0e-4, 5.0e-4, 1.0e-3]  # the candidates for each count; ours
  training: {batch_size: 256}  # ours

## BVS-DIM

# Mengistu et al., on the benchmark of Anand et al. (2019).
bvsdim:
  # The games that have labels. Your top-level `games` and `seeds` replace these two, unless you
  # set them here too.
  games: [asteroids, berzerk, bowling, boxing, breakout, demon_attack, freeway, frostbite, hero,
          montezuma_revenge, ms_pacman, pitfall, pong, private_eye, qbert, riverraid, seaquest,
          space_invaders, tennis, venture, video_pinball, yars_revenge]
  seeds: 3  # ours
  # Table 2's columns. Tables 3 and 4 show the ST-DIM (C) and BVS-DIM ones. A BVS-DIM name may end
  # in any ratio from 0.5 to 1.
  methods: [stdim_r, stdim_c, amdim, bvsdim_noise_gl_ll_0.80, bvsdim_gl_0.70, bvsdim_gl_0.75,
            bvsdim_gl_ll_0.80, supervised, random_cnn, majority]
  data:
    steps: {pretraining: 100000, probing: 50000}  # a job holds 34 kB for each
    emulators: 8  # they share the steps, each playing games of its own
    min_frames: 65  # shorter episodes are left out. Probing needs three that are long enough.
    min_entropy: 0.6  # in nats. Variables with less are not probed.
    seed: 0  # of the collections and their splits
  network: {channels: 32}  # of the first convolution; the others have 2, 4 and 2 times as many
  # Training stops after `patience` epochs without a gain on validation.
  training: {epochs: 30, batch_size: 64, learning_rate: 3.0e-4, patience: 15}
  probe: {epochs: 30, batch_size: 64, learning_rate: 3.0e-4, patience: 15}
  supervised: {}  # what differs from `probe` for the supervised baseline
  table1:
    # What differs in Table 1. A key that you set in `training` or `probe` above replaces these too.
    training: {epochs: 100}
    probe: {epochs: 100}
    frameskip:
      frames: 16  # per action at the larger frame skip; a multiple of 4; ours
      # Few lives last this long here: Montezuma's Revenge kept 285 frames of 12,500. A build warns
      # if a collection keeps under a tenth. Lower this to keep more.
      min_frames: 65
      games: [asteroids, bowling, boxing, demon_attack, freeway, hero, montezuma_revenge, ms_pacman,
              pitfall, pong, private_eye, space_invaders, tennis, venture, video_pinball,
              yars_revenge]
  ratios:  # the search over ratios, on those of `games` that are listed here
    games: [boxing, freeway, ms_pacman, pong, space_invaders]  # ours
    values: [0.65, 0.70, 0.75, 0.80, 0.85]

# Our encoder recipe. It takes the place of bvsdim.training.
centre_prediction:
  updates: 3000  # training steps
  batch_size: 96
  learning_rate: 3.0e-3
  levels: 16  # so many grey levels, those in the most frames, have targets of their own
  optimizer: soap  # or adam
