"""Exact speed-ups for a CPU, which compute repeated inputs once. Each has a plain twin."""
