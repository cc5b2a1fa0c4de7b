"""strew.torch_scatter against a plain loop that follows that package's conventions."""

import importlib
import inspect
import itertools
import math
import os
import runpy
import subprocess
import sys
from unittest import mock

import pytest
import torch
from comparing import assert_same_bits

from strew import torch_scatter

COMBINE = {"sum": sum, "mul": math.prod, "mean": sum, "min": min, "max": max}
SEGMENT_REDUCTIONS = ("sum", "add", "mean", "min", "max")
SCATTER = "src index dim=-1 out=None dim_size=None"
SIGNATURES = {
    **{f"scatter_{name}": SCATTER for name in ("add", *COMBINE)},
    **{f"segment_{name}_coo": "src index out=None dim_size=None" for name in SEGMENT_REDUCTIONS},
    **{f"segment_{name}_csr": "src indptr out=None" for name in SEGMENT_REDUCTIONS},
    "scatter": f"{SCATTER} reduce=sum",
    "segment_coo": "src index out=None dim_size=None reduce=sum",
    "segment_csr": "src indptr out=None reduce=sum",
    "gather_coo": "src index out=None",
    "gather_csr": "src indptr out=None",
    "scatter_softmax": "src index dim=-1 dim_size=None",
    "scatter_log_softmax": "src index dim=-1 eps=1e-12 dim_size=None",
    "scatter_logsumexp": f"{SCATTER} eps=1e-12",
    "scatter_std": f"{SCATTER} unbiased=True",
}


def plain_loop(src, index, dim, size, reduce, start=None):
    """Takes a full-size `index`, in which -1 is no group. Returns values and positions."""
    shape = list(src.shape)
    shape[dim] = size
    values, positions = src.new_empty(shape), torch.full(shape, src.shape[dim])
    for cell in itertools.product(*map(range, shape)):
        lane = list(cell)
        lane[dim] = slice(None)
        pairs = zip(src[tuple(lane)].tolist(), index[tuple(lane)].tolist(), strict=True)
        members = {at: value for at, (value, group) in enumerate(pairs) if group == cell[dim]}
        own = [] if start is None else [start[cell].item()]
        terms = own + list(members.values())
        result = COMBINE[reduce](terms) if terms else int(reduce == "mul")
        if reduce == "mean":
            count = max(len(members), 1)
            result = result / count if src.is_floating_point() else result // count
        values[cell] = result
        if reduce in ("min", "max") and members and result not in own:
            positions[cell] = next(at for at, value in members.items() if value == result)
    return values, positions


def numbers(*shape, dtype=torch.float64):
    return (torch.randint(1, 4, shape) * (torch.randint(2, shape) * 2 - 1)).to(dtype)


