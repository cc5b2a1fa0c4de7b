# Needs a C compiler, make and Python 3.10 or later. Everything else goes into .venv and build.
PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
export PATH := $(BIN):$(PATH)
export CMAKE_GENERATOR := Ninja

.DEFAULT_GOAL := package
.PHONY: package test clean

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

# Depend on $(VENV)/has-NAME to install requirements/NAME.txt.
.PRECIOUS: $(VENV)/has-%
$(VENV)/has-%: requirements/%.txt $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet -r $<
	touch $@

package: $(VENV)/has-build
	$(BIN)/pip install --quiet --no-build-isolation --no-deps --config-settings=build-dir=build/package .

test: test-c test-python

clean:
	rm -rf build $(VENV)

include $(wildcard make/*.mk)
