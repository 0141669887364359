# Snakemake reads this by itself. With it, running again is all that a killed build needs.
rerun-incomplete: true
nolock: true  # its lock would outlive a kill -9. The workflow holds one that does not.
