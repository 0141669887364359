# Table 1's Atari rows in full. Elsewhere narrow networks, and an agent that the workflow trains.
seeds: 3
full_atari:
  episodes: {train: 3200, validation: 500, test: 1000}
# Several emulators a worker make a step cheaper; the fewer, larger updates bear a higher rate.
a3c: {steps: 2000000, workers: 2, emulators: 8, learning_rate: 5.0e-4}
network: {width: 128}
training: {epochs: 6, batch_size: 64, learning_rate: 1.0e-3}

grids:
  shapes:
    training: {epochs: 40, batch_size: 256}
  cubes:
    network: {channels: 16}
    training: {epochs: 3}
# The paper's own settings.
short_atari:
  network: {width: 512}
  training: {batch_size: 1024, learning_rate: 5.0e-4}
tuning: {seeds: [1000]}
table2:
  batch_sizes: [64, 256]
  learning_rates: [5.0e-4, 2.0e-3]
  network: {width: 128}
  # After 20 epochs, 10-step scores on validation are still near chance.
  training: {epochs: 100}
figure4: {betas: [0, 0.25, 0.5, 0.75, 1]}
figure6: {negatives: [1, 16, 256, 4096], learning_rates: [5.0e-4, 2.0e-3], training: {batch_size: 64}}

bvsdim:
  games: [boxing, freeway, pong]
  seeds: 1
  # The paper's data, network and probe, with a third of its pretraining.
  training: {epochs: 10}
  supervised: {epochs: 10}
  table1: {training: {epochs: 10}, probe: {epochs: 30}}
