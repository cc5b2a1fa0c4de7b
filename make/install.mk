# Installs strew in every supported way. docs/installing.md lists what it needs.
.PHONY: test-install

test-install: $(VENV)/has-build $(VENV)/has-install
	$(BIN)/python -m pytest -q tests/install
