experiments:
  nce:
    datasets: [shapes_immovable]
    methods: [cswm, {loss: batch_nce.py:batch_nce, options: {temperature: 0.1}}]
