"""Stored formats: how files, checkpoints, scores and weights are written and read."""
