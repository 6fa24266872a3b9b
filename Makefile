PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PYTEST := -m pytest -q -n 2

.PHONY: run test test-newest test-gpu test-browser docs lint install

run: install
	$(BIN)/python run_recbole_poi.py --model=CARec

test: lint
	OMP_NUM_THREADS=1 $(BIN)/python $(PYTEST)

# With the newest release of every dependency, in place of those in constraints.txt.
test-newest:
	$(PYTHON) -m venv --clear .venv-newest
	.venv-newest/bin/python install_gensim.py
	.venv-newest/bin/pip install -q -e '.[dev]'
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

.venv/created: .python-version install_gensim.py
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python install_gensim.py
	touch $@

.venv/installed: .venv/created pyproject.toml constraints.txt
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@
