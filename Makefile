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
	$(BIN)/pytest -n 3 --dist loadgroup

bench: .venv/installed
	for script in models grid shipped large_grid commands report prepare large_split scheduling \
	  search_scaling bucket tracking time_to_accuracy gpu; do \
	  $(BIN)/python benchmarks/$$script.py || exit; done
	$(BIN)/python benchmarks/sequences.py speed
	$(BIN)/python benchmarks/sequences.py scale

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
