# Narrow networks and 3,000 steps a run, on episodes from an agent that the workflow trains.
seeds: 3
full_atari:
  episodes: {train: 3200, validation: 500, test: 1000}
# Several emulators a worker make a step cheaper; the fewer, larger updates bear a higher rate.
a3c: {steps: 2000000, workers: 2, emulators: 8, learning_rate: 5.0e-4}
network: {width: 128}
training: {epochs: 6, batch_size: 64, learning_rate: 1.0e-3}
