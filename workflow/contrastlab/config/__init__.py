"""Typed settings and their limits. Nothing here imports torch, as Snakemake loads it often."""