@pytest.mark.parametrize("reduce", COMBINE)
@pytest.mark.parametrize("with_out", [False, True])
@pytest.mark.parametrize("dtype", [torch.float64, torch.int32])
def test_scatter_broadcasts_its_index(reduce, with_out, dtype):
    src = numbers(3, 4, 5, dtype=dtype)
    for dim, given, aligned in [
        (0, (3,), (3, 1, 1)),
        (1, (4,), (1, 4, 1)),
        (-1, (5,), (1, 1, 5)),
        (1, (1,), (1, 1, 1)),
        (0, (3, 4), (3, 4, 1)),
        (1, (3, 4), (3, 4, 1)),
        (2, (3, 4), (3, 4, 1)),
        (1, (1, 4, 5), (1, 4, 5)),
        (-2, (3, 4, 5), (3, 4, 5)),
    ]:
        index = torch.randint(3, given)
        full = index.view(aligned).expand_as(src)
        start = numbers(*plain_loop(src, full, dim, 4, "sum")[0].shape, dtype=dtype)
        values, positions = plain_loop(src, full, dim, 4, reduce, start if with_out else None)
        for call in ("scatter", f"scatter_{reduce}"):
            keywords = {"out": start.clone()} if with_out else {"dim_size": 4}
            keywords |= {"reduce": reduce} if call == "scatter" else {}
            result = getattr(torch_scatter, call)(src, index, dim, **keywords)
            if call in ("scatter_min", "scatter_max"):
                result, found = result
                assert_same_bits(found, positions)
            assert_same_bits(result, values)
            assert result.is_contiguous()
            assert result is keywords.get("out", result)


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
@pytest.mark.parametrize(
    ("indptr", "index"),
    [
        ([0, 2, 2, 4], [0, 0, 2, 2]),
        ([1, 1, 2, 3], [-1, 1, 2, -1]),
        ([[0, 1, 3, 4]], [[0, 1, 1, 2]]),
        ([[0, 4, 4, 4], [0, 0, 1, 4], [2, 2, 2, 3], [0, 0, 0, 0]],
         [[0, 0, 0, 0], [1, 2, 2, 2], [-1, -1, 2, -1], [-1, -1, -1, -1]]),
    ],
)  # fmt: skip
def test_segments(reduce, indptr, index):
    src, indptr, index = numbers(4, 4, 2), torch.tensor(indptr), torch.tensor(index)
    full = index.view(*index.shape, *[1] * (3 - index.dim())).expand_as(src)
    dim = index.dim() - 1
    expected, positions = plain_loop(src, full, dim, 3, reduce)
    for form, labels in [("csr", indptr.int()), ("coo", index)][: 1 + (index.min() >= 0)]:
        general = getattr(torch_scatter, f"segment_{form}")
        assert_same_bits(general(src, labels, reduce=reduce), expected)
        named = getattr(torch_scatter, f"segment_{reduce}_{form}")(src, labels)
        assert_same_bits(named[0] if reduce in ("min", "max") else named, expected)
        if reduce in ("min", "max"):
            assert_same_bits(named[1], positions)
    out = torch.full_like(expected, 9)
    assert torch_scatter.segment_csr(src, indptr, out, reduce) is out
    assert_same_bits(out, expected)
    members, out = expected.gather(dim, full.clamp(min=0)), torch.full_like(src, 9)
    assert torch_scatter.gather_csr(expected, indptr, out) is out
    assert_same_bits(out, torch.where(full < 0, 9, members))
    assert_same_bits(torch_scatter.gather_coo(expected, index.clamp(min=0)), members)
    if dim == 0:
        members = torch.where(full < 0, 0, members)[: indptr[-1]]
        assert_same_bits(torch_scatter.gather_csr(expected, indptr), members)


@pytest.mark.parametrize("reduce", COMBINE)
def test_empty_inputs(reduce):
    nothing = torch.zeros(0, dtype=torch.int64)
    assert torch_scatter.scatter(torch.zeros(2, 0), nothing, reduce=reduce).shape == (2, 0)
    assert torch_scatter.scatter(torch.zeros(0, 2), nothing.view(0, 2), 1, None, 3).shape == (0, 3)
    result = torch_scatter.scatter(torch.zeros(0), nothing, dim_size=2, reduce=reduce)
    assert result.tolist() == [reduce == "mul"] * 2


@pytest.mark.parametrize("name", SIGNATURES)
def test_every_function_takes_nothing(name):
    src, nothing = torch.zeros(0, 0, 4, requires_grad=True), torch.zeros(0, dtype=torch.int64)
    result = getattr(torch_scatter, name)(src, nothing, *[0] * name.startswith("scatter"))
    values = result[0] if isinstance(result, tuple) else result
    assert values.shape == torch.autograd.grad(values.sum(), src)[0].shape == src.shape


@pytest.mark.parametrize("reduce", COMBINE)
def test_derivatives(reduce):
    src, start = (torch.randn(2, n, dtype=torch.float64, requires_grad=True) for n in (4, 3))
    index = torch.tensor([[0, 2, 0, 0], [1, 1, 2, 2]])

    def call(src, start):
        into_start = torch_scatter.scatter(src, index, out=start.clone(), reduce=reduce)
        return into_start + torch_scatter.scatter(src, index[0], reduce=reduce)

    assert torch.autograd.gradcheck(call, (src, start))
    assert torch.autograd.gradgradcheck(call, (src, start), fast_mode=True)


@pytest.mark.parametrize("index", [torch.tensor([0, 2]), torch.tensor([[0, 2], [2, 2]])])
def test_dim_size_may_be_a_tensor_or_a_numpy_integer(index):
    src = numbers(2, 2)
    expected, _ = plain_loop(src, index.expand_as(src), 1, 3, "sum")
    for size in (index.max() + 1, index.numpy().max() + 1):
        assert_same_bits(torch_scatter.scatter(src, index, dim_size=size), expected)


