PYTHON ?= python3
MODEL_CACHE ?= $(HOME)/.cache/agent-reach-tiny-model
SHOPIFY_SCHEMA := $(HOME)/.cache/agent-reach-shopify/admin_2026-10.json.gz
AXE := $(HOME)/.cache/agent-reach-axe/axe-4.14.1.js
BIN := .venv/bin
# pip's own notices would bury ours; its errors still show.
PIP := $(BIN)/pip --disable-pip-version-check install --quiet --constraint constraints.txt

.PHONY: bytecode demo docs check-install test test-slow test-cluster test-debian test-model lint chaos chaos-mutants bench load soak shopify-schema axe clean

demo: .venv/installed bytecode
	@$(BIN)/reach demo

test: .venv/installed-dev bytecode
	$(BIN)/pytest -q --numprocesses 3 --dist loadfile -m 'not slow and not real_model'

test-slow: .venv/installed-dev bytecode
	$(BIN)/pytest -q --numprocesses 3 --dist loadfile -m slow

test-cluster: .venv/installed-dev
	$(BIN)/pytest -q -s tests/servers/test_cluster.py

# Needs Debian's postgresql-15, rabbitmq-server and pgbouncer, which may stay stopped.
test-debian: .venv/installed-dev
	$(BIN)/python -m tests.servers.debian -q tests/bus tests/core tests/fulfillment/agents tests/servers/test_pgbouncer.py

# Needs llama.cpp's llama-server on the PATH, and downloads a model of 270 MB.
test-model: .venv/installed-dev $(MODEL_CACHE)/tiny.gguf
	TINY_MODEL=$(MODEL_CACHE)/tiny.gguf $(BIN)/pytest -q -m real_model tests/real_model

$(MODEL_CACHE)/tiny.gguf:
	$(PYTHON) -m venv $(MODEL_CACHE)/venv
	$(MODEL_CACHE)/venv/bin/pip install --quiet gguf huggingface-hub ml-dtypes safetensors
	$(MODEL_CACHE)/venv/bin/python tests/real_model/fetch_model.py $@.part
	mv $@.part $@

# Shopify's own Admin schema, against which the tests check our queries. Needs npm.
shopify-schema: $(SHOPIFY_SCHEMA)

$(SHOPIFY_SCHEMA):
	mkdir -p $(@D)
	cd $(@D) && npm pack --loglevel error --ignore-scripts @shopify/dev-mcp@1.16.0
	tar -xzOf $(@D)/shopify-dev-mcp-1.16.0.tgz package/dist/data/$(@F) >$@.part
	rm $(@D)/shopify-dev-mcp-1.16.0.tgz
	mv $@.part $@

# The accessibility checker that the tests run over the console. Needs npm.
axe: $(AXE)

$(AXE):
	mkdir -p $(@D)
	cd $(@D) && npm pack --loglevel error --ignore-scripts axe-core@4.14.1
	tar -xzOf $(@D)/axe-core-4.14.1.tgz package/axe.min.js >$@.part
	rm $(@D)/axe-core-4.14.1.tgz
	mv $@.part $@

docs: .venv/installed-dev
	$(BIN)/python -m tests.docs.references

check-install:
	PYTHON=$(PYTHON) tests/docs/check_install.sh

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# See docs/background/guarantees.md. The long run: make chaos CHAOS="--tasks 100000 --faults 400 --together 10"
chaos: .venv/installed-dev bytecode
	$(BIN)/python -m tests.chaos $(CHAOS)

chaos-mutants: .venv/installed-dev
	$(BIN)/python -m tests.chaos --mutants $(CHAOS)

# See docs/background/benchmarks.md. One part, with outside data: make bench BENCH="--only orders" DATA=folder
bench: .venv/installed-bench bytecode
	$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(BENCH)

load: .venv/installed
	$(BIN)/python -m benchmarks.load.sizes
	$(BIN)/python -m benchmarks.load.backlog

soak: .venv/installed
	$(BIN)/python -m benchmarks.load.soak

# As pip does for a wheel. Under PYTHONDONTWRITEBYTECODE, each process would compile all that it imports.
bytecode: | $(BIN)/pip
	@$(BIN)/python -m compileall -q agents contracts coordinator reach_core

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
