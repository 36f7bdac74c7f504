PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

# Variables of the project go in ARGS: make run ARGS="--vars.dataset wikigold"
run: .venv/installed
	$(BIN)/python -m spacy project run all . $(ARGS)

test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# An .egg-info left by an earlier build would hide new entry points.
.venv/installed: pyproject.toml constraints.txt
	rm -rf spacy_lottery.egg-info
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
