# For `snakemake --sdm conda`. The packages come from PyPI, as conda-forge's ale-py is too old.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
