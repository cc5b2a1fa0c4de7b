"""Train a graph network at two thread counts, with and without strew, and compare the bits.

strew fixes the order of sums in indexing operators only. Matrix products and `sum` still split
their work by thread, so trained weights may depend on the thread count.
"""

import argparse
import contextlib
import time

import torch
from torch import Tensor

import strew.torch

NODES, EDGES, FEATURES, CLASSES = 20_000, 100_000, 64, 8


class Layer(torch.nn.Module):
    """Mixes each node with the mean of its neighbours. Plain PyTorch, which never names strew."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.mix = torch.nn.Linear(2 * FEATURES, outputs)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        sources, destinations = edges
        degrees = torch.bincount(destinations, minlength=len(x)).clamp(min=1)
        neighbours = torch.zeros_like(x).index_add_(0, destinations, x[sources]) / degrees[:, None]
        mixed: Tensor = self.mix(torch.cat([x, neighbours], 1))
        return mixed


class Network(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = Layer(FEATURES)
        self.second = Layer(CLASSES)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        scores: Tensor = self.second(self.first(x, edges).relu(), edges)
        return scores


def indexing_gradient(x: Tensor, edges: Tensor) -> Tensor:
    """The gradient of `x[sources]`, where updates of one row race between PyTorch's threads."""
    x = x.detach().requires_grad_()
    return torch.autograd.grad(x[edges[0]], x, x.detach()[edges[1]])[0]


def train(x: Tensor, edges: Tensor, steps: int) -> tuple[Tensor, float]:
    """The final weights, and the seconds that the fastest step took."""
    torch.manual_seed(0)
    network, labels = Network(), x[:, :CLASSES].argmax(1)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    seconds = []
    for _ in range(steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(x, edges), labels).backward()
        optimizer.step()
        seconds.append(time.perf_counter() - start)
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach(), min(seconds)


def verdict(first: Tensor, second: Tensor) -> str:
    return "same" if torch.equal(first, second) else "differs"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10)
    steps = max(parser.parse_args().steps, 1)
    torch.manual_seed(0)
    x, edges = torch.randn(NODES, FEATURES), (torch.rand(2, EDGES) ** 3 * NODES).long()
    many = max(torch.get_num_threads(), 2)

    row = "{:9}{:>22}{:>22}{:>22}{:>22}{:>12}".format
    print(row("", "indexing gradient,", "indexing gradient,", "weights,", "weights,", ""))
    print(row("", *("run again", f"1 and {many} threads") * 2, "ms a step"))
    for name, kernels in [("pytorch", contextlib.nullcontext), ("strew", strew.torch.enabled)]:
        runs = []
        with kernels():  # the only line that a training script needs
            for threads in (1, many, many):
                torch.set_num_threads(threads)
                runs.append((indexing_gradient(x, edges), *train(x, edges, steps)))
        one, first, again = runs
        verdicts = [verdict(first[i], other[i]) for i in (0, 1) for other in (again, one)]
        print(row(name, *verdicts, f"{min(first[2], again[2]) * 1e3:.0f}"))


if __name__ == "__main__":
    main()
