PYTHON ?= python3
BIN := .venv/bin
UV := .toolchain/installers/bin/uv

.PHONY: setup demo test airflow test-orchestrators lint lock

setup:
	@$(PYTHON) scripts/setup_env.py

demo: setup
	@$(BIN)/transloom demo demo

test: setup
	$(BIN)/pytest

# Airflow's pins conflict with TFX's, so it has an environment of its own.
airflow: .venv-airflow/installed

.venv-airflow/installed: requirements-airflow.txt | setup
	$(UV) venv --quiet --clear --no-project --python $(BIN)/python .venv-airflow
	$(UV) pip install --quiet --python .venv-airflow/bin/python --compile-bytecode --no-deps --requirements $<
	touch $@

test-orchestrators: airflow
	$(BIN)/pytest -m orchestrator

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Keeps the existing pins, and adds or drops only what pyproject.toml asks for.
lock:
	$(UV) pip compile pyproject.toml --extra dev --python-version 3.12 --python-platform x86_64-manylinux_2_39 \
		--quiet --no-annotate --custom-compile-command "make lock" --output-file requirements.txt
	echo apache-airflow==3.3.2 | $(UV) pip compile - --python-version 3.12 --python-platform x86_64-manylinux_2_28 \
		--quiet --no-annotate --custom-compile-command "make lock" --output-file requirements-airflow.txt
