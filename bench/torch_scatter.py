"""Times both passes of each function of strew.torch_scatter, beside plain PyTorch's spellings."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from bench.graph_networks import FEATURES, PUBMED_EDGES, PUBMED_NODES, load_graph, seeded_graph
from bench.timing import machine, milliseconds, race, repeats_for, table
from bench.workloads import shrunk
from torch import Tensor

from strew import torch_scatter

CORA_NODES, CORA_EDGES = 2_708, 10_556

Call = Callable[[], Tensor]
Spelling = Callable[[Tensor], Tensor]


def spellings_by_index(index: Tensor, size: int) -> dict[str, list[Spelling]]:
    every = index[:, None].expand(-1, FEATURES)

    def total(x: Tensor) -> Tensor:
        return x.new_zeros(size, FEATURES).scatter_add_(0, every, x)

    def reduced(name: str, start: int = 0) -> Spelling:
        return lambda x: x.new_full((size, FEATURES), start).scatter_reduce_(
            0, every, x, name, include_self=bool(start)
        )

    def counts() -> Tensor:
        return torch.zeros(size).scatter_add_(0, index, torch.ones(len(index)))[:, None]

    def mean(x: Tensor) -> Tensor:
        return total(x) / counts().clamp(min=1)

    def centred(x: Tensor) -> tuple[Tensor, Tensor]:
        tops = reduced("amax")(x.detach())
        return x - tops.index_select(0, index), tops

    def softmax(x: Tensor) -> Tensor:
        powers = centred(x)[0].exp()
        return powers / total(powers).index_select(0, index)

    def log_softmax(x: Tensor) -> Tensor:
        distances = centred(x)[0]
        return distances - total(distances.exp()).log().index_select(0, index)

    def logsumexp(x: Tensor) -> Tensor:
        distances, tops = centred(x)
        return (total(distances.exp()).log() + tops).nan_to_num(neginf=0)

    def std(x: Tensor) -> Tensor:
        squares = total((x - mean(x).index_select(0, index)).square())
        return (squares / (counts() - 1).clamp(min=1)).sqrt()

    return {
        "sum": [total],
        "mul": [reduced("prod", 1)],
        "mean": [mean],
        "min": [reduced("amin")],
        "max": [reduced("amax")],
        "softmax": [softmax],
        "log_softmax": [log_softmax],
        "logsumexp": [logsumexp],
        "std": [std],
        "gather": [lambda x: x.index_select(0, index)],
    }


def steps(name: str, index: Tensor, size: int) -> list[Call]:
    """strew's step, and then PyTorch's. Those for offsets get the sorted index at no cost."""
    kind = name.removeprefix("scatter").removeprefix("segment").removesuffix("_csr")
    kind = kind.removesuffix("_coo").strip("_").replace("add", "sum") or "sum"
    if not name.startswith("scatter"):
        index = index.sort().values
    offsets = torch.searchsorted(index, torch.arange(size + 1))
    plain = spellings_by_index(index, size)[kind]
    if name.startswith("segment"):
        plain.append(lambda x: torch.segment_reduce(x, kind, offsets=offsets, unsafe=True))
    keywords = {"dim": 0} if name.startswith("scatter") else {}
    keywords |= {} if name.endswith("csr") or kind == "gather" else {"dim_size": size}
    labels, function = offsets if name.endswith("csr") else index, getattr(torch_scatter, name)

    def ours(x: Tensor) -> Tensor:
        result = function(x, labels, **keywords)
        return result[0] if isinstance(result, tuple) else result

    x = torch.randn(size if kind == "gather" else len(index), FEATURES, requires_grad=True)
    grad = torch.randn_like(ours(x))
    torch.testing.assert_close(ours(x), plain[0](x), rtol=1e-3, atol=1e-3)
    return [lambda each=each: torch.autograd.grad(each(x), x, grad)[0] for each in (ours, *plain)]


def single_calls(shrink: int) -> Iterator[tuple[str, list[Call]]]:
    rows, length = shrunk(shrink, 200_000), shrunk(shrink, 20_000)
    out, few, places = (
        torch.zeros(rows, FEATURES),
        torch.ones(8, FEATURES),
        torch.randint(rows, (8,)),
    )
    yield (
        f"`scatter_add` of 8 rows into an `out` of {rows:,}",
        [
            lambda: torch_scatter.scatter_add(few, places, 0, out),
            lambda: out.scatter_add_(0, places[:, None].expand_as(few), few),
            lambda: out.index_add_(0, places, few),
        ],
    )
    src, index = torch.randn(64, length), torch.randint(length, (64, length))
    yield (
        f"`scatter_add` with an index of (64, {length:,}), `dim=1`",
        [
            lambda: torch_scatter.scatter_add(src, index, 1, dim_size=length),
            lambda: torch.zeros_like(src).scatter_add_(1, index, src),
        ],
    )


def measure(calls: list[Call], rounds: int) -> tuple[float, float]:
    """The seconds of strew's call, and of the fastest other."""
    ours, *theirs = race(dict(enumerate(calls)), rounds, repeats_for(calls[0]), pause=0).values()
    return ours, min(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a part of a function's name")
    parser.add_argument("--edges", type=Path, nargs="*", help=".npy files of shape (2, edges)")
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes by this")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--output", type=Path, default=Path("build/bench"))
    args = parser.parse_args()
    graphs = {path.stem: load_graph(path) for path in args.edges or ()} or {
        f"{edges:,} edges": seeded_graph(shrunk(args.shrink, nodes), shrunk(args.shrink, edges))
        for nodes, edges in ((CORA_NODES, CORA_EDGES), (PUBMED_NODES, PUBMED_EDGES))
    }
    torch.manual_seed(0)
    rows = []
    for name in (name for name in torch_scatter.__all__ if args.pattern in name):
        rows.append([f"`{name}`"])
        for edges in graphs.values():
            ours, theirs = measure(steps(name, edges[1], int(edges.max()) + 1), args.rounds)
            rows[-1] += [milliseconds(ours), f"{theirs / ours:.2f}x"]
        print(*rows[-1], sep="  ", flush=True)
    singles = []
    for name, calls in single_calls(args.shrink):
        ours, theirs = measure(calls, args.rounds)
        singles.append([name, f"{theirs * 1e6:.1f}", f"{ours * 1e6:.1f}", f"{theirs / ours:.2f}x"])
        print(*singles[-1], sep="  ", flush=True)
    header = ["Function", *(cell for graph in graphs for cell in (f"{graph}, ms", "Speed-up"))]
    args.output.mkdir(parents=True, exist_ok=True)
    (args.output / "torch_scatter.md").write_text(
        f"{machine(torch.get_num_threads())}; PyTorch {torch.__version__}.\n\n"
        f"{table(header, rows)}\n{table(['Call', 'PyTorch, µs', 'strew, µs', 'Speed-up'], singles)}"
    )


if __name__ == "__main__":
    main()
