"""Rebuilds papers on contrastive state representations, from the emulator to the tables."""

__version__ = "0.1.0"
