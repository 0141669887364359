"""Contrastive structured world models (Kipf et al., 2020) and their ranking."""
