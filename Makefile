# Every target sets up what it needs, in .venv.
PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
export PATH := $(BIN):$(PATH)

NATIVE := $(shell find native pyapi/binding tools/generate -type f -not -name '*.pyc') CMakeLists.txt
JAVA := $(shell find jvm_bridge/java/src/main jvm_bridge/jni -type f) jvm_bridge/CMakeLists.txt
PACKAGE := $(shell find pyapi/ndbridge infer/ndbridge jvm_bridge/ndbridge -type d -not -name __pycache__ -not -name table)
CXX_FILES := $(shell find native pyapi jvm_bridge/jni tests benchmarks examples -name '*.h' -o -name '*.c' -o -name '*.cpp' -o -name '*.cu' -o -name '*.cuh')
JAVA_FILES := $(shell find jvm_bridge tests examples benchmarks -name target -prune -o -name '*.java' -print)
JAVA_STYLE := --style='{BasedOnStyle: Google, BreakStringLiterals: false}'
# test-spark checks the example that needs Spark's jars.
JAVAC_LINT := javac --release 17 -Xlint:all -Xdoclint:all,-missing -Werror -d build/java-lint \
	$$(find jvm_bridge/java/src/main/java build/editable/jvm_bridge/generated examples \
		-name '*.java' -not -path 'examples/spark/*')

.PHONY: demo test test-sanitizers test-spark test-install fuzz install lint format bench bench-java clean
.PHONY: cuda test-gpu sanitize-gpu bench-gpu test-gpu-on-host gpu-package

demo: install
	$(BIN)/ndbridge classify examples/cat.png --model microsoft/resnet-50

test: install $(VENV)/test.stamp
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

test-sanitizers: install $(VENV)/test.stamp
	tests/robustness/sanitizers/run $(ARGS)

test-spark: install $(VENV)/test.stamp $(VENV)/test-spark.stamp
	$(BIN)/python -m pytest tests/infer/spark $(ARGS)

test-install: install $(VENV)/test.stamp $(VENV)/test-install.stamp
	$(BIN)/python -m pytest tests/packaging/installation $(ARGS)

fuzz: install $(VENV)/test.stamp $(VENV)/fuzz.stamp
	PYTHONPATH=tests $(BIN)/python tests/robustness/fuzz/run.py $(ARGS)

install: $(VENV)/install.stamp

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip

$(VENV)/%.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --group $*
	@touch $@

$(VENV)/install.stamp: $(VENV)/build.stamp $(NATIVE) $(JAVA) $(PACKAGE)
	@echo "Building ndbridge; the first build takes about six minutes on two cores."
	@touch $@.new
	$(BIN)/pip install --quiet --no-build-isolation --config-settings build-dir=build/editable --editable .
	@cp build/editable/pyapi/binding/stubs/* pyapi/ndbridge/_core/table
	@mv $@.new $@

lint: install $(VENV)/lint.stamp $(VENV)/test.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	@$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)
	@$(BIN)/clang-format $(JAVA_STYLE) --dry-run --Werror $(JAVA_FILES)
	$(if $(shell command -v javac),$(JAVAC_LINT),@echo "There is no JDK, so javac checks nothing.")
	$(BIN)/python tools/check_native.py
	@# CI does not run these two, but they must keep up with the source.
	$(CXX) -std=c++20 -fsyntax-only -Inative -Inative/include tests/robustness/fuzz/*.cpp
	$(BIN)/python -m pytest -qq --collect-only tests/packaging/installation

format: $(VENV)/lint.stamp
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(CXX_FILES)
	@$(BIN)/clang-format $(JAVA_STYLE) -i $(JAVA_FILES)

bench:
	benchmarks/run $(ARGS)

bench-java: install $(VENV)/test.stamp
	PYTHONPATH=benchmarks $(BIN)/python benchmarks/java/run.py $(ARGS)

# The GPU targets use .venv. With GPU_PYTHON they use that environment, and need no network.
ifdef GPU_PYTHON
test-gpu sanitize-gpu bench-gpu: export PYTHONPATH := $(CURDIR)/build/gpu$(PYTHONPATH:%=:%)
GPU_TESTING := gpu-package
gpu-package:
	$(GPU_PYTHON) -m pip install --quiet --no-index --no-deps --no-build-isolation --upgrade \
		--config-settings build-dir=build/gpu-build --target build/gpu .
	$(BUILD_CUDA)
else
GPU_PYTHON := $(BIN)/python
GPU_TESTING := cuda $(VENV)/test.stamp
cuda: install $(if $(NVCC),,$(VENV)/cuda.stamp)
endif
BUILD_CUDA = $(MAKE) --silent -j$(shell nproc) -C native/cuda/library \
	PYTHON=$(abspath $(shell command -v $(GPU_PYTHON)))
# Other plugins in a shared environment may warn, and here a warning is an error.
GPU_PYTEST = env NDBRIDGE_TEST_DEVICE=cuda PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
GPU_TESTS = -m pytest -p xdist --numprocesses auto --maxprocesses 8 -rfEs -m 'gpu or every_device' \
	tests/gpu $(shell grep -rl 'mark.every_device' tests --include='test_*.py' | sort) $(ARGS)
SKIP_WITHOUT_GPU = $(GPU_PYTHON) -c 'import sys; sys.path += ["tests"]; import support; \
	sys.exit((why := support.gpu_obstacle()) and f"Skipped: {why}")' || exit 0
SANITIZE = $(GPU_PYTEST) compute-sanitizer --error-exitcode 1
SANITIZE_ALL = $(SANITIZE) --tool memcheck $(GPU_PYTHON) -m pytest -q tests/gpu/test_kernels.py \
		tests/gpu/test_programs.py && \
	$(SANITIZE) --tool racecheck --kernel-name kns=ndb $(GPU_PYTHON) -m pytest -q \
		tests/gpu/test_kernels.py -k 'softmax or suppression or chain or special'

cuda:
	+$(BUILD_CUDA)

test-gpu: $(GPU_TESTING)
	@$(SKIP_WITHOUT_GPU); $(GPU_PYTEST) $(GPU_PYTHON) $(GPU_TESTS) && $(SANITIZE_ALL)

sanitize-gpu: $(GPU_TESTING)
	@$(SKIP_WITHOUT_GPU); $(SANITIZE_ALL)

bench-gpu: $(GPU_TESTING)
	$(GPU_PYTHON) benchmarks/gpu.py

test-gpu-on-host: install $(VENV)/test.stamp
	$(MAKE) --silent -j$(shell nproc) -C tests/gpu/double
	$(GPU_PYTEST) NDBRIDGE_CUDA_LIBRARY=$(CURDIR)/build/cuda-double/libdouble.so $(BIN)/python $(GPU_TESTS)

clean:
	rm -rf $(VENV) .venv-bench build dist
