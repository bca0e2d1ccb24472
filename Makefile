PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check $(addprefix --constraint ,$(wildcard constraints.txt))

.PHONY: help demo test lint kafka

help:
	@echo "make demo    install into $(VENV), and run the whole product on sample traffic"
	@echo "make test    run the tests; those that need a missing server skip and say what to install"
	@echo "make lint    check the style, the types and the direction of imports"
	@echo "make kafka   run Apache Kafka on 127.0.0.1:19092 until stopped (needs Java 17 and Maven)"

demo: $(VENV)/.installed
	$(BIN)/driftgate demo $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal -ra $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka:
	@$(PYTHON) -m tests.servers.broker

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "driftgate needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	@echo "Installing driftgate and its libraries. This takes a minute or two."
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	@touch $@
