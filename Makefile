# `make demo` and `make test` need only Python and a C++ compiler. They work in .venv.
PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

CPP_FILES = $(shell find cpp bench examples -name '*.cpp' -o -name '*.hpp' -o -name '*.inl')
STUBGEN = pybind11-stubgen dualfit._core --exit-code -o build/stubs > /dev/null && \
	ruff check --quiet --fix-only build/stubs/dualfit/_core.pyi && \
	ruff format --quiet build/stubs/dualfit/_core.pyi

PACKAGES = $$(echo $(abspath $(VENV))/lib/python*/site-packages)
CONFIGURE = cmake -S . -G Ninja --log-level=WARNING -DCMAKE_PREFIX_PATH="$(PACKAGES)" \
	-DCMAKE_BUILD_TYPE=None -DDUALFIT_TESTS=ON -DDUALFIT_WERROR=ON
CTEST = ctest --output-on-failure --no-tests=error --parallel 2 --test-dir
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS

.PHONY: demo wheel docs test test-cpp sanitize fuzzers fuzz fuzz-text sweep test-all build lint format stubs surface bench

demo: $(VENV)/.ready
	pip install --quiet .
	dualfit demo

# The wheel is built from the sdist, and then given its own copy of OpenMP. Linux only.
DIST ?= dist
wheel: $(VENV)/.wheel
	rm -rf build/dist
	python -m build --outdir build/dist
	auditwheel repair --wheel-dir $(DIST) build/dist/*.whl
	cp build/dist/*.tar.gz $(DIST)

test: build lint docs test-cpp
	DUALFIT_PEER=$(abspath build/test/cpp/tests/dualfit_peer) pytest --numprocesses 2 --dist loadfile

test-cpp: build
	$(CTEST) build/test
	cmake --install build/test --component library --prefix build/installed > /dev/null
	cmake -S examples/embed -B build/embed -G Ninja --log-level=WARNING \
		-DCMAKE_PREFIX_PATH="$(abspath build/installed);$(PACKAGES)/cmeel.prefix"
	cmake --build build/embed
	$(CTEST) build/embed
	@if [ -x build/test/cpp/tests/dualfit_tests ]; then exit 0; \
	elif [ -n "$$DUALFIT_NO_SKIP" ]; then echo "The C++ tests need doctest." >&2; exit 1; \
	else echo "SKIPPED: most C++ tests need doctest (Debian: doctest-dev)."; fi

docs: build
	sphinx-build --quiet --fail-on-warning --fresh-env -c docs -d build/site . site

sanitize: $(VENV)/.test
	$(CONFIGURE) -B build/sanitize -DCMAKE_CXX_FLAGS="-O0 -g1 $(SANITIZERS)"
	cmake --build build/sanitize
	$(CTEST) build/sanitize

# The fuzzers need Clang, with its OpenMP and sanitizer libraries.
FUZZ_SECONDS ?= 600
FUZZ = -max_total_time=$(FUZZ_SECONDS) -timeout=10
fuzzers: $(VENV)/.test
	$(CONFIGURE) -B build/fuzz -DCMAKE_CXX_COMPILER=clang++ -DDUALFIT_FUZZ=ON -DDUALFIT_PYTHON=ON \
		-DPython_EXECUTABLE=$(abspath $(VENV))/bin/python \
		-DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -fsanitize=fuzzer-no-link $(SANITIZERS)"
	cmake --build build/fuzz

# It runs the C++ tests first.
fuzz: fuzzers
	$(CTEST) build/fuzz
	mkdir -p build/fuzz/corpus build/fuzz/states && cp tests/data/models/*.dualfit build/fuzz/corpus
	cd build/fuzz && cpp/tests/dualfit_fuzz corpus $(FUZZ) -malloc_limit_mb=64
	cd build/fuzz && cpp/tests/dualfit_fuzz_monitor states $(FUZZ) -malloc_limit_mb=64

# Python is built with neither libFuzzer nor the sanitizers, so they are loaded first. It leaks by design.
RUNTIME = $$(clang++ -print-file-name=libclang_rt.$(1)-$$(uname -m).$(2))
fuzz-text: fuzzers $(VENV)/.fuzz
	rm -rf build/fuzz/package && mkdir build/fuzz/package && cp -r python/dualfit build/fuzz/package
	cp build/fuzz/_core*.so build/fuzz/package/dualfit
	clang++ -shared -o build/fuzz/libfuzzer.so -Wl,--whole-archive $(call RUNTIME,fuzzer_no_main,a) \
		-Wl,--no-whole-archive
	LD_PRELOAD="$(abspath build/fuzz/libfuzzer.so) $(call RUNTIME,asan,so)" \
		ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0 PYTHONPATH=build/fuzz/package:tests \
		python -m support.fuzz_constraints build/constraints $(FUZZ) -artifact_prefix=build/

# docs/sweep.md describes it. It needs DUALFIT_DATA.
SEEDS ?= 0:1000
JOBS ?= 2
sweep: build
	PYTHONPATH=tests OMP_NUM_THREADS=1 python -m sweep $(SEEDS) --jobs $(JOBS)

# docs/platforms.md lists the system packages that this needs.
test-all: test sanitize
	DUALFIT_PEER=$(abspath build/test/cpp/tests/dualfit_peer) pytest -m slow --numprocesses 2
	$(MAKE) fuzz fuzz-text FUZZ_SECONDS=60

build: $(VENV)/.test
	pip install --quiet --no-build-isolation --no-deps . -C build-dir=build/test \
		-C cmake.define.DUALFIT_WERROR=ON -C cmake.define.DUALFIT_TESTS=ON \
		-C cmake.define.DUALFIT_WIDE_KERNELS=ON -C cmake.define.DUALFIT_BENCH=ON

lint:
	ruff check
	ruff format --check
	mypy
	@clang-format --dry-run --Werror $(CPP_FILES)
	$(STUBGEN)
	diff python/dualfit/_core.pyi build/stubs/dualfit/_core.pyi

format:
	-ruff check --quiet --fix
	ruff format --quiet
	@clang-format -i $(CPP_FILES)

stubs:
	$(STUBGEN)
	cp build/stubs/dualfit/_core.pyi python/dualfit/_core.pyi

surface:
	PYTHONPATH=tests python -m support.surface

# An older OpenBLAS's overrides would slow numpy, and flatter us.
bench: build $(VENV)/.bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE pytest bench; \
		status=$$?; python bench/tables.py build/test/dualfit_machine && exit $$status

$(VENV)/.ready:
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet "pip>=25.1"
	touch $@

$(VENV)/.test $(VENV)/.bench $(VENV)/.fuzz $(VENV)/.wheel: $(VENV)/.%: $(VENV)/.ready pyproject.toml
	$(VENV)/bin/python -m pip install --quiet --group $*
	touch $@
