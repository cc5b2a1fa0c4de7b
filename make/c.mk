# The C tests and their relatives; docs/testing.md describes each. TEST_ARGS goes to the test
# program, and CMAKE_ARGS to CMake, as it does when pip builds the package.
.PHONY: test-c test-sanitizers test-asan test-tsan fuzz coverage lint

C_BUILD ?= c
FUZZ_SECONDS ?= 10

# $(call build-c,FOLDER,CMAKE OPTIONS,TARGETS)
define build-c
$(BIN)/cmake -S . -B build/$(1) --log-level=WARNING -DSTREW_BUILD_TESTS=ON $(CMAKE_ARGS) $(2)
$(BIN)/cmake --build build/$(1) --target $(3)
endef

instrumented = -DCMAKE_BUILD_TYPE=None -DCMAKE_C_COMPILER=$(1) -DCMAKE_C_FLAGS="-DSTREW_UNSPECIALIZED $(2)"
SANITIZE := -O1 -gline-tables-only -fno-sanitize-recover=all
# The fuzzer shares this build. It has no magic numbers to find, so comparisons are not traced.
ASAN := $(call instrumented,clang,$(SANITIZE) -fsanitize=address -fsanitize=undefined \
  -fsanitize-coverage=inline-8bit-counters -fsanitize-coverage=pc-table)
TSAN := $(call instrumented,clang,$(SANITIZE) -fsanitize=thread)

test-c: $(VENV)/has-build
	$(call build-c,$(C_BUILD),,strew_tests strew_example)
	$(BIN)/ctest --test-dir build/$(C_BUILD) --output-on-failure --tests-regex '^(binary|example)$$'
	build/$(C_BUILD)/tests/c/strew_tests $(TEST_ARGS)

test-sanitizers: test-asan test-tsan

test-asan: $(VENV)/has-build
	$(call build-c,asan,$(ASAN),strew_tests)
	ASAN_OPTIONS=allocator_may_return_null=1 build/asan/tests/c/strew_tests --percent 15 $(TEST_ARGS)

# One test starts threads after a fork, on purpose.
test-tsan: $(VENV)/has-build
	$(call build-c,tsan,$(TSAN),strew_tests)
	TSAN_OPTIONS=allocator_may_return_null=1:die_after_fork=0:halt_on_error=1:atexit_sleep_ms=0 \
	  build/tsan/tests/c/strew_tests --percent 10 $(TEST_ARGS)

fuzz: $(VENV)/has-build
	$(call build-c,asan,$(ASAN),strew_fuzz)
	mkdir -p build/fuzz/corpus
	build/asan/tests/c/strew_fuzz build/fuzz/corpus -artifact_prefix=build/fuzz/ -verbosity=0 \
	  -max_len=256 -len_control=0 -max_total_time=$(FUZZ_SECONDS) -print_final_stats=1

# A line of the kernels counts once, however many types and instruction sets it is compiled for.
coverage: $(VENV)/has-build $(VENV)/has-coverage
	$(call build-c,coverage,$(call instrumented,gcc,-Og --coverage -fprofile-update=atomic),strew_tests)
	find build/coverage -name '*.gcda' -delete
	build/coverage/tests/c/strew_tests --percent 30 $(TEST_ARGS)
	$(BIN)/gcovr build/coverage --filter 'src/(api|arch|core|cpu|os)/' --merge-lines --fail-under-line 95

# mypy reads the libraries that the adapters import.
lint: $(VENV)/has-build $(VENV)/has-lint $(VENV)/has-torch $(VENV)/has-dask
	git ls-files '*.c' '*.h' '*.inc' '*.cpp' '*.cu' '*.cuh' | xargs $(BIN)/clang-format --dry-run -Werror
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(call build-c,lint,-DSKBUILD=2 -DCMAKE_EXPORT_COMPILE_COMMANDS=ON,python/docstrings.h)
	git ls-files '*.c' | xargs -n 1 -P $$(nproc) $(BIN)/clang-tidy --quiet -p build/lint
