# Every rule at a tiny size, to check that the workflow runs. Its scores mean nothing.
seeds: 2
full_atari:
  episodes: {train: 12, validation: 4, test: 8}
  # An agent this young repeats one action, and would start most episodes in the same state.
  epsilon: 0.9
  shard_size: 8
a3c: {steps: 2400, workers: 2}
network: {width: 16, channels: 4}
training: {epochs: 2, batch_size: 32}
ranking: {pool: 4}
