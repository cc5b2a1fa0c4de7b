# Installs strew in every supported way. Needs git, g++, pkg-config, aarch64-linux-gnu-gcc and
# qemu-aarch64.
.PHONY: test-install

test-install: $(VENV)/has-build $(VENV)/has-install
	$(BIN)/python -m pytest -q tests/install
