PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-browser lint install

run: install
	$(BIN)/python run_recbole_poi.py --model=CARec

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2

test-browser: install
	$(BIN)/pytest -q -m browser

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
