PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadscope

.PHONY: install run test test-slow check bench docs constraints

install: $(INSTALLED)

# Bytecode is compiled now, because it halves every command's start-up.
$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Council needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,scale]'
	$(BIN)/python -m compileall -q audit billing councillib councilsite councilors decisions discussions settings_app tool_servers
	touch $@

run: install
	$(BIN)/python manage.py serve $(ARGS)

test: install
	$(BIN)/pytest $(PARALLEL) $(ARGS)

# These depend on real time, so one that fails is run once more, alone. pytest's status is 1 after a
# failure, and 5 if none is left to repeat, because a new worker has already passed it.
slow = $(BIN)/pytest --cache-clear $(1) $(2) $(ARGS) || { test $$? = 1 && \
	{ $(BIN)/pytest --last-failed --last-failed-no-failures none $(1) || test $$? = 5; }; }
test-slow: install
	$(call slow,-m slow tests/browser,$(PARALLEL))
	$(call slow,-m 'slow and not model' --ignore tests/browser --timeout 400,-n 2 --dist loadscope)
	$(call slow,-m model --timeout 900)

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings --pythonpath .

bench: install
	$(BIN)/python -m tests.benchmarks $(ARGS)

docs: install
	$(BIN)/python -m tests.commands_page

constraints: install
	$(BIN)/uv pip compile --quiet --universal --all-extras --no-header --no-annotate \
		--python-version 3.11 --output-file constraints.txt $(ARGS) pyproject.toml
