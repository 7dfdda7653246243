PYTHON ?= python3
SNAPSHOT ?= sample
# More options for a build, such as ARGS="--rules corrected".
ARGS ?=
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := -m pip install --quiet --disable-pip-version-check
NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
REQUIRE_PYTHON = @$(PYTHON) -c '$(NEW_ENOUGH)' || { \
	echo "medkit-build needs Python 3.11 or later. Name one, as in: make PYTHON=python3.11" >&2; \
	exit 2; }

.PHONY: build reproduce test lint check update-check bench test-exports test-models

build: $(VENV)/.runtime
	$(BIN)/medkit-build --snapshot "$(SNAPSHOT)" $(ARGS)

reproduce: SNAPSHOT = 2026-03-12
reproduce: $(VENV)/.runtime
	$(BIN)/medkit-build --snapshot "$(SNAPSHOT)" --match published $(ARGS)

test: $(VENV)/.test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@# mypy finds the package by its installed name.
	mkdir -p build/mypy && ln -sfn ../../pipeline build/mypy/medkit_build
	MYPYPATH=build/mypy $(BIN)/mypy -p medkit_build

check: $(VENV)/.runtime
	$(BIN)/medkit-build verify --snapshot "$(SNAPSHOT)"

update-check: $(VENV)/.runtime
	$(BIN)/medkit-build verify --snapshot sample --update

bench: $(VENV)/.runtime
	$(BIN)/python tests/bench/run.py $(ARGS)

test-exports: $(VENV)-tools/.installed
	$(VENV)-tools/bin/pytest -m tools tests/test_export_tools.py

test-models: $(VENV)/.models
	$(BIN)/pytest -m models tests/test_models.py

$(VENV)/.runtime: pyproject.toml
	$(REQUIRE_PYTHON)
	@# An environment that another Python began would keep that Python.
	$(BIN)/python -c '$(NEW_ENOUGH)' 2>/dev/null || rm -f $(BIN)/python $(BIN)/python3
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python $(INSTALL) --editable .
	$(BIN)/python -m compileall -q pipeline
	touch $@

$(VENV)/.test: $(VENV)/.runtime
	$(BIN)/python $(INSTALL) --editable ".[test]"
	touch $@

$(VENV)/.models: $(VENV)/.test
	$(BIN)/python $(INSTALL) --editable ".[models]"
	touch $@

# The downstream tools are large, and pin libraries of their own. BEIR's loader needs only tqdm.
$(VENV)-tools/.installed: pyproject.toml
	$(REQUIRE_PYTHON)
	$(PYTHON) -m venv $(VENV)-tools
	$(VENV)-tools/bin/python $(INSTALL) --editable . pytest hypothesis lm-eval==0.4.13 inspect-ai tqdm trl
	$(VENV)-tools/bin/python $(INSTALL) --no-deps beir==2.2.0
	touch $@
