PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench

demo: .venv/installed
	$(BIN)/gaitray run demo

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest -n 2 --dist loadgroup

bench: .venv/installed
	$(BIN)/python benchmarks/models.py
	$(BIN)/python benchmarks/grid.py
	$(BIN)/python benchmarks/shipped.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/report.py
	$(BIN)/python benchmarks/prepare.py
	$(BIN)/python benchmarks/gpu.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
