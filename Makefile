PYTHON ?= $(shell command -v python3.11 >/dev/null && python3.11 -V >/dev/null 2>&1 && echo python3.11 || echo python3)
BIN := .venv/bin

.PHONY: install demo test test-with-ray test-without-ray lint

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/python -m orchestrator.sweep grid=table5

# The tests that start Ray spend much of their time waiting for it, so the others run beside them.
WITH_RAY := $(addprefix tests/orchestrator/test_,pages.py prepare_on_ray.py sweep.py sweep_objects.py)

test: install
	$(MAKE) --jobs=2 --keep-going --output-sync=target --no-print-directory test-with-ray test-without-ray

test-with-ray:
	$(BIN)/python -m pytest $(WITH_RAY)

test-without-ray:
	$(BIN)/python -m pytest $(addprefix --ignore=,$(WITH_RAY))

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
