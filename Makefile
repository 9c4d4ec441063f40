# Every target sets up what it needs, from python3 alone.
BIN := .venv/bin
DEMO_LOG := logs/demo-$(shell date +%Y%m%d-%H%M%S).qglog
DEMO_SECONDS ?= 30

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/quadgame run quad --mock --duration $(DEMO_SECONDS) --log $(DEMO_LOG)
	$(BIN)/quadgame replay $(DEMO_LOG)

test: lint
	$(BIN)/pytest -n 4 --dist worksteal

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	for script in $(filter-out %/harness.py,$(wildcard benchmarks/*.py)); do $(BIN)/python $$script || exit; done

$(BIN)/python:
	python3 -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[$*]'
	touch $@ .venv/installed
