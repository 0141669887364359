experiments:
  hard:
    datasets: [pong]
    methods: [cswm, {miner: hardest.py:hardest, options: {count: 4}}]
