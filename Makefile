PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

# Variables of the project go in ARGS: make run ARGS="--vars.dataset wikigold"
run: .venv/installed
	$(BIN)/python -m spacy project run all . $(ARGS)

test: .venv/installed
	$(BIN)/python -m pytest -q

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# An .egg-info left by an earlier build would hide new entry points.
.venv/installed: pyproject.toml constraints.txt
	rm -rf spacy_lottery.egg-info
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
