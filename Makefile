VENV ?= .venv
BIN := $(VENV)/bin
PYTHON ?= $(firstword $(wildcard $(BIN)/python) python3)
LOWEST := $(VENV)/lowest
export MLFLOW_DISABLE_TELEMETRY := true
# Unlike pip, uv installs no bytecode, so the first import of a module must be allowed to cache it.
unexport PYTHONDONTWRITEBYTECODE

# Expands to an interpreter's version, such as 3.14, or to nothing if it is missing or unsupported.
get_supported_version = $(shell $(1) -c 'import sys; v = sys.version_info[:2]; print("%d.%d" % v if v >= (3, 14) else "")' 2> /dev/null)
PYTHON_VERSION := $(call get_supported_version,$(PYTHON))
ifneq ($(wildcard $(VENV)/pyvenv.cfg),)
    ifneq ($(or $(call get_supported_version,$(BIN)/python),unsupported),$(PYTHON_VERSION))
        $(error $(VENV) was created with another Python version; run `rm -rf $(VENV)`, then make again with Python 3.14 or later)
    endif
else ifeq ($(PYTHON_VERSION),)
    $(error rulelens needs Python 3.14 or later, which `$(PYTHON)` is not; install it and run `make PYTHON=python3.14`)
endif

# uv installs in a fraction of pip's time, but does not read pip's index-url.
INDEX = $${UV_DEFAULT_INDEX:-$$($(BIN)/pip config list | awk -F"'" '/\.index-url=/ { print $$2; exit }')}
UV_ENVIRONMENT = UV_DEFAULT_INDEX=$(INDEX)
UV = $(UV_ENVIRONMENT) $(BIN)/uv

.PHONY: reproduce install test test-lowest lint docs ui studies bench constraints print-index

reproduce: $(VENV)/.installed-core
	$(BIN)/rulelens reproduce

install: $(VENV)/.installed-dev

test: $(VENV)/.installed-test
	$(BIN)/pytest -n auto --dist worksteal $(TESTS)

# The tests again, with each dependency at the lowest version that pyproject.toml allows.
test-lowest: | $(BIN)/uv
	@$(UV) venv --quiet --clear --python $(BIN)/python $(LOWEST)
	@$(UV) pip compile pyproject.toml --extra slurm --extra dask --extra fairlearn --extra optuna --resolution lowest-direct \
		--python $(LOWEST) --quiet --output-file $(LOWEST)/lowest.txt
	@$(UV) pip install --python $(LOWEST) --constraint $(LOWEST)/lowest.txt --editable '.[test]'
	$(LOWEST)/bin/pytest -n auto --dist worksteal $(TESTS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Each build starts afresh, so that no page outlives its source and no warning hides in a cache.
docs: $(VENV)/.installed-docs
	rm -rf docs/_build
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site --doctree-dir docs/_build/doctrees . docs/_build/html
	@echo 'The manual is at docs/_build/html/index.html'

ui: $(VENV)/.installed-core
	$(BIN)/rulelens ui

studies: $(VENV)/.installed-bench
	for study in detectors audit hidden change sure lists extractors mitigation; do $(BIN)/rulelens study $$study || exit; done

bench: $(VENV)/.installed-bench
	@$(UV_ENVIRONMENT) $(BIN)/python -m benchmarks $(PARTS)

# Pins the latest releases that resolve together, for every supported Python and platform. A failure keeps the old pins.
constraints: | $(BIN)/uv
	@$(UV) pip compile pyproject.toml --all-extras --universal --python-version 3.14 --upgrade --no-annotate \
		--custom-compile-command 'make constraints' --quiet --output-file constraints.txt

print-index: | $(BIN)/uv
	@echo "$(INDEX)"

# The stem is an extra of pyproject.toml, or `core` for none.
$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/uv
	@echo 'Installing the $* dependencies into $(VENV)'
	@$(UV) pip install --python $(VENV) --constraint constraints.txt --editable '.$(filter-out [core],[$*])'
	@touch $@

$(BIN)/uv:
	@echo 'Creating $(VENV) with Python $(PYTHON_VERSION)'
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/pip install --quiet --constraint constraints.txt uv