def test_signatures():
    def signature(name):
        parameters = inspect.signature(getattr(torch_scatter, name)).parameters.values()
        return " ".join(
            p.name + ("" if p.default is p.empty else f"={p.default}") for p in parameters
        )

    assert {name: signature(name) for name in torch_scatter.__all__} == SIGNATURES


def test_rows_of_no_columns_still_have_their_groups():
    src, index = torch.zeros(3, 0), torch.tensor([0, 3, 3])
    assert torch_scatter.scatter_sum(src, index, 0).shape == (4, 0)
    assert torch_scatter.segment_max_coo(src, index)[1].shape == (4, 0)


def test_a_product_that_overflows_a_half_has_no_nan_in_its_gradient():
    src = torch.tensor([[0, 0, 300, 300]] * 2, dtype=torch.float16, requires_grad=True)
    for index in (torch.zeros(4, dtype=torch.int64), torch.tensor([[0] * 4, [1] * 4])):
        assert not torch.autograd.grad(torch_scatter.scatter_mul(src, index).sum(), src)[0].any()


@pytest.mark.parametrize("index", [torch.tensor([0, 0, 2, 2]), torch.tensor([[0, 0, 2, 2]] * 2)])
def test_infinities_and_signed_zeros(index):
    src = torch.tensor([[-math.inf, -math.inf, -0.0, 0.0]] * 2, requires_grad=True)
    values, positions = torch_scatter.scatter_max(src, index)
    assert_same_bits(values[0], torch.tensor([-math.inf, 0, 0]))
    assert positions[0].tolist() == [0, 4, 3]
    totals = torch_scatter.scatter_logsumexp(src, index)
    torch.testing.assert_close(totals[0], torch.tensor([-math.inf, 0, math.log(2)]))
    assert torch.autograd.grad(totals.sum(), src)[0][0].tolist() == [0, 0, 0.5, 0.5]


@pytest.mark.parametrize("index", [torch.tensor([0, 0, 2]), torch.tensor([[0, 0, 2]] * 2)])
def test_composite_functions_with_out(index):
    src, start = torch.tensor([[1.0, 5, 3]] * 2), torch.tensor([[17.0, 4, 9]] * 2)
    out = start.clone()
    assert torch_scatter.scatter_std(src, index, out=out) is out
    assert out[0].tolist() == [5, 2, 3]
    assert torch_scatter.scatter_std(src.long(), index, unbiased=False)[0].tolist() == [2, 0, 0]
    assert torch_scatter.scatter_logsumexp(src, index, out=out) is out
    expected = [math.log(sum(map(math.exp, group))) for group in ([5, 1, 5], [2], [3, 3])]
    torch.testing.assert_close(out[0], torch.tensor(expected))


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "logsumexp", "std"])
def test_a_composite_result_may_be_changed_in_place(name):
    function, src = getattr(torch_scatter, f"scatter_{name}"), numbers(4).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: function(x, torch.tensor([0, 0, 0, 1])).mul_(2), src)


@pytest.mark.parametrize("reduce", COMBINE)
@pytest.mark.parametrize("index", [torch.tensor([7, 9, 7]), torch.tensor([[7, 9, 7], [1, 1, 9]])])
@pytest.mark.parametrize("requires_grad", [False, True])
def test_updating_out_costs_what_the_updates_cost(reduce, index, requires_grad):
    src, out = numbers(2, 3).requires_grad_(requires_grad), numbers(2, 10_000)
    expected = out.clone()
    expected[:, :10], _ = plain_loop(src, index.expand(2, 3), 1, 10, reduce, out)
    with torch.profiler.profile(profile_memory=True) as profile:
        assert torch_scatter.scatter(src, index, out=out, reduce=reduce) is out
    assert max((event.cpu_memory_usage for event in profile.events()), default=0) < 1000
    assert_same_bits(out, expected)
    assert (out._version, out.requires_grad) == (1, requires_grad)


