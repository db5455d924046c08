PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run install notebook test quick lint bench

run: .venv/.serving  ## serve the study; installs no more than that needs
	$(BIN)/python -m bot

install: .venv/.all  ## everything that any command needs, torch included

notebook: .venv/.analysis  ## PILOT=1 for pilots, EXPORT=folder for an export, JUPYTER=options for Jupyter
	$(BIN)/python -m bot notebook $(if $(PILOT),--pilot) $(if $(EXPORT),--from "$(EXPORT)") -- $(JUPYTER)

test: .venv/.dev
	$(BIN)/python -m pytest -n auto --dist worksteal

quick: .venv/.dev  ## the tests that take about a minute in all
	$(BIN)/python -m pytest -n auto --dist worksteal -m "not slow"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev .venv-peers/.installed
	$(BIN)/python -m benchmarks.serving --peers .venv-peers
	$(BIN)/python -m benchmarks.plugins
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.commands

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

EXTRAS.analysis := [analysis]
EXTRAS.all := [all]
EXTRAS.dev := [all,dev]
.venv/.serving .venv/.analysis .venv/.all .venv/.dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) -e ".$(EXTRAS$(@F))"
	@touch $@

# The peers have an environment of their own, so that their versions never bear on ours.
.venv-peers/.installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	$(subst .venv,.venv-peers,$(BIN))/python -m pip install --quiet -r $<
	@touch $@
