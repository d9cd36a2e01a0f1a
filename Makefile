PYTHON ?= python3
BIN := .venv/bin
DEMO := build/demo

.PHONY: demo test bench models

# One stamp for each set of dependencies, so that the demo installs only what users need.
.venv/installed-%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.$(if $(filter base,$*),,[$*])'
	@touch $@

demo: .venv/installed-base
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh $(DEMO)

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python -m proofs
	$(BIN)/pytest -q

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(ONLY)

models: .venv/installed-base
	$(BIN)/python -c "import exactvat as x; [x.save(f(), f'models/{name}.json') for name, f in x.zoo.MODELS.items()]"
