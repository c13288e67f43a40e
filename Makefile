PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(CURDIR)/.llama/bin:$(PATH)

.PHONY: demo test lint install llama-server peers pins peer-pins

demo: install  ## Fix the bug in examples/shop with the local model
	cd examples/shop && $(BIN)/mullover debug "totals are off by a cent" --check "pytest -q" -m local

test: install .venv/agents
	$(BIN)/pytest -q -n auto --dist worksteal $(PYTEST_FLAGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml requirements.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

# The makers' builds of Claude Code and Codex, for the tests. They are kept off PATH.
.venv/agents: | .venv/installed
	$(BIN)/pip install --quiet --no-deps --upgrade --target $@ \
	  claude-agent-sdk==0.2.205 openai-codex-cli-bin==0.169.0

# Test runners that users' checks start, for the tests. Without npm, jest and vitest are left out.
.venv/runners: | .venv/installed
	$(BIN)/python -m venv --without-pip $@/python
	$(BIN)/pip --python $@/python/bin/python install --quiet --no-compile django==5.2.20 tox==4.71.1
	! command -v npm >/dev/null || npm install --prefix $@ --silent --no-save --no-package-lock \
	  --no-audit --no-fund --ignore-scripts jest@30.5.2 vitest@4.1.12 vite@7.3.8

# AMX is left out, since llama.cpp's code for it crashes on some Xeons (its issue 20824).
llama-server: install  ## Compile llama.cpp for this machine; needs a C++ compiler
	CMAKE_ARGS="-DLLAVA_BUILD=OFF -DLLAMA_BUILD_SERVER=ON -DLLAMA_BUILD_TOOLS=ON \
	  -DLLAMA_OPENSSL=OFF -DLLAMA_BUILD_UI=OFF -DLLAMA_USE_PREBUILT_UI=OFF \
	  -DCMAKE_CXX_FLAGS=-U__AMX_INT8__" \
	$(BIN)/pip wheel --no-cache-dir --no-deps --no-binary llama-cpp-python --wheel-dir .llama \
	  llama-cpp-python==0.3.38 -C build-dir=$(CURDIR)/.llama

peers: .venv/peers/installed  ## The packages that the benchmarks compare with, kept apart

.venv/peers/installed: benchmarks/peers/requirements.txt | .venv/installed
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/peers
	$(BIN)/uv pip install --quiet --no-deps --compile-bytecode --python .venv/peers --requirement $<
	touch $@

pins: install  ## Rewrite requirements.txt from pyproject.toml
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
	  --all-extras --group dev pyproject.toml --output-file requirements.txt

peer-pins: install  ## Rewrite benchmarks/peers/requirements.txt
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --python-version 3.11 --no-header --no-annotate \
	  benchmarks/peers/requirements.in --output-file benchmarks/peers/requirements.txt
	echo optillm | $(BIN)/uv pip compile --python-version 3.11 --no-header --no-annotate --no-deps - \
	  >> benchmarks/peers/requirements.txt
