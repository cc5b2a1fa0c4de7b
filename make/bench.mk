# Benchmarks. Run them with nothing else running; tables and the chart go to build/bench.
.PHONY: bench bench-cpu test-bench

bench-cpu: package $(VENV)/has-bench
	$(BIN)/python -m bench.cpu --output build/bench
	$(BIN)/python -m bench.shapes --output build/bench
	$(BIN)/python -m bench.groups --output build/bench
	$(BIN)/python -m bench.options --output build/bench

bench: bench-cpu onnxruntime-package $(VENV)/has-dask
	$(BIN)/python -m bench.graph_networks $(if $(EDGES),--edges $(EDGES)) --output build/bench
	$(BIN)/python -m bench.fused_layers $(if $(EDGES),--edges $(EDGES)) --output build/bench
	$(BIN)/python -m bench.torch_scatter $(if $(EDGES),--edges $(EDGES)) --output build/bench
	$(BIN)/python -m bench.drop_in --output build/bench
	$(BIN)/python -m bench.onnx_runtime --output build/bench
	$(BIN)/python -m bench.onnx_models $(if $(EDGES),--edges $(EDGES)) --output build/bench
	$(BIN)/python -m bench.dask_threads --output build/bench
	$(BIN)/python -m bench.dask_cluster --output build/bench

# Nothing is timed here, so Numba need not optimise.
test-bench: onnxruntime-package $(VENV)/has-bench $(VENV)/has-dask $(VENV)/has-test
	NUMBA_OPT=0 $(BIN)/python -m pytest -q tests/bench
