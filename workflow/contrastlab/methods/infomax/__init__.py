"""ST-DIM, AMDIM and BVS-DIM (Anand et al., 2019; Mengistu et al., 2022)."""
