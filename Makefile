PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench requirements

run: .venv/installed  ## Open the dashboard; pass options as ARGS="--port 8600"
	$(BIN)/urolens $(ARGS)

test: .venv/installed-dev  ## Tests on real tissue need UROLENS_TEST_DATA
	bash .ci/system-packages
	$(BIN)/pytest $(ARGS)

lint: .venv/installed-dev .ci/javascript/node_modules/installed  ## Needs npm
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	bash .ci/javascript/check
	rm -rf build/urolens && mkdir -p build/urolens
	cd build && ln -sfn ../benchmarks . && cd urolens && \
		ln -s ../../urolens/* ../../app.py ../../pages ../../pipeline ../../training .
	cd build && ../$(BIN)/mypy --config-file ../pyproject.toml
	cd build && ../$(BIN)/lint-imports --no-logo ../pyproject.toml

bench: .venv/installed-dev .venv-peers/installed  ## Needs UROLENS_TEST_DATA
	$(BIN)/python -m benchmarks $(ARGS)

requirements: $(BIN)/uv  ## Pin the dashboard's dependencies for every platform
	$(BIN)/uv pip compile pyproject.toml --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.txt
	$(BIN)/uv pip compile pyproject.toml --universal --python-version 3.11 --extra cuda \
		--constraints requirements.txt --no-header --no-annotate --quiet \
		| grep -E '^(nvidia|cuda)-' > requirements-cuda.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

INSTALL := $(BIN)/uv pip install --compile-bytecode
COMPILE := $(BIN)/python -m compileall -q pages pipeline training urolens

.venv/installed: pyproject.toml requirements.txt | $(BIN)/uv
	$(INSTALL) --python .venv --constraints requirements.txt --editable .
	$(COMPILE)
	touch $@

# PyTorch comes by pip, whose own settings may offer a CPU build in place of 3 GB of CUDA libraries.
.venv/installed-dev: pyproject.toml requirements.txt | $(BIN)/uv
	$(BIN)/pip install --quiet torch==2.13.0
	$(INSTALL) --python .venv --constraints requirements.txt --editable ".[train,convert,cluster,dev]"
	$(COMPILE)
	touch $@ .venv/installed

.ci/javascript/node_modules/installed: .ci/javascript/package-lock.json
	cd .ci/javascript && npm ci --silent
	touch $@

.venv-peers/installed: benchmarks/peers/requirements.txt benchmarks/peers/without-dependencies.txt | $(BIN)/uv
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement benchmarks/peers/requirements.txt
	.venv-peers/bin/pip install --quiet --no-deps --requirement benchmarks/peers/without-dependencies.txt
	touch $@
