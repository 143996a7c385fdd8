PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: lab test lint bench notebooks

lab: $(VENV)/.installed
	$(BIN)/workbench lab $(ARGS)

test: $(VENV)/.installed-all
	$(BIN)/pytest --nbval --nbval-current-env -n 2 --dist loadfile $(ARGS)

lint: $(VENV)/.installed-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-all
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	$(BIN)/python -m tests.benchmarks

# Stores the tutorials' outputs again, after a change that is meant to alter them.
notebooks: $(VENV)/.installed-all
	$(BIN)/python -m tests.refresh_notebooks

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-all: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[test,dev,peers]'
	touch $@ $(VENV)/.installed
