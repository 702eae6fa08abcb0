PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test conformance lint bench accuracy clean

demo: $(VENV)/.has-core
	$(BIN)/nearkin evaluate sample:penguins
	$(BIN)/nearkin explain sample:penguins island=Dream bill_length_mm=44.5 flipper_length_mm=195

test: $(VENV)/.has-dev
	$(BIN)/python -m pytest -n auto

# scikit-learn's own tests of its neighbours, run on our classes.
conformance: $(VENV)/.has-dev
	$(BIN)/python -m tests.conformance

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One part alone: make bench PARTS=search
bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks $(PARTS)

accuracy: $(VENV)/.has-core
	$(BIN)/python -m benchmarks.accuracy

clean:
	rm -rf $(VENV) build dist

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
