# The formatters, the linters and the type checker.
.PHONY: lint lint-c lint-python

lint: lint-c lint-python

# The analyzer cannot follow every path through nested loops or kernel templates. At its default
# budget of 225000 nodes for each function, it spends most of the run trying.
TIDY := $(BIN)/clang-tidy --quiet -p build/lint \
  $(addprefix --extra-arg=,-Xclang -analyzer-config -Xclang max-nodes=40000)

# Only these kernels, and the arch/simd.h that they include, differ by instruction set.
WIDE_SOURCES := src/cpu/kernels/conversions.c src/cpu/kernels/halves.c
WIDE_TARGETS := $(if $(filter x86_64,$(shell uname -m)),x86-64-v3 x86-64-v4)

# The build type None keeps the asserts, and leaves out options that only GCC knows.
# clang-tidy reads the binding and the ONNX Runtime library too.
lint-c: $(VENV)/has-build $(VENV)/has-lint
	git ls-files '*.c' '*.h' '*.inc' '*.cpp' '*.cu' '*.cuh' | xargs $(BIN)/clang-format --dry-run -Werror
	$(call build-c,lint,-DCMAKE_BUILD_TYPE=None -DSKBUILD=2 -DSTREW_BUILT_ISAS=1 -DCMAKE_EXPORT_COMPILE_COMMANDS=ON,docstrings)
	git ls-files '*.c' | xargs -n 1 -P $$(nproc) $(TIDY)
	for cpu in $(WIDE_TARGETS); do $(TIDY) --extra-arg=-march=$$cpu $(WIDE_SOURCES) || exit; done

lint-python: $(VENV)/has-lint $(VENV)/has-typing
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
