"""The graph of jobs: what each computes, what it reads, and how its result is named.

Nothing here imports torch, since Snakemake plans again in every cluster job.
"""
