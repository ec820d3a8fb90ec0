PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
PROFILES ?= default tiny
SUITES := ariz ariz100 organs rescue anchor acceptance identity
# `make baselines` picks up here after an interruption; delete the folder to start afresh.
RECORDING := reports/runs/baselines
INSTALL := $(BIN)/python -m pip install --quiet --only-binary :all: --constraint constraints.txt

.PHONY: install ariz test lint baselines adapters

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable '.[prune]'
	$(BIN)/python -m compileall -q runtime kernels pytest_gigachad
	touch $@

$(VENV)/.tested: $(VENV)/.installed
	$(INSTALL) --editable '.[prune,dev,reference]'
	touch $@

ariz: install
	$(BIN)/pytest -m ariz --gigachad-runs=5 $(ARGS)

test: $(VENV)/.tested
	$(BIN)/pytest -n auto $(ARGS)

lint: $(VENV)/.tested
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# An interrupted run resumes. To train one again, delete its folder first.
adapters: adapters/ariz/training.json adapters/wound/training.json

$(VENV)/.training: $(VENV)/.installed
	$(INSTALL) --editable '.[prune,train]'
	touch $@

adapters/ariz/training.json: | $(VENV)/.training
	$(BIN)/gigachad train ariz $(@D) --data adapters/data/ariz.jsonl --suite ariz100 \
		--profile trained --steps 130

adapters/wound/training.json: | adapters/ariz/training.json
	$(BIN)/gigachad train wound $(@D) --data adapters/data/wound.jsonl --suite ariz100 \
		--profile trained_wound --from adapters/ariz --steps 16 --learning-rate 0.0003

baselines: install
	set -e; for profile in $(PROFILES); do for suite in $(SUITES); do \
		out=$(RECORDING)/$$profile/$$suite; test -e $$out/recorded && continue; \
		$(BIN)/pytest -m $$suite --gigachad-profile=$$profile \
			--gigachad-runs=$$(test $$suite = ariz && echo 5 || echo 1) --gigachad-update \
			--gigachad-out=$$out --gigachad-resume; touch $$out/recorded; \
	done; done
	$(BIN)/pytest -m ariz --gigachad-runs=5 --gigachad-profile=trained --gigachad-update
	$(BIN)/pytest -m "ariz100 or anchor" --gigachad-profile=trained --gigachad-update
	$(BIN)/pytest -m ariz100 --gigachad-profile=trained_wound --gigachad-update
	$(BIN)/pytest -m physarum --gigachad-update
	mv $(RECORDING) $(RECORDING)-$$(date +%Y%m%d-%H%M%S)
