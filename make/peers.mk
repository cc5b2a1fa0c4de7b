# Comparisons with other libraries, and the Dask adapter's tests.
.PHONY: test-all test-suites test-dask test-peers

test-all: test test-suites test-dask

test-suites: package $(VENV)/has-peers
	$(BIN)/python -m pytest --quiet tests/peers

test-dask: package $(VENV)/has-dask
	$(BIN)/python -m pytest --quiet tests/dask

# Paddle and TVM are large and bring their own run-time libraries, so they live apart.
PADDLE_TVM := build/paddle-tvm

$(PADDLE_TVM)/installed: requirements/paddle-tvm.txt
	$(PYTHON) -m venv $(PADDLE_TVM)
	$(PADDLE_TVM)/bin/pip install --quiet -r $<
	touch $@

test-peers: $(PADDLE_TVM)/installed $(VENV)/has-build
	$(PADDLE_TVM)/bin/pip install --quiet --no-build-isolation --no-deps \
	  --config-settings=build-dir=$(PADDLE_TVM)/package .
	$(PADDLE_TVM)/bin/python -m pytest --quiet tests/peers/test_paddle.py
	$(PADDLE_TVM)/bin/python -m pytest --quiet tests/peers/test_tvm.py
