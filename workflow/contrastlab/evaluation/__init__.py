"""Ranking and linear probes. They ask a model only for `encode` and `predict`."""
