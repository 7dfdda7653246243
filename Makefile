PYTHON ?= python3
SNAPSHOT ?= sample
# More options for a build, such as ARGS="--rules corrected".
ARGS ?=
VENV ?= .venv
BIN := $(VENV)/bin
ESLINT := .ci/eslint/node_modules/.bin/eslint
# Modules are compiled on first use, since compiling them all is most of an installation's time.
unexport PYTHONDONTWRITEBYTECODE
# uv is used where there is one. `make UV=` keeps to pip.
UV ?= $(shell uv --version >/dev/null 2>&1 && echo uv)
ifeq ($(UV),)
CREATE = $(PYTHON) -m venv
INSTALL = $(1)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile
else
CREATE = $(UV) venv --quiet --seed --allow-existing --python "$$($(PYTHON) -c 'import sys; print(sys.executable)')"
INSTALL = $(UV) pip install --quiet --python $(1)/bin/python
endif
NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
REQUIRE_PYTHON = @$(PYTHON) -c '$(NEW_ENOUGH)' || { \
	echo "medkit-build needs Python 3.11 or later. Name one, as in: make PYTHON=python3.11" >&2; \
	exit 2; }

.PHONY: build reproduce test lint check update-check bench test-exports test-tiny-models test-models

build: $(VENV)/.runtime
	$(BIN)/medkit-build --snapshot "$(SNAPSHOT)" $(ARGS)

reproduce: SNAPSHOT = 2026-03-12
reproduce: $(VENV)/.runtime
	$(BIN)/medkit-build --snapshot "$(SNAPSHOT)" --match published $(ARGS)

test: $(VENV)/.test
	@# The workers fill the cores already.
	POLARS_MAX_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: $(VENV)/.test $(ESLINT)
	$(ESLINT) --config .ci/eslint/eslint.config.mjs templates/report
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@# These two find the package by its installed name.
	mkdir -p build/named && ln -sfn ../../pipeline build/named/medkit_build
	PYTHONPATH=build/named $(BIN)/lint-imports --no-cache --no-logo
	MYPYPATH=build/named $(BIN)/mypy -p medkit_build

check: $(VENV)/.runtime
	$(BIN)/medkit-build verify --snapshot "$(SNAPSHOT)"

update-check: $(VENV)/.runtime
	$(BIN)/medkit-build verify --snapshot sample --update

bench: $(VENV)/.runtime
	$(BIN)/python tests/bench/run.py $(ARGS)

test-exports: $(VENV)-tools/.installed
	$(VENV)-tools/bin/pytest -m tools tests/test_export_tools.py

test-tiny-models: $(VENV)/.models
	$(BIN)/pytest -m models tests/test_local_models.py tests/test_easyedit.py

test-models: $(VENV)/.models
	$(BIN)/pytest -m models tests/test_models.py

$(VENV)/.runtime: pyproject.toml
	$(REQUIRE_PYTHON)
	@# An environment that another Python began would keep that Python.
	$(BIN)/python -c '$(NEW_ENOUGH)' 2>/dev/null || rm -f $(BIN)/python $(BIN)/python3
	$(CREATE) $(VENV)
	$(call INSTALL,$(VENV)) --editable .
	touch $@

$(VENV)/.test: $(VENV)/.runtime
	$(call INSTALL,$(VENV)) --editable ".[test]"
	touch $@

$(VENV)/.models: $(VENV)/.test
	$(call INSTALL,$(VENV)) --editable ".[models]"
	touch $@

$(ESLINT): .ci/eslint/package-lock.json
	npm ci --prefix .ci/eslint --no-audit --no-fund --loglevel=error
	touch $@

# The downstream tools are large, and pin libraries of their own. BEIR's loader needs only tqdm.
$(VENV)-tools/.installed: pyproject.toml
	$(REQUIRE_PYTHON)
	$(CREATE) $(VENV)-tools
	$(call INSTALL,$(VENV)-tools) --editable . pytest hypothesis lm-eval==0.4.13 inspect-ai tqdm trl
	$(call INSTALL,$(VENV)-tools) --no-deps beir==2.2.0
	touch $@
