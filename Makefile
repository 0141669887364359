# make                                  build results/table3.csv at the quick preset
# make CONFIG="preset=paper" CORES=32   the same with other settings
# make test, make lint                  check the project

PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
READY := .venv/.ready
SLURM_PLUGIN := .venv/slurm
# Three workers even on two cores, as many tests wait for a process or a lock.
PARALLEL := --numprocesses 3 --dist loadgroup

.PHONY: all setup test test-fast test-outputs test-documents test-slurm lint format docs graph site revisions

# Tests run many jobs in their own process, so they need the allocator settings of config/machine.py.
test test-fast revisions: export MALLOC_MMAP_MAX_ = 0
test test-fast revisions: export MALLOC_TRIM_THRESHOLD_ = 1073741824
test test-fast revisions: export GLIBC_TUNABLES = glibc.malloc.tcache_count=0

all: setup
	@$(BIN)/contrastlab run results/table3.csv --cores $(CORES) $(if $(CONFIG),--config $(CONFIG))

setup: $(READY)

# pip would compile on one core, and the packages' own tests too. Some files are for other Pythons.
$(READY): envs/requirements.txt envs/requirements-dev.txt pyproject.toml
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit(\
		"contrastlab needs Python 3.11 to 3.14: name one, as in make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --no-compile --requirement envs/requirements-dev.txt
	$(BIN)/python -m pip install --no-deps --no-build-isolation --editable .
	$(BIN)/python -m compileall -qq -j 0 -x /tests/ .venv/lib workflow || true
	touch $@

test: setup
	$(BIN)/pytest $(PARALLEL) -m "not outputs and not slurm and not documents"

test-fast: setup
	$(BIN)/pytest $(PARALLEL) -m "not slow and not outputs and not slurm and not documents"

test-outputs: setup
	$(BIN)/pytest -m outputs

# Needs Debian's texlive-latex-base, texlive-latex-recommended and chromium, or their like.
test-documents: setup
	$(BIN)/pytest -m documents

# Needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2, or their like.
test-slurm: $(SLURM_PLUGIN)
	PYTHONPATH="$(CURDIR)/$(SLURM_PLUGIN)" $(BIN)/pytest -m slurm

# Apart from the rest, as the plugin slows every command down where no controller answers.
$(SLURM_PLUGIN): envs/requirements-slurm.txt | setup
	rm -rf $@
	$(BIN)/python -m pip install --no-deps --target $@ --requirement $<

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

format: setup
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/snakefmt Snakefile workflow/rules

docs: setup
	$(BIN)/python -m docs.tools.refresh

graph: setup
	$(BIN)/snakemake negative_sampling bvsdim --rulegraph --config preset=smoke \
		| dot -Tpng -Gdpi=70 -o docs/rules.png

site: setup
	$(BIN)/mkdocs build --strict

# After a change that alters no result, so that runs keep their names.
revisions: setup
	$(BIN)/python -m tests.pinned.update
