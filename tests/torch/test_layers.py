"""Unchanged PyTorch Geometric layers, and the example that trains them."""

import runpy
import sys
from collections import Counter
from pathlib import Path
from unittest import mock

import pytest
import torch
from comparing import only_strew, routes

# Importing PyTorch Geometric swaps these two for wrappers with other errors, in the whole process.
# They serve only its HashTensor, and every other test must meet PyTorch's own.
with mock.patch.multiple(torch, index_select=torch.index_select, select=torch.select):
    from bench.graph_layers import layers

NODES, EDGES, WIDTH = 4000, 40_000, 16
ROOT = Path(__file__).parents[2]


def innermost_indexing_operators(profile):
    def is_indexing(event):
        return any(word in event.name for word in ("scatter", "gather", "index"))

    events = [e for e in profile.events() if e.name.startswith("aten::") and is_indexing(e)]
    return Counter(e.name for e in events if not any(map(is_indexing, e.cpu_children)))


@pytest.mark.parametrize("name", layers(1))
def test_every_indexing_operator_of_a_step_runs_on_strew(name):
    layer, edges = layers(WIDTH)[name], torch.randint(NODES, (2, EDGES))
    x = torch.randn(NODES, WIDTH, requires_grad=True)

    def step():
        out = layer(x, edges)
        return out, *torch.autograd.grad(out.square().mean(), (x, *layer.parameters()))

    expected = step()
    with routes() as taken, torch.profiler.profile() as profile:
        actual = step()
    torch.testing.assert_close(actual, expected)
    assert only_strew(taken)
    assert taken.total() == innermost_indexing_operators(profile).total()


def test_the_example_runs(monkeypatch, capsys):
    example = str(ROOT / "examples" / "train_graph_network.py")
    monkeypatch.setattr(sys, "argv", [example, "--steps", "2"])
    runpy.run_path(example, run_name="__main__")
    assert capsys.readouterr().out.splitlines()[-1].split()[:3] == ["strew", "same", "same"]
