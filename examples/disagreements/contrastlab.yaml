# The experiments of docs/disagreements.md.
experiments:
  # The settings at which our SRN was trained, and then a wider network with smaller batches.
  srn_settings:
    datasets: [pong]
    methods: [cswm, srn]
    seeds: 1
    slots: 3
    settings:
      short_atari.episodes: {train: 1000, validation: 1000, test: 1000}
      network: {width: 128, channels: 32}
      training: {epochs: 100, batch_size: 256, learning_rate: 5.0e-4}
  srn_wide:
    datasets: [pong]
    methods: [cswm, srn]
    seeds: 1
    slots: 3
    settings:
      short_atari.episodes: {train: 1000, validation: 1000, test: 1000}
      network: {width: 512, channels: 32}
      training: {epochs: 100, batch_size: 64, learning_rate: 5.0e-4}
  # 30 epochs are the 3,000 steps of the overnight preset.
  autoencoder:
    datasets: [pong_full]
    methods: [world_model_ae]
    seeds: 1
    sweep: {training.epochs: [30, 120]}
    settings:
      network: {channels: 32}
      training: {learning_rate: 1.0e-3}
