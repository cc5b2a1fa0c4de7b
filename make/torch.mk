.PHONY: test-torch
test-all: test-torch

# test_cuda.py needs a GPU, and belongs to gpu-check.
test-torch: package $(VENV)/has-torch
	$(BIN)/python -m pytest --quiet tests/torch --ignore tests/torch/test_cuda.py
