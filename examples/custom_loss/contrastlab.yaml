experiments:
  nce:
    datasets: [pong]
    methods: [cswm, {loss: batch_nce.py:batch_nce, options: {temperature: 0.5}}]
