"""Unchanged PyTorch Geometric layers, and the example that trains them."""

import runpy
import sys
from collections import Counter
from pathlib import Path
from unittest import mock

import pytest
import torch
from comparing import only_strew, routes

import strew.torch

# Importing PyTorch Geometric swaps these two for wrappers with other errors, in the whole process.
# They serve only its HashTensor, and every other test must meet PyTorch's own.
with mock.patch.multiple(torch, index_select=torch.index_select, select=torch.select):
    from bench.graph_layers import layers
    from torch_geometric import nn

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


def convolutions(width):
    """PyG's layers, each with the fused operations that its step must use."""
    same, linear = (width, width), lambda inputs=1: torch.nn.Linear(inputs * width, width)
    fused = {
        nn.AGNNConv(): "segment_softmax edge_dot propagate",
        nn.APPNP(2, 0.1): "propagate",
        nn.ARMAConv(*same): "",
        nn.ChebConv(*same, 3): "propagate",
        nn.ClusterGCNConv(*same): "propagate",
        nn.CGConv(width): "",
        nn.EdgeConv(linear(2)): "",
        nn.EGConv(*same, num_heads=2): "propagate",
        nn.FeaStConv(*same, heads=2): "",
        nn.FiLMConv(*same): "",
        nn.GATConv(*same, heads=2, dropout=0.3): "segment_softmax propagate",
        nn.GATv2Conv(*same, heads=2): "segment_softmax propagate",
        nn.GatedGraphConv(width, 2): "propagate",
        nn.GCNConv(*same): "propagate",
        nn.GENConv(*same): "segment_softmax",
        nn.GINConv(linear()): "propagate",
        nn.GraphConv(*same): "propagate",
        nn.LEConv(*same): "",
        nn.LGConv(): "propagate",
        nn.MixHopConv(*same): "propagate",
        nn.ResGatedGraphConv(*same): "propagate",
        nn.SAGEConv(*same): "propagate",
        nn.SGConv(*same, 2): "propagate",
        nn.SimpleConv("mean"): "propagate",
        nn.SSGConv(*same, 0.1): "propagate",
        nn.TAGConv(*same): "propagate",
        nn.TransformerConv(*same, heads=2): "segment_softmax edge_dot propagate",
    }
    return [
        pytest.param(layer, set(names.split()), id=type(layer).__name__)
        for layer, names in fused.items()
    ]


@pytest.mark.parametrize(("layer", "fused"), convolutions(4))
def test_a_compiled_layer_agrees_with_eager(layer, fused):
    layer, x = layer.double(), torch.randn(12, 4, dtype=torch.float64, requires_grad=True)
    edges = torch.randint(12, (2, 50)).unique(dim=1)

    def step(model):
        torch.manual_seed(1)
        out = model(x, edges)
        variables = (x, *layer.parameters())
        return out, *torch.autograd.grad(out.square().sum(), variables, materialize_grads=True)

    torch.compiler.reset()
    strew.torch.fusions(clear=True)
    torch.testing.assert_close(step(torch.compile(layer, backend="strew")), step(layer))
    assert fused <= {fusion.operation for fusion in strew.torch.fusions()}


def test_the_example_runs(monkeypatch, capsys):
    example = str(ROOT / "examples" / "train_graph_network.py")
    monkeypatch.setattr(sys, "argv", [example, "--steps", "2"])
    runpy.run_path(example, run_name="__main__")
    assert capsys.readouterr().out.splitlines()[-1].split()[:3] == ["strew", "same", "same"]


def test_the_attention_example_needs_a_third_of_the_memory(monkeypatch, capsys):
    example = str(ROOT / "examples" / "train_attention.py")
    monkeypatch.setattr(sys, "argv", [example, "--nodes", "400", "--steps", "3"])
    strew.torch.fusions(clear=True)
    runpy.run_path(example, run_name="__main__")
    _, eager, fused, names = (line.split() for line in capsys.readouterr().out.splitlines())
    assert 3 * float(fused[2]) <= float(eager[2]) and fused[3] == eager[3]
    assert names[1:] == ["segment_softmax,", "edge_dot,", "propagate"]
