PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -n auto --dist worksteal

.PHONY: run demo test test-slow test-real test-installs soak kills
.PHONY: lint format snapshots docs screenshots bench

run: $(VENV)/.installed
	@$(BIN)/agentroom $(ARGS)

demo: $(VENV)/.installed
	@$(BIN)/agentroom demo

test: $(VENV)/.installed-dev
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(VENV)/.installed-dev
	$(PYTEST) -m slow $(ARGS)

test-real: $(VENV)/.installed-dev
	$(BIN)/python -m tests.real.launch $(ARGS)

soak: $(VENV)/.installed-dev
	$(BIN)/python -m tests.simulation $(or $(ARGS),10000)

kills: $(VENV)/.installed-dev
	KILLS=$(or $(ARGS),500) $(BIN)/pytest -q -s -o faulthandler_timeout=0 tests/faults/test_kills.py

test-installs: $(VENV)/.installed-dev
	$(BIN)/pytest tests/installs $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

snapshots: $(VENV)/.installed-dev
	$(BIN)/pytest tests/tui --snapshot-update

docs: $(VENV)/.installed
	$(BIN)/python -m tools.pages

screenshots: $(VENV)/.installed
	$(BIN)/python -m tools.screenshots

bench: $(VENV)/.installed
	$(BIN)/python -m bench $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"agentroom needs Python 3.11 or later. Name one with: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

# An editable install copies the themes and the sample config, so a change to them reinstalls.
$(VENV)/.installed: pyproject.toml constraints.txt sample-config.toml $(wildcard themes/*) | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@
