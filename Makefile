PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test test-full lint

demo: $(READY)
	$(BIN)/escore align docs/examples/thioredoxin.fa docs/examples/glutaredoxin.fa --model esm2-35m --confidence

test: $(READY)
	$(BIN)/pytest -m "not full"

test-full: $(READY)
	$(BIN)/pytest $(PYTEST_ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
