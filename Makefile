# Ray and ONNX Runtime, which the tests need, have no build for a later Python than this one.
TESTED := $(shell cat .python-version)
PYTHON ?= $(or $(shell command -v python$(TESTED)),python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run test lint

# Variables of the project go in ARGS: make run ARGS="--vars.dataset wikigold"
run: .venv/installed
	$(BIN)/python -m spacy project run all . $(ARGS)

test: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/created: .python-version
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "Python 3.14 or later is needed: make PYTHON=/path/to/python3.14")'
	$(PYTHON) -m venv --clear .venv
	touch $@

# An .egg-info left by an earlier build would hide new entry points.
.venv/installed: .venv/created pyproject.toml constraints.txt
	rm -rf spacy_lottery.egg-info
	$(INSTALL) .
	touch $@

.venv/dev: .venv/installed
	@$(BIN)/python -c 'import sys; sys.exit(not sys.version.startswith("$(TESTED).") and "The tests need Python $(TESTED). Install it, delete .venv and run make again.")'
	$(INSTALL) ".[dev]"
	touch $@
