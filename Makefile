# Each target installs what it needs into .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-browser test-cuda check-gpu bench

demo: .venv/with-base
	$(BIN)/crossbearing demo

# The demo compiles once what every test process needs, while the other core checks the source.
test: .venv/with-test
	$(BIN)/crossbearing demo --output .venv/demo & compiling=$$!; \
	$(BIN)/ruff check . && $(BIN)/ruff format --check . && $(BIN)/mypy; checked=$$?; \
	wait $$compiling && exit $$checked
	$(BIN)/pytest -q -n 2 --dist worksteal

# Uses the Chromium on the PATH. Where there is none, it unpacks Debian's into .venv.
CHROMIUM ?= $(or $(shell command -v chromium),.venv/chromium/chromium)
test-browser: .venv/with-browser $(CHROMIUM)
	CHROMIUM=$(CHROMIUM) $(BIN)/pytest -q tests/browser

.venv/chromium/chromium: | $(BIN)/python
	tests/browser/unpack-chromium $(@D)

# Needs no GPU: compiles to PTX, and runs on Numba's simulator.
test-cuda: .venv/with-test .venv/with-cuda
	$(BIN)/pytest -q tests/cuda/test_compilation.py
	NUMBA_ENABLE_CUDASIM=1 $(BIN)/pytest -q tests/cuda/test_launching.py

# Needs an NVIDIA GPU.
check-gpu: .venv/with-test .venv/with-cuda
	$(BIN)/pytest -q -x tests/cuda/test_launching.py
	$(BIN)/python benchmarks/misses.py cuda
	$(BIN)/python benchmarks/gpu.py

bench: .venv/with-bench
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/paper.py
	$(BIN)/python benchmarks/methods.py
	$(BIN)/python benchmarks/wideband_speed.py
	$(BIN)/python benchmarks/startup.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter-out base,$*),[$*])"
	touch $@
