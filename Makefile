# `make run` and `make test` do all their own set-up, in .venv.
VENV := .venv
BIN := $(VENV)/bin
PYTHON ?= $(firstword $(foreach name,python3 python3.14 python3.13 python3.12 python3.11,\
	$(shell $(name) -c 'import sys; sys.version_info < (3, 11) or print("$(name)")' 2>/dev/null)))
MEMBERS := kernel plugin_sdk $(patsubst %/pyproject.toml,%,$(wildcard builtin_plugins/*/*/pyproject.toml))
SOURCES := $(addsuffix /src,$(MEMBERS))
INPUTS := pyproject.toml hatch_build.py constraints.txt $(addsuffix /pyproject.toml,$(MEMBERS))
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e

.PHONY: run test lint format docs surface bench vscode constraints clean

run: $(VENV)/.run
	@$(BIN)/deepcode $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@echo mypy --strict
	@MYPYPATH=$$(echo $(SOURCES) examples/*/src packaging | tr ' ' :) $(BIN)/mypy --strict $(SOURCES) examples/*/src packaging hatch_build.py
	$(BIN)/lint-imports --no-cache

format: $(VENV)/.dev
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .

docs: $(VENV)/.dev
	$(BIN)/python docs/reference/generate.py

surface: $(VENV)/.dev
	HOME=$$(mktemp -d) $(BIN)/python tests/compatibility/surface.py

bench: $(VENV)/.dev
	@for script in tests/benchmarks/bench_*.py; do $(BIN)/python $$script || exit; done

# The only target that needs Node.js. It writes editors/vscode/dist/deepcode.vsix.
vscode:
	@command -v npm >/dev/null || { echo "Building the VS Code extension needs Node.js 20 or newer, with npm."; exit 1; }
	cd editors/vscode && npm install --loglevel=error && npm run lint && npm run types && npm run package

# Pins names and versions only, for every platform.
constraints: $(VENV)/.dev
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header \
		--no-annotate --refresh-package deepcode-cli -o constraints.txt pyproject.toml

clean:
	rm -rf $(VENV) dist .mypy_cache .pytest_cache .ruff_cache .hypothesis

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "DeepCode needs Python 3.11 or newer. Install it, or run: make PYTHON=/path/to/python"; exit 1; }
	@$(PYTHON) -m venv $(VENV) || { rm -rf $(VENV); exit 1; }

$(VENV)/.run: $(INPUTS) | $(BIN)/python
	@echo "Installing DeepCode into $(VENV) ..."
	@$(INSTALL) .
	@touch $@

$(VENV)/.dev: $(INPUTS) | $(BIN)/python
	@echo "Installing DeepCode and its development tools into $(VENV) ..."
	@$(INSTALL) '.[dev]'
	@touch $@ $(VENV)/.run
