PYTHON ?= $(shell command -v python3.11 >/dev/null && python3.11 -V >/dev/null 2>&1 && echo python3.11 || echo python3)
BIN := .venv/bin

PIP_OPTIONS := --quiet --constraint constraints.txt
# Python compiles the few modules that it imports when it first needs them, which takes minutes less than compiling all.
INSTALL := $(BIN)/python -m pip install $(PIP_OPTIONS) --no-compile --find-links .venv/wheels
# It must keep what it compiles, or every process that a sweep starts takes twice as long to import its libraries.
unexport PYTHONDONTWRITEBYTECODE
COMPILE := $(BIN)/python -c 'import orchestrator.backends, matplotlib.pyplot, mlflow, numba, ray.data, ray.tune, torch'
# The tests see only their own processes and loopback.
PYTEST := $(BIN)/python -m tests.sandbox $(BIN)/python -m pytest
TEST_PARTS := test-with-ray test-on-a-cluster test-orchestrator test-the-rest

.PHONY: install extras dev demo docs tools test test-quick $(TEST_PARTS) lint

install: .venv/.installed
extras: .venv/.installed-gold
dev: .venv/.installed-dev

# fastText is built from source, so that goes on while the largest libraries are installed.
.venv/.begun:
	@echo 'Installing into .venv, which takes two or three minutes...'
	$(PYTHON) -m venv .venv && mkdir -p .venv/wheels
	CFLAGS="$$CFLAGS -g0" CXXFLAGS="$$CXXFLAGS -g0" $(BIN)/python -m pip wheel $(PIP_OPTIONS) --no-deps --wheel-dir .venv/wheels fasttext & \
	  $(INSTALL) torch mlflow numba 'ray[data,tune]'; status=$$?; wait $$! && exit $$status
	touch $@

.venv/.installed: pyproject.toml constraints.txt | .venv/.begun
	$(INSTALL) --editable .
	$(COMPILE)
	touch $@

.venv/.installed-%: pyproject.toml constraints.txt | .venv/.begun
	$(INSTALL) --editable '.[$*]'
	$(COMPILE)
	touch $@ .venv/.installed

demo: install
	$(BIN)/python -m orchestrator.sweep grid=table5 seeds=2
	@printf '%s\n' '' 'Open runs/sweeps/table5/report.html in a browser. Then type:' '  source .venv/bin/activate' \
	  '  echo "Two dogs chasing a red ball" | treesweep parse runs/sweeps/table5 original_hi' \
	  '  treesweep sweep grid=table5    # all five seeds; it trains only the three new ones' \
	  '  treesweep ui                   # the runs in MLflow' 'docs/tutorial.md explains each step.'

docs: dev
	$(BIN)/python -m docs.tools.reference
	$(BIN)/mkdocs build

# Ray lowers its workers' priority, and the other tests would starve them.
test: export RAY_worker_niceness = 0
# NumPy's and torch's threads would spin against the other jobs.
test: export OMP_NUM_THREADS = 1
test: export OPENBLAS_NUM_THREADS = 1
# The tests that start Ray spend much of their time waiting for it, so the others run beside them.
test: dev tools
	$(MAKE) --jobs=4 --keep-going --output-sync=target --no-print-directory $(TEST_PARTS)

test-quick: dev
	$(PYTEST) -m "not ray and not cluster and not slow"

# SeaweedFS, the tests' S3 server, and the pretrained models. Without one, the tests that need it skip, and say so.
tools: dev
	command -v weed >/dev/null || test -x .venv/tools/bin/weed || ! command -v micromamba >/dev/null || \
	  micromamba create --quiet --yes --prefix $(CURDIR)/.venv/tools --override-channels --channel conda-forge seaweedfs
	$(BIN)/python -m tests.downloads

test-on-a-cluster:
	$(PYTEST) -m cluster

test-with-ray:
	$(PYTEST) -m ray

# These two give way to the tests that start Ray, and then have a core each. They are split so as to end together.
WITH_THE_REST := tests/orchestrator/spec tests/orchestrator/training
WITH_THE_ORCHESTRATOR := $(filter-out $(WITH_THE_REST) %/__pycache__,$(wildcard tests/orchestrator/*))

test-orchestrator:
	nice -n 5 $(PYTEST) -m "not ray and not cluster" $(WITH_THE_ORCHESTRATOR)

test-the-rest:
	nice -n 5 $(PYTEST) -m "not ray and not cluster" $(addprefix --ignore=,$(WITH_THE_ORCHESTRATOR))

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/mkdocs build
