# Each target makes the virtual environment that it needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCES := pyproject.toml setup.py $(shell find affine compiling inference -name '*.py' -o -name '*.h')
SECONDS ?= 60
PIP := $(BIN)/pip install --quiet --disable-pip-version-check
extra = project['optional-dependencies']['$(1)']
install_listed = $(BIN)/python -c "import tomllib; \
    project = tomllib.load(open('pyproject.toml', 'rb'))['project']; print(*$(1), sep='\\n')" \
    | $(PIP) --requirement /dev/stdin

.PHONY: demo test test-pure test-torch lint docs fuzz fuzz-kernels fuzz-pairs fuzz-parsers bench clean

demo: $(VENV)/installed
	$(BIN)/affine-shapes infer examples/models/convnet_packed.mlir \
	    --name arg0_0=batch,arg0_2=h,arg0_3=w
	$(BIN)/affine-shapes infer examples/models/unet.onnx

test: $(VENV)/with-tools
	PYTHONMALLOC=debug $(BIN)/pytest -q -n auto

test-pure:
	AFFINE_PURE=1 $(MAKE) test VENV=$(VENV)-pure

test-torch: $(VENV)/with-torch
	$(BIN)/pytest -q -n auto tests/torch_
	$(BIN)/pytest -q -n auto tests/product/test_manual.py -k 'triton or torch or export'

lint: $(VENV)/with-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p affine -p inference
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/with-tools
	$(PIP) 'mkdocs>=1.6,<2' pymdown-extensions pygments
	$(BIN)/mkdocs build --strict
	@echo "Open build/site/index.html. For search, serve it: $(BIN)/mkdocs serve"

fuzz: $(VENV)/with-tools
	$(BIN)/python tests/properties.py --seconds $(SECONDS)
	cd tests && $(abspath $(BIN))/python -m differential.fuzz --seconds $(SECONDS)
	cd tests && $(abspath $(BIN))/python -m differential.rewriting.fuzz --seconds $(SECONDS)
	cd tests && $(abspath $(BIN))/python -m differential.rewriting.fuzz --seconds $(SECONDS) --restructure
	$(BIN)/python tests/fuzz_nests.py --seconds $(SECONDS)
	cd tests && $(abspath $(BIN))/python -m affine_.export.test_code_by_value 1000 500
	cd tests && $(abspath $(BIN))/python -m inference_.frontends.onnx.test_random_graphs 20 500

fuzz-kernels: $(VENV)/with-torch
	cd tests && $(abspath $(BIN))/python -m torch_.test_against_the_interpreter 0 2000

fuzz-pairs: $(VENV)/with-tools
	cd tests && $(abspath $(BIN))/python -m differential.pairs.trial 0 2000

fuzz-parsers: $(VENV)/with-tools
	$(PIP) atheris
	$(BIN)/python tests/fuzz_parsers.py -max_total_time=$(SECONDS)

bench: $(VENV)/with-torch
	$(PIP) apache-tvm onnx-shape-inference onnxsim onnxslim
	$(BIN)/python benchmarks/run.py $(MODELS) --graphs $(GRAPHS)

clean:
	rm -rf $(VENV) $(VENV)-* build dist *.egg-info

$(VENV)/with-torch: $(VENV)/with-tools
	$(PIP) torch==2.13.0 'triton>=3.8'
	@touch $@

$(VENV)/with-tools: $(VENV)/installed
	$(call install_listed,$(call extra,dev))
	@touch $@

# The libraries install while the core compiles.
$(VENV)/installed: $(SOURCES)
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	@echo "Installing into $(VENV); compiling the core takes a minute or two."
	$(call install_listed,project['dependencies'] + $(call extra,mlir) + $(call extra,onnx)) & \
	    $(PIP) --no-deps . && wait $$!
	@$(BIN)/affine-shapes --version
	@touch $@
