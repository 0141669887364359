# Narrow networks, 400 steps a run and a random warm-up: the paper's broad effects, on a laptop.
seeds: 2
full_atari:
  episodes: {train: 640, validation: 100, test: 500}
  policy: random
  shard_size: 80
network: {width: 128}
training: {epochs: 4, batch_size: 64, learning_rate: 1.0e-3}
