PYTHON ?= python3
BIN := .venv/bin
DEMO := build/demo

.PHONY: demo browser test bench models

# One stamp for each set of dependencies, so that the demo installs only what users need.
.venv/installed-%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.$(if $(filter base,$*),,[$*])'
	@touch $@

demo: .venv/installed-base
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh $(DEMO)

# One test opens an audit's report in Chromium. It is skipped where that is missing and cannot be installed.
browser:
	@command -v chromedriver >/dev/null || [ "$$(id -u)" != 0 ] || ! command -v apt-get >/dev/null || \
		{ apt-get update -qq && apt-get install -y -qq chromium chromium-driver >/dev/null; }

test: .venv/installed-dev browser
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python -m proofs
	$(BIN)/pytest -q --numprocesses=2 --dist=worksteal

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(ONLY)

models: .venv/installed-base
	$(BIN)/python -c "import exactvat as x; [x.save(f(), f'models/{name}.json') for name, f in x.zoo.MODELS.items()]"
