# The CUDA back end: see docs/cuda.md. Only these targets pay for compiling it.
export STREW_CUDA ?= OFF

.PHONY: test-cuda-host gpu-check

# Set CUDAARCHS, such as CUDAARCHS=90, to compile for fewer GPUs than a release does.
test-cuda-host: package $(VENV)/has-test
	$(BIN)/cmake -S tests/cuda -B build/cuda --log-level=WARNING -DCMAKE_BUILD_TYPE=Release $(CMAKE_ARGS)
	$(BIN)/cmake --build build/cuda
	$(BIN)/ctest --test-dir build/cuda --output-on-failure --tests-regex 'missing|kernels' --no-tests=error
	build/cuda/simulated/tests $(TEST_ARGS)
	$(BIN)/python -m pytest -q tests/cuda/test_gpu_check.py tests/cuda/test_inspect_kernels.py
	tests/cuda/simulator/simulate build/cuda/simulated $(BIN)/python -m pytest -q -k cupy tests/cuda/python/test_interop.py

# Uses the Python that is there, and installs nothing into it, so it needs no network.
gpu-check:
	$(PYTHON) tests/cuda/gpu_check.py $(GPU_CHECK_ARGS)
