# Snakemake reads this by itself. With it, running again is all that a killed build needs.
rerun-triggers: mtime  # a result's path has a hash of its settings and code
ignore-incomplete: true  # outputs are renamed into place, so one that exists is whole
keep-incomplete: true
nolock: true  # its lock would outlive a kill -9. The workflow holds one that does not.
