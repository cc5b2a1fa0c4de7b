"""Times graph layers with and without the PyTorch drop-in, and `propagate` beside PyTorch."""

import argparse
import statistics
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from bench.graph_layers import layers
from bench.timing import milliseconds, race, table
from torch import Tensor

import strew
import strew.torch

PUBMED_NODES, PUBMED_EDGES, FEATURES = 19_717, 88_648, 64
ARXIV_NODES, ARXIV_EDGES, WIDTH = 169_343, 1_166_243, 128
COLUMNS = ("PyTorch, ms", "strew, ms", "Speed-up")


@dataclass
class Comparison:
    name: str
    pytorch: Callable[[], Any]
    strew: Callable[[], Any]
    drop_in: bool = False


def seeded_graph(nodes: int, edges: int) -> Tensor:
    """Degrees fall off as a power law, as a citation graph's do."""
    random = np.random.default_rng(0)
    popularity = random.permutation(np.arange(1, nodes + 1) ** -0.7)
    return torch.from_numpy(random.choice(nodes, (2, edges), p=popularity / popularity.sum()))


def load_graph(path: Path) -> Tensor:
    try:
        edges = np.asarray(np.load(path))
    except (OSError, ValueError, EOFError) as error:
        raise SystemExit(f"cannot read {path}: {error}") from None
    is_graph = edges.dtype.kind in "iu" and edges.ndim == 2 and len(edges) == 2 and edges.size
    if not is_graph or edges.min() < 0:
        raise SystemExit(f"{path} must hold non-negative integers of shape (2, edges)")
    return torch.from_numpy(np.ascontiguousarray(edges, dtype=np.int64))


def read_command_line(description: str | None) -> tuple[argparse.Namespace, Tensor]:
    """The arguments of a benchmark on one graph, and its edges. It also seeds PyTorch."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--edges", type=Path, help="a .npy file of shape (2, edges)")
    parser.add_argument("--output", type=Path, required=True, help="the folder for the table")
    parser.add_argument("--rounds", type=int, default=9, help="turns that each side takes")
    args = parser.parse_args()
    edges = load_graph(args.edges) if args.edges else seeded_graph(PUBMED_NODES, PUBMED_EDGES)
    args.output.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    return args, edges


def layer_steps(edges: Tensor) -> Iterator[Comparison]:
    x = torch.randn(int(edges.max()) + 1, FEATURES, requires_grad=True)
    grad = torch.randn_like(x)
    for name, layer in layers(FEATURES).items():

        def step(layer: torch.nn.Module = layer) -> tuple[Tensor, ...]:
            out = layer(x, edges)
            return out.detach(), *torch.autograd.grad(out, (x, *layer.parameters()), grad)

        yield Comparison(name, step, step, drop_in=True)


def propagations() -> Iterator[Comparison]:
    sources, destinations = seeded_graph(ARXIV_NODES, ARXIV_EDGES)
    x, weights = torch.randn(ARXIV_NODES, WIDTH), torch.rand(ARXIV_EDGES)

    def unfused() -> Tensor:
        messages = x.index_select(0, sources) * weights[:, None]
        return torch.zeros_like(x).index_add_(0, destinations, messages)

    for name, function in [("strew", strew.propagate), ("strew.torch", strew.torch.propagate)]:
        yield Comparison(
            f"`{name}.propagate`, beside gather, multiply and `index_add_`",
            unfused,
            lambda function=function: function(x, sources, destinations, weights=weights),
        )

    # Both sides may prepare, so both get the edges sorted, with repeated ones merged.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse")
        positions, shape = torch.stack([destinations, sources]), (ARXIV_NODES, ARXIV_NODES)
        matrix = torch.sparse_coo_tensor(positions, weights, shape).coalesce().to_sparse_csr()
    plan = strew.Plan.from_offsets(matrix.crow_indices())
    columns, values = matrix.col_indices(), matrix.values()
    yield Comparison(
        "`strew.propagate` with a `Plan`, beside CSR `sparse.mm`",
        lambda: torch.sparse.mm(matrix, x),
        lambda: strew.propagate(x, columns, plan, weights=values),
    )


def measure(comparison: Comparison, rounds: int) -> tuple[list[str], float]:
    """A table row, and the ratio of the two times."""

    calls = {"pytorch": comparison.pytorch, "strew": comparison.strew}

    def switch(name: str) -> None:
        (strew.torch.enable if name == "strew" and comparison.drop_in else strew.torch.disable)()

    results = {}
    for name, call in calls.items():
        switch(name)
        results[name] = call()
    # PyTorch orders its float sums differently, so bits cannot be compared.
    torch.testing.assert_close(results["strew"], results["pytorch"], rtol=1e-3, atol=1e-3)
    before, after = race(calls, rounds, prepare=switch).values()
    strew.torch.disable()
    row = [comparison.name, milliseconds(before), milliseconds(after), f"{before / after:.2f}x"]
    print("{}: PyTorch {} ms, strew {} ms, {}".format(*row), flush=True)
    return row, before / after


def main() -> None:
    args, edges = read_command_line(__doc__)
    strew.set_num_threads(torch.get_num_threads())

    rows, ratios = zip(*(measure(step, args.rounds) for step in layer_steps(edges)), strict=True)
    mean = ["Geometric mean", "", "", f"{statistics.geometric_mean(ratios):.2f}x"]
    sums = [measure(comparison, args.rounds)[0] for comparison in propagations()]
    graph = args.edges.name if args.edges else "a seeded graph"
    page = args.output / "graph_networks.md"
    page.write_text(
        f"One forward and backward step on {graph} ({int(edges.max()) + 1:,} nodes, "
        f"{edges.shape[1]:,} edges, {FEATURES} features), with PyTorch {torch.__version__} on "
        f"{torch.get_num_threads()} threads:\n\n"
        f"{table(['Layer', *COLUMNS], [*rows, mean])}\n"
        f"A weighted sum over a seeded graph ({ARXIV_NODES:,} nodes, {ARXIV_EDGES:,} edges, "
        f"width {WIDTH}):\n\n"
        f"{table(['Call', *COLUMNS], sums)}"
    )
    print(f"wrote {page}")


if __name__ == "__main__":
    main()
