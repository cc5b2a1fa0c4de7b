# Benchmarks. Run them with nothing else running; tables and the chart go to build/bench.
.PHONY: bench bench-cpu

bench-cpu: package $(VENV)/has-bench
	$(BIN)/python -m bench.cpu --output build/bench
	$(BIN)/python -m bench.options --output build/bench

bench: bench-cpu onnxruntime-package $(VENV)/has-dask
	$(BIN)/python -m bench.graph_networks $(if $(EDGES),--edges $(EDGES)) --output build/bench
	$(BIN)/python -m bench.onnx_runtime --output build/bench
	$(BIN)/python -m bench.dask_cluster --output build/bench
