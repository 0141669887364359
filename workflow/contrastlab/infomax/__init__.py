"""ST-DIM, BVS-DIM and the linear probe that scores them (Mengistu et al., 2022)."""
