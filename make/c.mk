# The C tests and their relatives. TEST_ARGS goes to the test program: see docs/testing.md.
.PHONY: test-c

test-c: $(VENV)/has-build
	cmake -S . -B build/c --log-level=WARNING -DSTREW_BUILD_TESTS=ON
	cmake --build build/c
	build/c/tests/c/strew_tests $(TEST_ARGS)
