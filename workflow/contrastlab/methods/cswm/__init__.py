"""Contrastive structured world models (Kipf et al., 2020; Biza et al., 2021)."""
