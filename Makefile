# `make` lists the targets. Each sets up .venv first if it has to.

# The first of these that is Python 3.11 or newer; `make PYTHON=...` names another.
PYTHON ?= $(shell for python in python3 python3.11 python3.12 python3.13 python3.14; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin
INSTALLED := .venv/.installed
EXAMPLES := 2mm atax attention chain compute_at conv_relu_pool fir harris matmul siblings sobel unsharp

.PHONY: help setup demo test bench lint format pins clean

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-8s %s\n", $$1, $$2}' Makefile

setup: $(INSTALLED) ## install hlsfuse and its development tools into .venv

demo: $(INSTALLED) ## compare fused and unfused hardware for the quick examples
	$(BIN)/hlsfuse run configs/chain.yaml configs/matmul.yaml

test: $(INSTALLED) ## run the tests
	$(BIN)/python -m pytest -n 2

bench: $(INSTALLED) ## measure the figures of docs/benchmarks.md
	$(BIN)/python -m benchmarks.images
	$(BIN)/hlsfuse run configs/video.yaml configs/ddr.yaml
	$(BIN)/python -m benchmarks.gains $(patsubst %,configs/%.yaml,$(EXAMPLES))
	$(BIN)/python -m benchmarks.optimiser
	$(BIN)/python -m benchmarks.optimiser --dsp 220 --sizes prime --predict
	$(BIN)/python -m benchmarks.optimiser --dsp 220 --sizes other --predict
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.sweeps
	$(BIN)/python -m benchmarks.search
	$(BIN)/python -m benchmarks.page
	$(BIN)/python -m benchmarks.tenfold
	$(BIN)/python -m benchmarks.random_kernels 0 500 none max auto manual

lint: $(INSTALLED) ## check style, types, import layers and the Snakemake rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports
	$(BIN)/snakemake --lint

format: $(INSTALLED) ## format the code
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

pins: $(INSTALLED) ## rewrite constraints.txt from what .venv holds
	{ head -n 1 constraints.txt && $(BIN)/python -m pip freeze --exclude-editable; } > .venv/constraints.txt
	mv .venv/constraints.txt constraints.txt

clean: ## remove the results and Snakemake's records
	rm -rf results .snakemake

# pip compiles what it installs, but not an editable package. Without bytecode, each job starts slowly.
$(INSTALLED): pyproject.toml constraints.txt
	@test -n "$(PYTHON)" || { echo "hlsfuse needs Python 3.11 or newer: name it with make PYTHON=..." >&2; exit 2; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --compile --constraint constraints.txt --editable '.[ap,slurm,dev]'
	$(BIN)/python -m compileall -q hlsfuse
	touch $@
