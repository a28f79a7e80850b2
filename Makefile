VENV := .venv
BIN := $(VENV)/bin
PYTHON ?= $(shell for each in python3 python3.13 python3.12 python3.11; do \
	$$each -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$each && break; done)

.PHONY: demo install test lint faults soak bench schemas model matcher

demo: install
	$(BIN)/rumorwatch demo

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	@test -n "$(PYTHON)" || { echo "error: Python 3.11 or newer is needed."; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --editable '.[dev]'
	@touch $@

test: install
	$(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

faults: install
	RUMORWATCH_FAULTS=200 $(BIN)/python -m pytest -s tests/faults/test_cluster.py
	RUMORWATCH_FAULTS=30 $(BIN)/python -m pytest -s tests/faults/test_embedded.py
	FUZZ_EXAMPLES=1000 $(BIN)/python -m pytest tests/fuzz

soak: install
	$(BIN)/python -m benchmarks.soak
	$(BIN)/python -m benchmarks.following

bench: install
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks.throughput
	$(BIN)/python -m benchmarks.latency
	$(BIN)/python -m benchmarks.encoder
	$(BIN)/python -m benchmarks.interfaces
	$(BIN)/python -m benchmarks.research
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.console
	$(BIN)/python -m benchmarks.resolutions
	$(BIN)/python -m benchmarks.reading

schemas: install
	$(BIN)/python -m model.schemas docs/schemas

# RumourEval 2017 test is inside both rumoureval2019:dev and pheme.
model: install
	$(BIN)/rumorwatch train rumoureval2019:train rumoureval2019:dev pheme \
		--exclude rumoureval2017:test --exclude rumoureval2019:test --out model/weights

matcher: install
	$(BIN)/rumorwatch reproduce authority --only default --out out
	cp out/bearing.safetensors out/rarity.safetensors model/weights
