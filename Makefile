# `make demo` and `make test` need only Python and a C++ compiler. They work in .venv.
PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

CPP_FILES = $(shell find cpp bench examples -name '*.cpp' -o -name '*.hpp' -o -name '*.inl')
STUBGEN = pybind11-stubgen dualfit._core --exit-code -o build/stubs > /dev/null && \
	ruff check --quiet --fix-only build/stubs/dualfit/_core.pyi && \
	ruff format --quiet build/stubs/dualfit/_core.pyi

.PHONY: demo test test-all build lint format stubs bench

demo: $(VENV)/.ready
	pip install --quiet .
	dualfit demo

test: build lint
	@if [ -x build/test/cpp/tests/dualfit_tests ]; then ctest --test-dir build/test --output-on-failure; \
	elif [ -n "$$DUALFIT_NO_SKIP" ]; then echo "The C++ tests need doctest." >&2; exit 1; \
	else echo "SKIPPED: the C++ tests need doctest (Debian: doctest-dev)."; fi
	pytest

test-all: test
	pytest -m slow

build: $(VENV)/.test
	pip install --quiet --no-build-isolation --no-deps . -C build-dir=build/test \
		-C cmake.define.DUALFIT_WERROR=ON -C cmake.define.DUALFIT_TESTS=ON \
		-C cmake.define.DUALFIT_WIDE_KERNELS=ON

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

# An older OpenBLAS's overrides would slow numpy, and flatter us.
bench: build $(VENV)/.bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE pytest bench

$(VENV)/.ready:
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet "pip>=25.1"
	touch $@

$(VENV)/.test $(VENV)/.bench: $(VENV)/.%: $(VENV)/.ready pyproject.toml
	$(VENV)/bin/python -m pip install --quiet --group $*
	touch $@
