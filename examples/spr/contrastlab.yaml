experiments:
  spr:
    datasets: [two_rooms]
    methods:
      - cswm
      - {world_model_method: spr.py:SPR, name: SPR (ours)}
    scores: [r2]
