PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo quick test reference test-lowest lint benchmark gmsh

demo: gmsh
	$(BIN)/osseo run jobs/quickstart.toml

quick: gmsh
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m quick

test: gmsh
	$(BIN)/python -m pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder

test-lowest:
	sh scripts/check-lowest.sh $(PYTHON)

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(VENV)/installed
	$(BIN)/python scripts/write_reference.py

benchmark: gmsh
	$(BIN)/python -m pip install --quiet --editable ".[benchmark]"
	for name in solver accuracy campaign models surrogates commands analysis driver training; do $(BIN)/python benchmarks/$$name.py || exit; done

gmsh: $(VENV)/installed
	@sh scripts/gmsh-libraries.sh $(BIN)/python

$(VENV)/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Osseo needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	@touch $@
