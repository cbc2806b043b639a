PYTHON ?= python3
BIN := .venv/bin
# pip's own notices would bury ours; its errors still show.
PIP := $(BIN)/pip --disable-pip-version-check install --quiet --constraint constraints.txt

.PHONY: demo test lint bench clean

demo: .venv/installed
	@$(BIN)/reach demo

test: .venv/installed-dev
	$(BIN)/pytest -q

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python -m tests.benchmarks

clean:
	rm -rf .venv

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Agent-Reach needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Agent-Reach into .venv ..."
	@$(PIP) --editable .
	@touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[$*]'
	@touch $@ .venv/installed
