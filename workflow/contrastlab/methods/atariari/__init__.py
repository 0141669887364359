"""The baselines and ablations of Anand et al. (2019). ST-DIM itself is in infomax/."""
