full_atari:
  games:
    breakout: {rows: [30, 200], warmup: [10, 100]}
experiments:
  breakout:
    datasets: [breakout_full]
    methods: [cswm, cswm_er]
    baseline: cswm
