experiments:
  mixed:
    datasets: [pong]
    methods: [cswm, cswm_ta, {sampler: mixed.py:mixed}]
    sweep: {options.share: [0.25, 0.75]}
    baseline: cswm
