PYTHON ?= python3
SNAPSHOT ?= sample
# More options for a build, such as ARGS="--rules corrected".
ARGS ?=
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := -m pip install --quiet --disable-pip-version-check

.PHONY: build reproduce test lint check update-check bench test-exports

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

$(VENV)/.runtime: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python $(INSTALL) --editable .
	$(BIN)/python -m compileall -q pipeline
	touch $@

$(VENV)/.test: $(VENV)/.runtime
	$(BIN)/python $(INSTALL) --editable ".[test]"
	touch $@

# The downstream tools are large, and pin libraries of their own. BEIR's loader needs only tqdm.
$(VENV)-tools/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)-tools
	$(VENV)-tools/bin/python $(INSTALL) --editable . pytest hypothesis lm-eval==0.4.13 inspect-ai tqdm
	$(VENV)-tools/bin/python $(INSTALL) --no-deps beir==2.2.0
	touch $@
