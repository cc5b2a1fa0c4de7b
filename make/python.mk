# The Python package's tests, and the demo. PYTEST_ARGS goes to pytest.
.PHONY: test-python demo

test-python: package $(VENV)/has-test
	$(BIN)/python -m pytest -q tests/python $(PYTEST_ARGS)

# Through the environment, so that any file name survives the shell.
demo: export EDGES := $(EDGES)
demo: package
	@$(BIN)/python examples/demo.py $${EDGES:+"$$EDGES"}
