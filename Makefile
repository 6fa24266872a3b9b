PYTHON ?= python3
BIN := .venv/bin
PYTEST := -m pytest -q -n 2

.PHONY: run test test-oldest test-newest test-gpu test-browser docs lint install

run: install
	$(BIN)/python run_recbole_poi.py --model=CARec

test: lint
	OMP_NUM_THREADS=1 $(BIN)/python $(PYTEST)

# Python 3.11, with every dependency at the lower bound that pyproject.toml gives it.
test-oldest: PYTHON = python3.11
test-oldest:
	$(PYTHON) -m venv .venv-oldest
	sed -nE 's/^    "([A-Za-z0-9_-]+)(\[.*\])?>=([0-9.]+)",.*/\1==\3/p' pyproject.toml > .venv-oldest/pins.txt
	.venv-oldest/bin/pip install -q -c .venv-oldest/pins.txt -e '.[dev]'
	OMP_NUM_THREADS=1 .venv-oldest/bin/python $(PYTEST)

# Python 3.13, with the newest release of every dependency.
test-newest: PYTHON = python3.13
test-newest:
	$(PYTHON) -m venv .venv-newest
	.venv-newest/bin/pip install -q --upgrade --upgrade-strategy=eager -e '.[dev]'
	OMP_NUM_THREADS=1 .venv-newest/bin/python $(PYTEST)

# Every CUDA check, then the timings. It stops at once where torch finds no GPU.
test-gpu: install
	$(BIN)/python -c 'import sys, torch; sys.exit(0 if torch.cuda.is_available() else "torch finds no GPU.")'
	$(BIN)/python $(PYTEST) -m gpu
	$(BIN)/python benchmarks/gpu.py

test-browser: install
	$(BIN)/pytest -q -m browser

docs: install
	$(BIN)/python docs/make_reference.py
	$(BIN)/python docs/make_results.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/installed

# torch goes first, so that no other package picks its version.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt torch
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@
