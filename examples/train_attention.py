"""Train a graph attention network with and without `torch.compile(model, backend="strew")`.

Give a graph as a .npz file with `edges` (2, edges), `features` (nodes, features) and integer
`labels` (nodes). Without one, it trains on a seeded graph whose edges mostly stay within a class.
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

import strew.torch

HEADS, CHANNELS = 4, 16


class Attention(torch.nn.Module):
    """Plain PyTorch, which never names strew."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.own = (
            torch.nn.Linear(inputs, HEADS * CHANNELS) for _ in range(4)
        )

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        sources, targets = edges[0], edges[1]
        query, key, value = (
            layer(x).view(-1, HEADS, CHANNELS) for layer in (self.query, self.key, self.value)
        )
        scores = (query[targets] * key[sources]).sum(-1) / CHANNELS**0.5
        largest = scores.new_zeros(len(x), HEADS).scatter_reduce_(
            0, targets[:, None].expand_as(scores), scores.detach(), "amax", include_self=False
        )
        powers = (scores - largest[targets]).exp()
        shares = powers / torch.zeros_like(largest).index_add_(0, targets, powers)[targets]
        mixed = torch.zeros_like(value).index_add_(0, targets, value[sources] * shares[..., None])
        result: Tensor = mixed.flatten(1) + self.own(x)
        return result


class Network(torch.nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.attention = Attention(features)
        self.classify = torch.nn.Linear(HEADS * CHANNELS, classes)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        scores: Tensor = self.classify(self.attention(x, edges).relu())
        return scores


def seeded_graph(nodes: int, classes: int = 8) -> tuple[Tensor, Tensor, Tensor]:
    labels, edges = torch.arange(nodes) % classes, torch.randint(nodes, (2, 25 * nodes))
    alike = (edges[1] - labels[edges[1]] + labels[edges[0]]).clamp(max=nodes - 1)
    edges[1] = torch.where(torch.rand(len(alike)) < 0.5, alike, edges[1])
    return edges, torch.randn(nodes, 32) + 0.2 * torch.randn(classes, 32)[labels], labels


def load_graph(path: Path) -> tuple[Tensor, Tensor, Tensor]:
    try:
        with np.load(path) as stored:
            edges, x, labels = (torch.tensor(stored[n]) for n in ("edges", "features", "labels"))
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise SystemExit(f"{path} must be a .npz of edges, features and labels: {error}") from None
    if edges.dim() != 2 or 2 not in edges.shape or x.dim() != 2 or labels.shape != x.shape[:1]:
        raise SystemExit("the shapes must be (2, edges), (nodes, features) and (nodes,)")
    return (edges if len(edges) == 2 else edges.T).long(), x.float(), labels.long()


def peak_bytes(step: Callable[[], None]) -> int:
    """The most that PyTorch's allocator holds at once, beyond what it held before."""
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        step()
    events = [e for e in profile.kineto_results.events() if e.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    return max(itertools.accumulate(int(event.nbytes()) for event in events))


def train(edges: Tensor, x: Tensor, labels: Tensor, steps: int, fused: bool) -> str:
    torch.manual_seed(1)
    network = Network(x.shape[1], int(labels.max()) + 1)
    model = torch.compile(network, backend="strew") if fused else network  # This is the one line.
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)

    def step() -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x, edges)[::2], labels[::2]).backward()
        optimizer.step()

    seconds = []
    for _ in range(steps):
        start = time.perf_counter()
        step()
        seconds.append(time.perf_counter() - start)
    peak = peak_bytes(step)
    accuracy = (model(x, edges).argmax(1) == labels)[1::2].float().mean()
    return f"{1e3 * statistics.median(seconds):10.1f}{peak / 2**20:10.1f}{accuracy:10.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", nargs="?", type=Path)
    parser.add_argument("--nodes", type=int, default=20_000, help="of the seeded graph")
    parser.add_argument("--steps", type=int, default=20)
    args = parser.parse_args()
    torch.manual_seed(0)
    graph = load_graph(args.graph) if args.graph else seeded_graph(args.nodes)
    print(f"{'':8}{'ms a step':>10}{'peak MiB':>10}{'accuracy':>10}")
    for name in ("PyTorch", "strew"):
        print(f"{name:8}{train(*graph, max(args.steps, 1), name == 'strew')}", flush=True)
    print("Fused:", ", ".join(f.operation or "" for f in strew.torch.fusions() if not f.reason))


if __name__ == "__main__":
    main()
