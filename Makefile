# Each target sets up its own virtual environment. It needs only Python 3.11 or later, and make.
PYTHON ?= python3
BIN := .venv/bin
REPORT_SEED := 1

.PHONY: verify test lint docs report bench

verify: .venv/installed
	$(BIN)/exactprob verify $(ARGS)

test: .venv/installed-dev
	$(BIN)/python -m pytest -n auto --dist loadgroup $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/mkdocs build --strict

report: .venv/installed
	$(BIN)/exactprob verify --seed $(REPORT_SEED) --report reports

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable ".[all]"
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
