PYTHON ?= python3
BIN := .venv/bin
DEMO := build/demo

LEAN := build/lean

# Hundreds of tests start Python, which would compile everything each time if it were told to keep no bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo browser test pytest types lint verified vatcheck bench models

# One stamp for each set of dependencies, so that the demo installs only what users need.
# The tests import few of their dependencies' files, so those are compiled only when they are first used.
.venv/installed-%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --editable '.$(if $(filter base,$*),,[$*])'
	@touch $@

demo: .venv/installed-base
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh $(DEMO)

# One test opens an audit's report in Chromium. It is skipped where that is missing and cannot be installed.
browser:
	@command -v chromedriver >/dev/null || [ "$$(id -u)" != 0 ] || ! command -v apt-get >/dev/null || \
		{ apt-get update -qq && apt-get install -y -qq chromium chromium-driver >/dev/null; }

# Installing, mypy and the linters use one core each, so other work runs beside them.
test:
	@$(MAKE) --no-print-directory --jobs=2 types lint pytest

pytest: .venv/installed-dev browser
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses=2 --dist=worksteal

types: .venv/installed-dev
	$(BIN)/mypy

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/python -m proofs

# Python's packages install while Lean does. After `make test` they are there already.
verified:
	@$(MAKE) --no-print-directory --jobs=2 vatcheck $(or $(wildcard .venv/installed-dev),.venv/installed-testing)
	$(BIN)/python -m trials.two_checkers build/vatcheck

vatcheck: $(LEAN)/installed
	cd proofs/lean && PATH="$(abspath $(LEAN))/bin:$$PATH" lake --quiet build
	cp build/lake/bin/vatcheck build/vatcheck

$(LEAN)/installed:
	@command -v micromamba >/dev/null || \
		{ echo "Lean is installed from conda-forge with micromamba, which is missing. Install micromamba first." >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(abspath $(LEAN)) --override-channels --channel conda-forge lean4=4.33.0
	@touch $@

bench: .venv/installed-bench
	$(BIN)/python -m compileall -q exactvat
	$(BIN)/python -m benchmarks $(ONLY)

models: .venv/installed-base
	$(BIN)/python -c "import exactvat as x; [x.save(f(), f'models/{name}.json') for name, f in x.zoo.MODELS.items()]"
