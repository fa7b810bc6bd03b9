# `make demo` and `make test` need only a C++20 compiler and Python 3.11: the rest goes into .venv.
# CUDA is built where there is nvcc or an NVIDIA driver, and HIP where there is hipcc. To choose:
#   make test CMAKE_ARGS="-DSHOAL_CUDA=OFF -DSHOAL_HIP=OFF"

PYTHON ?= python3
JOBS ?= $(shell nproc)
CLANG_FORMAT ?= clang-format-22
CLANG_TIDY ?= clang-tidy-22

BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
# pip would call the compiler by another name than CMake does, and ccache could share nothing.
ifeq ($(origin CXX),default)
export CXX := c++
endif
# Lets ccache keep what is compiled with a precompiled header.
export CCACHE_SLOPPINESS := pch_defines,time_macros
export PIP_DISABLE_PIP_VERSION_CHECK := 1
export SHOAL_TEST_DATA ?= $(abspath ../shared/data)

# The package and the C++ tests share build/main, so that each kernel is compiled once.
INSTALL := PIP_VERBOSE=1 $(BIN)/pip install --no-deps --no-build-isolation -Cbuild-dir=build/main -e .
INSTALL_NVCC_IF_NEEDED := $(BIN)/python cmake/nvcc_wheels.py
CONFIGURE_SANITIZED := $(BIN)/cmake -S . -G Ninja -DSHOAL_TESTS=ON -DSHOAL_SANITIZE=ON \
	-DSHOAL_CUDA=OFF -DSHOAL_HIP=OFF
CTEST := $(BIN)/ctest --output-on-failure --no-tests=error --parallel $(JOBS) --test-dir
RELEASE_TOOLS := build/release/tools
ENDURANCE := tests/python/test_endurance.py
CXX_FILES = $(shell find $(wildcard benchmarks bindings examples include src tests) \
	-name '*.[ch]pp' -o -name '*.[ch]')

.PHONY: demo install release test test-cpp test-sanitized test-python build-tests \
	build-sanitized lint format clean
.NOTPARALLEL:

demo: install
	$(BIN)/shoal demo

install: .venv/has-plot
	$(INSTALL_NVCC_IF_NEEDED)
	$(INSTALL)

# Needs micromamba. To build for fewer GPUs: make release CUDAARCHS=90-real
release: $(RELEASE_TOOLS)/has-release
	cmake/release.sh "$(CURDIR)/$(RELEASE_TOOLS)"

test: test-cpp test-sanitized test-python

# The tests keep every core busy, so an idle thread of OpenBLAS or OpenMP must sleep and not spin.
test-%: export OPENBLAS_THREAD_TIMEOUT = 4
test-%: export OMP_WAIT_POLICY = passive

build-tests: .venv/has-test
	$(INSTALL_NVCC_IF_NEEDED)
	$(INSTALL) -Ccmake.define.SHOAL_TESTS=ON

test-cpp: build-tests
	$(CTEST) build/main

# The GPU's kernels on emulated lanes, under ASan and UBSan.
build-sanitized: .venv/has-test
	$(CONFIGURE_SANITIZED) -B build/sanitized $(SANITIZED_CMAKE_ARGS)
	$(BIN)/cmake --build build/sanitized

test-sanitized: build-sanitized
	$(CTEST) build/sanitized

# The endurance tests fill a GPU's memory, so they run alone.
test-python: build-tests
	$(BIN)/pytest --numprocesses $(JOBS) --maxprocesses 8 --dist worksteal --ignore $(ENDURANCE)
	$(BIN)/pytest $(ENDURANCE)

lint: .venv/has-lint
	$(CLANG_FORMAT) --dry-run --Werror $(CXX_FILES)
	$(BIN)/python .ci/layers.py
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(CONFIGURE_SANITIZED) -B build/lint -DSHOAL_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/$(BIN)/python" \
		-DSHOAL_BENCHMARKS=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
	$(BIN)/python .ci/tidy.py --clang-tidy $(CLANG_TIDY) --jobs $(JOBS) build/lint

format: .venv/has-lint
	$(CLANG_FORMAT) -i $(CXX_FILES)
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .

clean:
	rm -rf build dist .venv

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "shoal needs Python 3.11 or newer: name one with PYTHON=")'
	$(PYTHON) -m venv .venv

# What pyproject.toml asks for to build, to run and for one extra, without building shoal itself.
LIST_REQUIREMENTS := import sys, tomllib; file = tomllib.load(sys.stdin.buffer); \
	print(*file["build-system"]["requires"], *file["project"]["dependencies"], \
	*file["project"]["optional-dependencies"][sys.argv[1]], sep="\n")

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -c '$(LIST_REQUIREMENTS)' $* < $< > $@.txt
	$(BIN)/pip install 'pip>=23.1' cmake ninja -r $@.txt
	touch $@

# The oldest glibc and Python that the wheel serves, and the oldest nvcc that knows sm_120.
$(RELEASE_TOOLS)/bin/pip:
	micromamba create --yes --prefix "$(CURDIR)/$(RELEASE_TOOLS)" --override-channels --channel conda-forge \
		sysroot_linux-64=2.28 python=3.12 cuda-nvcc=12.8 gxx_linux-64=13 pip patchelf

$(RELEASE_TOOLS)/has-release: pyproject.toml | $(RELEASE_TOOLS)/bin/pip
	$(@D)/bin/python -c '$(LIST_REQUIREMENTS)' release < $< > $@.txt
	$(@D)/bin/pip install cmake ninja -r $@.txt
	touch $@
