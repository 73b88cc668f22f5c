PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test verify lint mutants bench paper marathon clients

demo: .venv/has-base
	$(BIN)/foldproof demo

test: .venv/has-dev
	$(BIN)/pytest -q -n auto

verify: .venv/has-verify
	$(BIN)/foldproof verify

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

mutants: .venv/has-dev
	$(BIN)/python -m foldproof_proof.mutants

bench: .venv/has-base
	$(BIN)/python -m bench $(ARGS)

paper: .venv/has-paper
	$(BIN)/python -m paper

marathon: .venv/has-paper
	$(BIN)/python -m paper.marathon
	$(BIN)/python -m paper

clients: .venv/has-base
	$(BIN)/python -m clients $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q --disable-pip-version-check -e .
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q --disable-pip-version-check -e '.[$*]'
	@touch $@
