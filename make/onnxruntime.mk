# The ONNX Runtime library. One test reads the runtime's header, which micromamba fetches.
ONNXRUNTIME_HEADERS := $(CURDIR)/build/onnxruntime-headers
# .venv has the newest runtime. Putting this folder on PYTHONPATH selects the older one.
ONNXRUNTIME_OLD := $(CURDIR)/build/onnxruntime-1.26

.PHONY: onnxruntime-headers onnxruntime-package test-onnxruntime

onnxruntime-headers: $(ONNXRUNTIME_HEADERS)/include
$(ONNXRUNTIME_HEADERS)/include:
	micromamba create --yes --quiet --no-deps --prefix $(ONNXRUNTIME_HEADERS) \
	  --override-channels --channel conda-forge 'onnxruntime-cpp=*=*cpu'

# CI's constraints name the newer one.
$(ONNXRUNTIME_OLD): | $(VENV)/pyvenv.cfg
	PIP_CONSTRAINT= $(BIN)/pip install --quiet --no-deps --target $@ 'onnxruntime==1.26.*'

onnxruntime-package: package $(VENV)/has-onnxruntime $(ONNXRUNTIME_OLD)

test-onnxruntime: onnxruntime-package onnxruntime-headers
	$(BIN)/python -m pytest -q tests/onnxruntime
	PYTHONPATH=$(ONNXRUNTIME_OLD) $(BIN)/python -m pytest -q tests/onnxruntime \
	  --ignore tests/onnxruntime/test_abi.py
