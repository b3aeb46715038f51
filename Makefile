PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(shell find csrc tests -name '*.h' -o -name '*.cpp' -o -name '*.cu' -o -name '*.cuh')

.PHONY: run test test-builds test-slow lint format bench bench-wer gpu-check image-check

run: .venv/installed
	$(BIN)/alignd serve $(ARGS)

# Test files run side by side, so threads that wait must not spin.
test: .venv/installed
	OMP_WAIT_POLICY=passive $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

test-builds: .venv/installed
	OMP_WAIT_POLICY=passive $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile -m 'builds and not slow' $(ARGS)

test-slow: .venv/installed .venv-bench/installed
	$(BIN)/pytest -m slow $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(NATIVE)
	$(BIN)/lint-imports

format: .venv/installed
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/clang-format -i $(NATIVE)

bench: .venv-bench/installed
	PYTHONPATH=ops .venv-bench/bin/python -m benchmarks $(ARGS)

bench-wer: .venv/installed
	$(BIN)/python -m benchmarks.scoring $(ARGS)

# Installs nothing: $(PYTHON) must have torch, numpy, ninja and pytest.
gpu-check:
	PYTHONPATH=ops:service$${PYTHONPATH:+:$$PYTHONPATH} $(PYTHON) -m benchmarks.gpu_check $(ARGS)

# Needs root and no container engine. TARGETS=cpu checks one image; ARGS go to `buildah build`.
image-check: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" docker/check.sh $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -c constraints.txt -e '.[dev]'
	$(BIN)/python -m compileall -q ops service
	touch $@

.venv-bench/installed: benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install -r $<
	touch $@
