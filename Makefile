PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
GALAXY := .galaxy/.installed

.PHONY: demo test test-full test-galaxy test-install galaxy lint

demo: $(READY)
	$(BIN)/escore align docs/examples/thioredoxin.fa docs/examples/glutaredoxin.fa --model esm2-35m --confidence
	@echo "The most conserved residues of thioredoxin:"
	$(BIN)/escore conserve docs/examples/thioredoxin.fa --model esm2-35m | awk 'NR == 1 || $$5 >= 8'

test: $(READY)
	$(BIN)/pytest -m "not full"

test-full: $(READY)
	$(BIN)/pytest $(PYTEST_ARGS)

test-install: $(READY)
	scripts/check_install.sh

test-galaxy: $(GALAXY)
	.galaxy/planemo/bin/python scripts/local_galaxy.py test

galaxy: $(GALAXY)
	.galaxy/planemo/bin/python scripts/local_galaxy.py serve

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# Galaxy and planemo pin all that they use, so each has an environment of its own.
$(GALAXY): | $(READY)
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .galaxy/server
	$(BIN)/uv pip install --quiet --python .galaxy/server galaxy==26.1.1
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .galaxy/planemo
	$(BIN)/uv pip install --quiet --python .galaxy/planemo planemo==0.75.47
	$(BIN)/escore models --download esm2-8m --to .galaxy/models/esm2-8m
	touch $@
