PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# PIP='uv pip' is much quicker, but does not read pip's configuration.
PIP ?= $(BIN)/python -m pip
INSTALL = VIRTUAL_ENV=$(VENV) $(PIP) install --quiet
PYTEST = $(BIN)/pytest --nbval --nbval-current-env -n 2 --dist loadfile --no-loadscope-reorder
# Installing copies these, even in editable mode, so a change to one installs again.
INSTALLED_FROM = pyproject.toml extensions/server.json extensions/labextension/package.json
NODE_MODULES = extensions/node_modules/.package-lock.json

.PHONY: lab test test-lowest lint frontend extension bench notebooks

lab: $(VENV)/.installed
	$(BIN)/workbench lab $(ARGS)

test: $(VENV)/.installed-all
	$(PYTEST) $(ARGS)

# The oldest Python that we support, and exactly the floors that pyproject.toml declares.
test-lowest: PYTHON = python3.11
test-lowest: VENV = .venv-lowest
test-lowest:
	test -e $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m tests.floors > $(VENV)/floors.txt
	$(INSTALL) --constraint $(VENV)/floors.txt --editable '.[test]' ruff
	$(PYTEST) $(ARGS)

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
	$(INSTALL) --editable '.[bench]'
	$(BIN)/python -m tests.benchmarks

# Stores the tutorials' outputs again, after a change that is meant to alter them.
notebooks: $(VENV)/.installed-all
	$(BIN)/python -m tests.refresh_notebooks

$(NODE_MODULES): extensions/package.json extensions/package-lock.json
	npm --prefix extensions ci

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: $(INSTALLED_FROM) | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/.installed-all: $(INSTALLED_FROM) | $(BIN)/python
	$(INSTALL) --editable '.[test,dev,peers]'
	touch $@ $(VENV)/.installed
