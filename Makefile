PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCES := pyproject.toml CMakeLists.txt $(shell find cpp python -type f ! -name '*.pyc' ! -name '*.so')
INSTALL := $(BIN)/pip install --quiet --no-build-isolation --config-settings=build-dir=build/release

.PHONY: demo test lint sanitize bench clean

demo: $(VENV)/installed
	$(BIN)/gcade demo -o demo

test: $(VENV)/extra-test
	$(BIN)/pytest

lint: $(VENV)/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(filter %.h %.cpp,$(SOURCES))

sanitize: $(VENV)/extra-test
	PATH="$(abspath $(BIN)):$$PATH" .ci/sanitize

bench: $(VENV)/extra-test $(VENV)/extra-bench
	$(BIN)/pytest benchmarks $(BENCH)

clean:
	rm -rf $(VENV) build

$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip scikit-build-core pybind11 cmake ninja
	touch $@

$(VENV)/installed: $(VENV)/created $(SOURCES)
	PATH="$(abspath $(BIN)):$$PATH" $(INSTALL) .
	touch $@

$(VENV)/extra-%: $(VENV)/installed
	PATH="$(abspath $(BIN)):$$PATH" $(INSTALL) '.[$*]'
	touch $@
