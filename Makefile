PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# Installing copies these, even in editable mode, so a change to one installs again.
INSTALLED_FROM = pyproject.toml extensions/server.json extensions/labextension/package.json
NODE_MODULES = extensions/node_modules/.package-lock.json

.PHONY: lab test lint frontend extension bench notebooks

lab: $(VENV)/.installed
	$(BIN)/workbench lab $(ARGS)

test: $(VENV)/.installed-all
	$(BIN)/pytest --nbval --nbval-current-env -n 2 --dist loadfile $(ARGS)

lint: $(VENV)/.installed-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Type-checks the widgets and the extension, and compares the extension with a fresh build.
frontend: $(NODE_MODULES)
	npm --prefix extensions run --silent check-widgets
	extensions/check-build

extension: $(NODE_MODULES)
	npm --prefix extensions run --silent build

bench: $(VENV)/.installed-all
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	$(BIN)/python -m tests.benchmarks

# Stores the tutorials' outputs again, after a change that is meant to alter them.
notebooks: $(VENV)/.installed-all
	$(BIN)/python -m tests.refresh_notebooks

$(NODE_MODULES): extensions/package.json extensions/package-lock.json
	npm --prefix extensions ci

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: $(INSTALLED_FROM) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-all: $(INSTALLED_FROM) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[test,dev,peers]'
	touch $@ $(VENV)/.installed
