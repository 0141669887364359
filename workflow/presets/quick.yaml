# The smallest run that shows Table 3's effect: narrow networks, short training, a random warm-up.
seeds: 2
slots: [3]
table3: {methods: [cswm, cswm_er]}
validation_checks: 5
slurm: {minutes: 60}
full_atari:
  episodes: {train: 640, validation: 100, test: 500}
  policy: random
  shard_size: 80
  # On Space Invaders, C-SWM-ER's local score stays near chance for up to 18 epochs. With more
  # width or a higher rate, it can stay there to the end.
  network: {channels: 8}
  training: {epochs: 30, learning_rate: 1.0e-3}
network: {width: 128, channels: 16}
training: {epochs: 26, batch_size: 64, learning_rate: 3.0e-3}

grids:
  episodes: {train: 1000, test: 2000}
  steps: {train: 32}
  shapes:
    network: {channels: 32}
    training: {epochs: 32, batch_size: 256, learning_rate: 1.0e-3}
  cubes:
    network: {channels: 8}
    training: {epochs: 3, learning_rate: 1.0e-3}
short_atari:
  episodes: {train: 640, validation: 300}
  network: {channels: 32}
  training: {epochs: 8, learning_rate: 1.0e-3}
three_bodies:
  episodes: {train: 1000}
  training: {epochs: 8, learning_rate: 1.0e-3}
cswm_nce: {updates: {default: 600, full_atari: 600}, batch_episodes: 32}
tuning: {seeds: [1000]}
table2: {test_episodes: 500, batch_sizes: [64], learning_rates: [1.0e-3, 3.0e-3]}
figure4: {betas: [0, 0.25, 0.5, 0.75, 1]}
figure5: {training: {epochs: 4, learning_rate: 1.0e-3}}
figure6:
  negatives: [1, 16, 256, 4096]
  learning_rates: [1.0e-3, 3.0e-3]
  training: {epochs: 4, batch_size: 64}

bvsdim:
  games: [boxing, pong]
  seeds: 1
  data: {steps: {pretraining: 16000, probing: 16000}}
  network: {channels: 16}
  # Small batches buy more steps. A higher rate would leave most of the last convolution dead.
  training: {epochs: 2, batch_size: 16}
  probe: {epochs: 20, learning_rate: 3.0e-3}
  supervised: {epochs: 3, batch_size: 16, learning_rate: 3.0e-4}
  table1: {training: {epochs: 2}, probe: {epochs: 20}}
centre_prediction: {updates: 600, batch_size: 32}
