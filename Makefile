# Every target sets up what it needs in a virtual environment. Another Python gets an environment of its own.
ifdef PYTHON
VENV ?= .venv-$(subst /,-,$(PYTHON))
endif
PYTHON ?= python3
VENV ?= .venv

BIN := $(abspath $(VENV))/bin
RUN := "$(BIN)/python"
LOWEST := $(VENV)-lowest
PYTEST := -n 2 --dist loadgroup
INSTALLED := build/installed
# Where these two are set they slow the peers down.
FAIR := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE

.PHONY: help demo test lint format derive regenerate bench sweep stress mutants lowest sklearn
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-11s %s\n", $$1, $$2 }' Makefile
	@echo 'PYTHON=python3.12 chooses the interpreter; ARGS="..." goes to pytest, bench, sweep or stress.'

demo: $(VENV)/has-plots $(VENV)/has-sql derive ## Check the derivation, fit the tumour data, then derive and export a model
	$(RUN) examples/demo.py

# Many tests start a process, which finds bytecode even where Python is told not to write it.
test: lint ## Lint, then run every test, the wheel's and the docs' included
	$(RUN) -m compileall -q logreg derive generated
	$(RUN) -m pytest $(PYTEST) $(ARGS)

# mypy and import-linter see derive/ and generated/ as parts of logreg only in an installed copy.
lint: $(VENV)/has-test ## Check style, types and the direction of imports
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	rm -rf build
	$(RUN) -m pip install --quiet --no-deps --no-build-isolation --no-compile --target $(INSTALLED) .
	cd $(INSTALLED) && $(RUN) -m mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p logreg
	cd $(INSTALLED) && "$(BIN)/lint-imports" --no-cache --no-logo ../../pyproject.toml
	rm -rf build

format: $(VENV)/has-test ## Format the code
	$(RUN) -m ruff format .

derive: $(VENV)/has-plots ## Derive the maths and prove every statement
	$(RUN) -m logreg.derive

regenerate: $(VENV)/has-plots ## Prove and measure, then rewrite generated/ and the pages on the maths
	$(RUN) -m logreg.derive --write

bench: $(VENV)/has-bench ## Time logreg against its peers
	$(FAIR) $(RUN) -m benchmarks $(ARGS)

sweep: $(VENV)/has-bench ## Time every feature on many shapes, worst ratio first
	$(FAIR) $(RUN) -m benchmarks.sweep $(ARGS)

stress: $(VENV)/has-test ## Fit thousands of awkward problems and check each answer
	$(RUN) -m tests.stress $(ARGS)

sklearn: $(VENV)/has-test ## Run scikit-learn's own tests of logistic regression on our estimators
	$(RUN) -m tests.scikit_learn $(ARGS)

mutants: $(VENV)/has-test ## Change the stable forms and the emitter, and see that each change is caught
	$(RUN) -m tests.derive.mutants $(ARGS)

lowest: $(LOWEST)/ready ## Run the tests on the lowest versions that pyproject.toml allows
	"$(LOWEST)/bin/python" -m pytest $(PYTEST) $(ARGS)

$(LOWEST)/ready: pyproject.toml
	rm -rf "$(LOWEST)"
	"$(PYTHON)" -m venv "$(LOWEST)"
	"$(LOWEST)/bin/python" tests/packaging/lowest.py > "$(LOWEST)/pins.txt"
	"$(LOWEST)/bin/python" -m pip install --quiet --disable-pip-version-check -c "$(LOWEST)/pins.txt" --editable ".[test]"
	touch "$@"

$(VENV)/bin/pip:
	@"$(PYTHON)" -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "logreg needs Python 3.11 or later: name one, as in make demo PYTHON=python3.11")'
	"$(PYTHON)" -m venv $(VENV)

# has-EXTRA records that the project is installed with that extra. setuptools wants generated/ to exist.
$(VENV)/has-%: pyproject.toml | $(VENV)/bin/pip
	mkdir -p generated
	$(RUN) -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
