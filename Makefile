PYTHON ?= python3
BIN := .venv/bin
export PATH := $(PATH):$(CURDIR)/.tools/bin

.PHONY: test lint sandbox

test: .venv/.dev sandbox lint
	$(BIN)/pytest -n auto

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

sandbox:
	@scripts/get-bubblewrap.sh

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra: .venv/.dev, .venv/.local
.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
