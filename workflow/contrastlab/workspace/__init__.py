"""The folder that builds run in. Imports nothing heavy, as Snakemake loads it at every parse."""
