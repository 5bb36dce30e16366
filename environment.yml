# In a clone: conda env create -f environment.yml && conda activate refprobe
name: refprobe
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.15
  - pip
  # From pip, since conda-forge has no pandas for this Python.
  - pip:
      - -c constraints.txt
      - -e .[lab,dask]
