# The stages of CI, and what each waits for. .ci/stage runs each recipe as one bash script.
SHELL := .ci/stage
.SHELLFLAGS = $@
.ONESHELL:
.SILENT:

# The longest come first, so that no core is left idle at the end.
STAGES := debian venv headers downloads gcc clang asan package tsan coverage \
  cuda install torch lint-c lint-python peers python dask onnxruntime bench
.PHONY: all $(STAGES)
all: $(STAGES)

# ---- Installing. Only these stages change the system or .venv. ----

debian:
	apt-get update -qq
	apt-get install -qq --no-install-recommends ccache clang g++ gcc-aarch64-linux-gnu git \
	  libc6-dev-arm64-cross libclang-rt-dev llvm musl-tools pkg-config qemu-user >/dev/null

venv:
	make .venv/has-build

headers:
	make onnxruntime-headers

downloads: venv
	make $(addprefix .venv/has-,torch peers test dask onnxruntime install bench coverage lint typing)

# This waits for the gcc stage, whose objects ccache then gives to every later build by GCC.
package: downloads gcc
	make onnxruntime-package

# ---- C ----

gcc: debian venv
	make test-header test-c

clang: debian venv
	make test-header test-c C_BUILD=clang CC=clang TEST_ARGS="--percent 25"

asan: debian venv
	make test-asan fuzz

tsan: debian venv
	make test-tsan

coverage: debian downloads
	make coverage

lint-c: debian downloads
	make lint-c

# ---- Python, and whatever else needs the package ----

lint-python: downloads
	make lint-python

WITH_PACKAGE := make --assume-old=package --assume-old=onnxruntime-package

python torch dask onnxruntime install: package
	$(WITH_PACKAGE) test-$@

onnxruntime: headers

peers: package
	$(WITH_PACKAGE) test-suites

bench: package
	$(WITH_PACKAGE) test-bench

# nvcc must be on the PATH. One architecture is compiled in full, and its kernels are inspected.
cuda: package
	nvcc --version
	CUDAARCHS=90-real $(WITH_PACKAGE) test-cuda-host TEST_ARGS="--percent 50"
