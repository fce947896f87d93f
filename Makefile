# Each target sets up its own virtual environment. It needs only Python 3.11 or later, and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet $(PINS)
PYTEST := $(BIN)/python -m pytest -n auto --dist loadgroup
REPORT_SEED := 1

.PHONY: verify test test-all test-lowest lint docs report bench
.SECONDARY:

verify: $(VENV)/installed
	$(BIN)/exactprob verify $(ARGS)

test: $(VENV)/installed-test
	$(PYTEST) -m "not slow" $(ARGS)

test-all: $(VENV)/installed-dev $(VENV)/unloaded
	$(MAKE) $(VENV)/installed-torch || echo "pip found no CPU build of PyTorch, so its tests are skipped."
	$(PYTEST) $(ARGS)

# The quick tier at the lowest version of each dependency, and the plugin on Debian 12's pytest.
test-lowest:
	mkdir -p .venv-lowest
	sed -nE '/^dependencies/,/^\[dependency-groups/p' pyproject.toml | grep -oE '"[^"]+>=[0-9.]+' \
	    | sed -E 's/"//; s/\[.*\]//; s/>=/==/' > .venv-lowest/pins.txt
	$(MAKE) test VENV=.venv-lowest PINS="--constraint .venv-lowest/pins.txt"
	.venv-lowest/bin/python -m pip install --quiet --upgrade --target .venv-lowest/debian pytest==7.2.1 pluggy==1.0.0
	PYTHONPATH="$(CURDIR)/.venv-lowest/debian" PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTEST_PLUGINS=exactprob.pytest_plugin \
	    .venv-lowest/bin/python -m pytest -m "not slow" tests/test_unread_results.py

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/installed-dev
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/mkdocs build --strict

report: $(VENV)/installed
	$(BIN)/exactprob verify --seed $(REPORT_SEED) --report reports

bench: $(VENV)/installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(PIP) --upgrade "pip>=25.1"
	$(PIP) --editable ".[all]"
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(PIP) --group $*
	touch $@

# Off the path, since it prints a warning in every run of pytest that does not configure it.
$(VENV)/unloaded: $(VENV)/installed
	$(PIP) --upgrade --no-deps --target $@ "pytest-asyncio>=1"
	touch $@
