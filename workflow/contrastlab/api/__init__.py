"""The functions that `import contrastlab` gives. They need no Snakemake, and write no results/.

`**settings` are those of docs/settings.md, such as `preset="smoke"` or `training={"epochs": 5}`.
"""