def test_positions_in_a_large_out():
    out = torch.ones(100)
    _, positions = torch_scatter.scatter_max(
        torch.tensor([1.0, 2, 3]), torch.tensor([7, 9, 9]), 0, out
    )
    assert (out[7:10].tolist(), positions[7:10].tolist()) == ([1, 1, 3], [3, 3, 2])
    assert positions.ne(3).sum() == 1


def test_a_leaf_that_needs_a_gradient_is_not_changed():
    out = torch.zeros(2, requires_grad=True)
    for target in (out, out[:]):
        with pytest.raises(RuntimeError, match="leaf"):
            torch_scatter.scatter_add(torch.ones(2), torch.tensor([0, 1]), out=target)
    assert not out.any()


def test_code_that_imports_torch_scatter():
    """A process costs seconds, so this one also shows that exiting with the drop-in is quiet."""
    code = """
import torch, warnings
import strew.torch
warnings.simplefilter("ignore")
vars(torch.jit).setdefault("script", torch.jit._script.script)
from torch_scatter.composite import scatter_softmax
from torch_scatter.utils import broadcast
from torch_geometric import nn, typing, utils
from strew import torch_scatter
torch_scatter.install()
assert typing.torch_scatter.scatter is torch_scatter.scatter
x, ptr, edges = torch.randn(5, 3), torch.tensor([0, 2, 2, 5]), torch.randint(5, (2, 9))
index = torch.tensor([0, 0, 2, 2, 2])
assert broadcast(index, x, -2).shape == x.shape
for name in ("sum", "mean", "max"):
    torch.testing.assert_close(utils.segment(x, ptr, name), utils.scatter(x, index, reduce=name))
torch.testing.assert_close(utils.softmax(x.T, ptr=ptr, dim=1), scatter_softmax(x.T, index))
for layer in (nn.SAGEConv(3, 2, aggr="max"), nn.GCNConv(3, 2), nn.AGNNConv()):
    torch.testing.assert_close(torch.jit.script(layer)(x, edges), layer(x, edges))
strew.torch.enable()
"""
    path = os.environ | {"PYTHONPATH": torch_scatter._ALIAS_FOLDER}
    done = subprocess.run([sys.executable, "-c", code], env=path, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_install(monkeypatch, capsys):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    with mock.patch.dict(sys.modules):
        torch_scatter.install()
        assert importlib.import_module("torch_scatter").gather_csr is torch_scatter.gather_csr
        runpy.run_module("strew.torch_scatter")
        assert capsys.readouterr().out.strip() == sys.path[0]
        sys.modules["torch_scatter"] = math
        with pytest.raises(RuntimeError, match="another torch_scatter"):
            torch_scatter.install()


@pytest.mark.parametrize(
    ("error", "match", "name", "index", "keywords"),
    [
        (IndexError, "-1", "scatter", [0, -1, 1], {}),
        (IndexError, r"7 at position \(1, 1\)", "scatter", [[0, 1, 1], [0, 7, 1]], {}),
        (IndexError, r"7 at position \(0, 2\)", "scatter", [[0, 1, 7], [8, 0, 1]], {}),
        (TypeError, "index", "scatter", [0.0, 1.0, 1.0], {}),
        (ValueError, "amax", "scatter", [0, 1, 1], {"reduce": "amax"}),
        (ValueError, "mul", "segment_coo", [0, 1], {"reduce": "mul"}),
        (ValueError, "shape", "scatter", [0, 1], {"dim": 0}),
        (ValueError, "non-decreasing", "segment_csr", [0, 2, 1], {}),
        (ValueError, "from 0 to 2", "segment_csr", [0, 1, 3], {}),
        (ValueError, "non-decreasing", "segment_csr", [[0, 1, 3], [0, 2, 1]], {}),
        (ValueError, "one offset more", "gather_csr", [0, 2], {}),
        (IndexError, "2 at position 1", "gather_coo", [0, 2], {}),
        (IndexError, "7 at position 1", "scatter_mean", [0, 7, 1], {}),
    ],
)
def test_bad_input_leaves_out_alone(error, match, name, index, keywords):
    out = torch.ones(2, 2)
    with pytest.raises(error, match=match):
        getattr(torch_scatter, name)(torch.ones(2, 3), torch.tensor(index), out=out, **keywords)
    assert out.eq(1).all()
