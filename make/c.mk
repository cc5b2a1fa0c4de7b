# The C tests and their relatives; docs/testing.md describes each. TEST_ARGS goes to the test
# program, and CMAKE_ARGS to CMake, as it does when pip builds the package.
.PHONY: test-c test-header test-sanitizers test-asan test-tsan fuzz coverage

C_BUILD ?= c
FUZZ_RUNS ?= 10000
FUZZ_SEED ?= 1

# $(call build-c,FOLDER,CMAKE OPTIONS,TARGETS)
define build-c
$(BIN)/cmake -S . -B build/$(1) --log-level=WARNING -DSTREW_BUILD_TESTS=ON $(CMAKE_ARGS) $(2)
$(BIN)/cmake --build build/$(1) --target $(3)
endef

# Instrumenting kernels that this CPU cannot run would check nothing.
RUNNABLE_ISAS := $(if $(shell grep -s -m 1 -o avx512bw /proc/cpuinfo),3,2)

# $(call instrumented,COMPILER,INSTRUCTION SETS,FLAGS). The build type None keeps assert() on.
instrumented = -DCMAKE_BUILD_TYPE=None -DCMAKE_C_COMPILER=$(1) -DSTREW_BUILT_ISAS=$(2) \
  -DCMAKE_C_FLAGS="-DSTREW_UNSPECIALIZED $(3)"
SANITIZE := -O1 -gline-tables-only -fno-sanitize-recover=all
# The fuzzer shares this build. It has no magic numbers to find, so comparisons are not traced.
ASAN := $(call instrumented,clang,$(RUNNABLE_ISAS),$(SANITIZE) -fsanitize=address \
  -fsanitize=undefined -fsanitize-coverage=inline-8bit-counters -fsanitize-coverage=pc-table)
# The instruction set does not change how threads divide the work.
TSAN := $(call instrumented,clang,1,$(SANITIZE) -fsanitize=thread)
COVERAGE := $(call instrumented,gcc,$(RUNNABLE_ISAS),-Og -fprofile-arcs -ftest-coverage \
  -fprofile-update=atomic)

test-c: $(VENV)/has-build
	$(call build-c,$(C_BUILD),,strew_tests strew_example)
	$(BIN)/ctest --test-dir build/$(C_BUILD) --output-on-failure --exclude-regex '^c$$'
	build/$(C_BUILD)/tests/c/strew_tests $(TEST_ARGS)

HEADER_ALONE := -Wall -Wextra -Wpedantic -Werror -fsyntax-only -include include/strew.h /dev/null
test-header:
	$(CC) -xc -std=c11 $(HEADER_ALONE)
	$(CC) -xc++ -std=c++11 $(HEADER_ALONE)

test-sanitizers: test-asan test-tsan

test-asan: $(VENV)/has-build
	$(call build-c,asan,$(ASAN),strew_tests)
	ASAN_OPTIONS=allocator_may_return_null=1 build/asan/tests/c/strew_tests --percent 15 $(TEST_ARGS)

# One test starts threads after a fork, on purpose.
test-tsan: $(VENV)/has-build
	$(call build-c,tsan,$(TSAN),strew_tests)
	TSAN_OPTIONS=allocator_may_return_null=1:die_after_fork=0:halt_on_error=1:atexit_sleep_ms=0 \
	  build/tsan/tests/c/strew_tests --percent 10 $(TEST_ARGS)

# Each run starts from the same corpus, so a seed and a count repeat it.
fuzz: $(VENV)/has-build
	$(call build-c,asan,$(ASAN),strew_fuzz)
	rm -rf build/fuzz/corpus
	$(BIN)/python tests/c/fuzz/write_corpus.py build/fuzz/corpus $(FUZZ_SEED)
	build/asan/tests/c/strew_fuzz build/fuzz/corpus -artifact_prefix=build/fuzz/ -verbosity=0 \
	  -max_len=512 -len_control=0 -reload=0 -use_cmp=0 -use_memmem=0 \
	  -seed=$(FUZZ_SEED) -runs=$(FUZZ_RUNS) -print_funcs=0 -print_final_stats=1

# A line of the kernels counts once, however many types and instruction sets it is compiled for.
coverage: $(VENV)/has-build $(VENV)/has-coverage
	$(call build-c,coverage,$(COVERAGE),strew_tests)
	find build/coverage -name '*.gcda' -delete
	build/coverage/tests/c/strew_tests --percent 10 $(TEST_ARGS)
	$(BIN)/gcovr build/coverage/src --filter 'src/(api|arch|core|cpu|os)/' --merge-lines \
	  --fail-under-line 95
