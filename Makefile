PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint lock

setup:
	@$(PYTHON) scripts/setup_env.py

demo: setup
	@$(BIN)/transloom demo demo

test: setup
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Keeps the existing pins, and adds or drops only what pyproject.toml asks for.
lock:
	.toolchain/installers/bin/uv pip compile pyproject.toml --extra dev --python-version 3.12 --python-platform x86_64-manylinux_2_39 \
		--quiet --no-annotate --custom-compile-command "make lock" --output-file requirements.txt
