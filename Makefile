BIN := .venv/bin

.PHONY: demo test lint bench fuzz setup

demo: setup
	$(BIN)/python -m demo

test: setup
	.ci/install-system tests
	.ci/fetch-openapi
	PATH="$$PATH:$(CURDIR)/.cache/tools/bin" $(BIN)/pytest -n auto --dist worksteal $(PYTEST_ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	.ci/install-system bench
	$(BIN)/python -m bench $(BENCH)

fuzz: setup
	$(BIN)/pip install --quiet atheris
	$(BIN)/python -m bench.fuzz -max_total_time=$(or $(SECONDS),300)

setup:
	@.ci/install-system
	@$(MAKE) --no-print-directory --silent .venv/installed
	@# Under PYTHONDONTWRITEBYTECODE, each command that a test starts would compile all of these.
	@$(BIN)/python -m compileall -q triage_bot parsers storage

.venv/installed: pyproject.toml
	python3 -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
