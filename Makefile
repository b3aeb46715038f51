PYTHON ?= python3
BIN := .venv/bin
# For `make run`: extras to install, such as languages,shared.
EXTRAS ?=
SERVING := .venv/serving$(EXTRAS)
TORCH_CPU_WHEELS ?= https://download.pytorch.org/whl/cpu/torch/
PIP_INSTALL := $(BIN)/python -m pip install -c constraints.txt
# Installing for `make run` compiles no Python: what is used is compiled once, when it is first imported.
unexport PYTHONDONTWRITEBYTECODE
NATIVE := $(shell find csrc tests -name '*.h' -o -name '*.cpp' -o -name '*.cu' -o -name '*.cuh')

.PHONY: run test test-builds test-slow lint format bench bench-wer gpu-check gpu-wheels image-check

run: $(SERVING)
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

# Installs nothing: $(PYTHON) must have torch, numpy, ninja, pytest and transformers.
gpu-check:
	PYTHONPATH=ops:service$${PYTHONPATH:+:$$PYTHONPATH} $(PYTHON) -m benchmarks.gpu_check $(ARGS)

# What gpu-check needs for the service's steps, to be taken along to a machine with no network.
GPU_PYTHON ?= 3.12
GPU_MACHINE ?= x86_64
gpu-wheels:
	rm -rf .gpu-wheels
	$(PYTHON) -m pip download --no-deps --only-binary :all: -c constraints.txt -r benchmarks/gpu-wheels.txt -d .gpu-wheels \
		--python-version $(GPU_PYTHON) --platform manylinux_2_28_$(GPU_MACHINE) --platform manylinux2014_$(GPU_MACHINE)

# Needs root and no container engine. TARGETS=cpu checks one image; ARGS go to `buildah build`.
image-check: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" docker/check.sh $(ARGS)

# With no GPU, torch's CPU build saves gigabytes. If it cannot be had, the next step takes PyPI's.
# The kernels compile while the other packages install. If that fails, the server tries again and says why.
# Five lexicons have no wheels. Those that pip makes of them need neither a build environment each nor compression.
$(SERVING): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	nvidia-smi -L >/dev/null 2>&1 || $(PIP_INSTALL) --no-compile --no-index --no-deps --retries 1 --timeout 10 \
		--find-links $(TORCH_CPU_WHEELS) torch || true
	$(PIP_INSTALL) --no-compile torch ninja numpy hatchling editables 'setuptools>=77'
	printf '[bdist_wheel]\ncompression = stored\n' >.venv/wheels.cfg
	PYTHONPATH=ops $(BIN)/python -c 'from alignd_ops import jit; jit.load()' >/dev/null 2>&1 & \
		DIST_EXTRA_CONFIG="$$PWD/.venv/wheels.cfg" $(PIP_INSTALL) --no-compile --no-build-isolation -e .; \
		status=$$?; wait; exit $$status
	$(if $(EXTRAS),$(PIP_INSTALL) --no-compile -e '.[$(EXTRAS)]')
	$(BIN)/python -m compileall -q ops service
	touch $@

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP_INSTALL) -e '.[dev]'
	$(BIN)/python -m compileall -q ops service
	touch $@ .venv/serving

.venv-bench/installed: benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install -r $<
	touch $@
