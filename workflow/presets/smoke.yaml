# Every rule at a tiny size, to check that the workflow runs. Its scores mean nothing.
seeds: 2
validation_checks: 2
slurm: {minutes: 8}
full_atari:
  episodes: {train: 12, validation: 4, test: 8}
  # An agent this young repeats one action, and would start most episodes in the same state.
  epsilon: 0.9
  shard_size: 8
a3c: {steps: 2400, workers: 2}
network: {width: 16, channels: 4}
training: {epochs: 2, batch_size: 32}
ranking: {pool: 4}

grids:
  episodes: {train: 10, test: 20}
  steps: {train: 12}
short_atari:
  episodes: {train: 12, validation: 4, test: 8}
  training: {epochs: 2}
three_bodies: {episodes: {train: 12, test: 8}}
cswm_nce: {network: {width: 16, channels: 4}, updates: {default: 8, full_atari: 8}, batch_episodes: 4}
planning: {episodes: 8}
cem: {episodes: 2, budget: 20, samples: 16, elites: 4, iterations: 2}
tuning: {seeds: [1000]}
table2: {test_episodes: 8, srn_seeds: 1, batch_sizes: [32], learning_rates: [5.0e-4, 2.0e-3]}
figure4: {betas: [0.5, 1], seeds: 2}
figure6: {negatives: [1, 8], learning_rates: [5.0e-4], training: {batch_size: 32}}
probes: {training: {epochs: 2}}

bvsdim:
  games: [boxing, pong]
  seeds: 2
  data: {steps: {pretraining: 120, probing: 240}, emulators: 4, min_frames: 20}
  network: {channels: 2}
  training: {epochs: 2, batch_size: 16}
  probe: {epochs: 2, batch_size: 16}
  table1: {training: {epochs: 2}, probe: {epochs: 2}, frameskip: {min_frames: 20}}
  ratios: {values: [0.70, 0.80]}
centre_prediction: {updates: 8, batch_size: 4}
