# In a clone: conda env create -f environment.yml && conda activate refprobe
name: refprobe
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.15
  - altair>=5.5
  - defusedxml>=0.7
  - filelock>=3.13
  - huggingface_hub>=1.0
  - ipykernel>=6.29
  - jupyter-book>=1.0.4,<2
  - latex2mathml>=3.77
  - markdown-it-py>=3
  - mdit-py-plugins>=0.4
  - nbformat>=5.9
  - numpy>=2.0
  - openpyxl>=3.1
  - pandas>=3
  - papermill>=2.6
  - platformdirs>=4
  - pyarrow>=17
  - pydantic>=2.7
  - pytorch>=2.6
  - pyyaml>=6
  - safetensors>=0.5
  - scikit-learn>=1.5
  - scipy>=1.13
  - tqdm>=4.66
  - transformers>=5,<6
  - vl-convert-python>=1.7
  # For editing chapters, guarding their results, and sweeps on a cluster
  - jupyterlab>=4.2
  - nbval
  - distributed>=2024.8
  - pip
  - pip:
      - simplemma>=1.1
      - -e .
