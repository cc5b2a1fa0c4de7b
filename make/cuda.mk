# The CUDA back end: see docs/cuda.md. Only these targets pay for compiling it.
export STREW_CUDA ?= OFF

.PHONY: test-cuda-host gpu-check

# Set CUDAARCHS, such as CUDAARCHS=90, to compile for fewer GPUs than a release does.
test-cuda-host: $(VENV)/has-build
	cmake -S tests/cuda -B build/cuda --log-level=WARNING -DCMAKE_BUILD_TYPE=Release
	cmake --build build/cuda
	ctest --test-dir build/cuda --output-on-failure --tests-regex missing --no-tests=error
	cmake -S tests/cuda -B build/cuda-host --log-level=WARNING -DCMAKE_BUILD_TYPE=None -DSIMULATE=ON
	cmake --build build/cuda-host
	build/cuda-host/strew_cuda_tests $(TEST_ARGS)

# Uses the Python that is there, and installs nothing into it, so it needs no network.
gpu-check:
	$(PYTHON) tests/cuda/gpu_check.py $(STAGES)
