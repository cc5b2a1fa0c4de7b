"""Times whole graph networks, exported from PyTorch Geometric, in ONNX Runtime."""

import io
import statistics
import sys
import warnings

import onnxruntime
import torch
from bench.graph_layers import networks
from bench.graph_networks import FEATURES, read_command_line
from bench.peers import onnx_session
from bench.timing import milliseconds, race, table
from torch import Tensor

import strew
import strew.onnxruntime


def exported(network: torch.nn.Module, inputs: dict[str, Tensor]) -> bytes:
    file = io.BytesIO()
    # The tracing exporter needs no further package, but warns that it is the older one.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            file,
            input_names=list(inputs),
            opset_version=18,
            dynamo=False,
        )
    return file.getvalue()


def measure(
    name: str, network: torch.nn.Module, inputs: dict[str, Tensor], rounds: int
) -> tuple[list[str], float]:
    """A table row, and the ratio of the two times."""
    model, threads = exported(network, inputs), strew.get_num_threads()
    feeds = {key: tensor.numpy() for key, tensor in inputs.items()}
    built_in = onnx_session(model, threads)
    with_strew = onnx_session(model, threads, strew.onnxruntime.register)
    calls = {
        "built-in": lambda: built_in.run(None, feeds)[0],
        "strew": lambda: with_strew.run(None, feeds)[0],
    }
    if calls["strew"]().tobytes() != calls["built-in"]().tobytes():
        sys.exit(f"strew changes the bits of the result: {name}")
    before, after = race(calls, rounds).values()
    row = [name, milliseconds(before), milliseconds(after), f"{before / after:.2f}x"]
    return row, before / after


def main() -> None:
    args, edges = read_command_line(__doc__)
    # The exporter misstates some of GAT's ranks, and the runtime would warn of that in every run.
    onnxruntime.set_default_logger_severity(3)
    inputs = {"x": torch.randn(int(edges.max()) + 1, FEATURES), "edges": edges}

    results = [measure(*named, inputs, args.rounds) for named in networks(FEATURES).items()]
    rows, ratios = zip(*results, strict=True)
    mean = ["Geometric mean", "", "", f"{statistics.geometric_mean(ratios):.2f}x"]
    text = (
        f"One run of a two-layer network on {args.edges.name if args.edges else 'a seeded graph'} "
        f"({len(inputs['x']):,} nodes, {edges.shape[1]:,} edges, {FEATURES} features), with ONNX "
        f"Runtime {onnxruntime.__version__} on {strew.get_num_threads()} threads:\n\n"
        f"{table(['Model', 'Built-in (ms)', 'strew (ms)', 'Speed-up'], [*rows, mean])}"
    )
    (args.output / "onnx_models.md").write_text(text)
    print(text, end="")


if __name__ == "__main__":
    main()
