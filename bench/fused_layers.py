"""Times a step of unchanged layers under backend="strew", beside the best that PyTorch offers."""

import argparse
import copy
import statistics
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from bench.graph_layers import EdgeFilter, fusable_layers
from bench.graph_networks import FEATURES, PUBMED_EDGES, PUBMED_NODES, load_graph, seeded_graph
from bench.timing import machine, milliseconds, race, speedup, table
from bench.workloads import even, shrunk, zipf
from examples.train_attention import peak_bytes
from torch import Tensor

CONTENDERS = {"strew": "strew", "eager": "Eager", "csr": "CSR", "inductor": "Inductor"}
DENSE_NODES, DENSE_EDGES = 20_000, 500_000

Step = Callable[[], tuple[Tensor, ...]]


def steps_of(layer: torch.nn.Module, edges: Tensor, names: list[str]) -> dict[str, Step]:
    nodes = int(edges.max()) + 1
    x = torch.randn(nodes, FEATURES, requires_grad=True)

    def step(graph: Tensor, backend: str | None = None) -> Step:
        own = copy.deepcopy(layer)  # A layer may cache the first graph that it is given.
        model = torch.compile(own, backend=backend) if backend else own
        return lambda: torch.autograd.grad(model(x, graph).square().sum(), (x, *own.parameters()))

    torch.compiler.reset()
    steps = {"eager": step(edges)}
    steps |= {name: step(edges, name) for name in ("strew", "inductor") if name in names}
    if "csr" in names and getattr(layer, "fuse", False):  # PyG's name for a sparse product
        ones = torch.ones(edges.shape[1])
        matrix = torch.sparse_coo_tensor(edges.flip(0), ones, (nodes, nodes)).to_sparse_csr()
        steps["csr"] = step(matrix)
    return steps


def measure(steps: dict[str, Step], rounds: int) -> tuple[list[str], float]:
    expected = steps["eager"]()
    # A gradient that is zero but for rounding is judged on the scale of the input's.
    for ours, theirs in zip(steps["strew"](), expected, strict=True):
        if (ours - theirs).norm() > 1e-3 * (theirs.norm() + expected[0].norm()):
            raise SystemExit("the fused layer's gradients are not those of eager PyTorch")
    seconds = race(steps, rounds)
    peaks = (f"{peak_bytes(steps[name]) / 2**20:.0f}" for name in ("strew", "eager"))
    times = (milliseconds(seconds.get(name)) for name in CONTENDERS)
    return [*times, f"{speedup(seconds):.2f}x", *peaks], speedup(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a part of a layer's name")
    parser.add_argument("--edges", type=Path, help="a .npy file of shape (2, edges)")
    parser.add_argument("--peers", default="csr,inductor", help="those besides eager PyTorch")
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes by this")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--output", type=Path, default=Path("build/bench"))
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # PyTorch calls its sparse tensors experimental.
    nodes, count = (shrunk(args.shrink, size) for size in (DENSE_NODES, DENSE_EDGES))
    sparse = (shrunk(args.shrink, size) for size in (PUBMED_NODES, PUBMED_EDGES))
    graphs = {
        "sparse": load_graph(args.edges) if args.edges else seeded_graph(*sparse),
        "dense": torch.stack(
            [torch.tensor(even(nodes, count)), torch.tensor(zipf(nodes, count, 0.5))]
        ),
    }
    rows, ratios = [], []
    for graph, given in graphs.items():
        numbers = (given[0] * 2**32 + given[1]).unique()
        edges = torch.stack([numbers >> 32, numbers % 2**32])
        layers = fusable_layers(FEATURES) | {"Filter": EdgeFilter(FEATURES, edges.shape[1])}
        for name in (name for name in layers if args.pattern in name):
            steps = steps_of(layers[name], edges, ["strew", *args.peers.split(",")])
            cells, ratio = measure(steps, args.rounds)
            rows.append([graph, name, *cells])
            ratios.append(ratio)
            print(*rows[-1], sep="  ", flush=True)
    header = ["Graph", "Layer", *CONTENDERS.values(), "Speed-up", "strew, MiB", "Eager, MiB"]
    args.output.mkdir(parents=True, exist_ok=True)
    (args.output / "fused_layers.md").write_text(
        f"{machine(torch.get_num_threads())}; PyTorch {torch.__version__}. Times are in ms.\n\n"
        f"{table(header, rows, labels=2)}\nOver the fastest peer of each row: geometric mean "
        f"**{statistics.geometric_mean(ratios):.2f}x**, least {min(ratios):.2f}x.\n"
    )


if __name__ == "__main__":
    main()
