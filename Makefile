# Needs only Python 3.15 or later. To use an environment of your own: make test VENV="$CONDA_PREFIX"
PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)
PEERS ?= _build/peers
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet -c constraints.txt

.PHONY: book check test lint notebooks links bench lab

book: $(VENV)/.has-book
	$(BIN)/refprobe book
	@$(BIN)/refprobe book --edition published --no-run --out "$(CURDIR)/_build/published"

# A process for each core, with one thread each. A file's tests, and a notebook's cells, stay together.
PYTEST := OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile

# For everyday use.
check: lint
	$(PYTEST) -m "not slow"

test: lint notebooks
	$(PYTEST)

lint: $(VENV)/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

notebooks: $(VENV)/.has-test
	$(PYTEST) --nbval notebooks

links: $(VENV)/.has-book
	$(BIN)/jupyter-book build . --builder linkcheck --path-output _build/links

bench: $(VENV)/.has-book $(PEERS)/.has-peers
	$(INSTALL) --no-deps -r benchmarks/requirements.txt
	REFPROBE_PEERS="$(PEERS)" $(BIN)/python -m benchmarks $(ONLY)

# The peers get our release of torch, so that both sides run on the same kernels.
$(PEERS)/.has-peers: benchmarks/peers.txt | $(VENV)/.has-book
	$(BIN)/python -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet "$$(grep '^torch==' constraints.txt)" -r benchmarks/peers.txt
	@touch $@

# JupyterLab shows a stored chart only in a notebook that is trusted.
lab: $(VENV)/.has-lab
	$(BIN)/jupyter trust notebooks/*.ipynb
	$(BIN)/jupyter lab --notebook-dir . notebooks/corpora.ipynb

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Python 3.15 or later is needed: make PYTHON=python3.15")'
	$(PYTHON) -m venv $(VENV)

EXTRAS_test := [test,dask]
EXTRAS_lab := [lab]
$(VENV)/.has-%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into $(VENV). The first time takes a few minutes."
	$(INSTALL) -e ".$(EXTRAS_$*)"
	@touch $@
