# For `snakemake --sdm conda`. The packages come from PyPI, as conda-forge's ale-py is too old.
# Snakemake moves this file, so it repeats the pins of requirements.txt instead of naming it.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - ale-py==0.12.1
      - filelock==4.7.0
      - gymnasium==1.4.0
      - h5py==3.16.0
      - isal==1.9.1
      - Jinja2==3.1.6
      - matplotlib==3.11.2
      - numba==0.68.1
      - numpy==2.4.6
      - pandas==3.1.2
      - pillow==13.0.0
      - pydantic==2.14.4
      - Pygments==2.21.1
      - PyYAML==6.0.5
      - rich==15.0.0
      - ruamel.yaml==0.19.1
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - seaborn==0.13.2
      - tabulate==0.10.0
      - threadpoolctl==3.8.0
      - torch==2.13.0
