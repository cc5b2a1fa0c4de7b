"""strew.torch_scatter against a plain loop that follows that package's conventions."""

import inspect
import itertools
import math

import pytest
import torch
from comparing import assert_same_bits

from strew import torch_scatter

COMBINE = {"sum": sum, "mul": math.prod, "mean": sum, "min": min, "max": max}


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
    expected, _ = plain_loop(src, full, index.dim() - 1, 3, reduce)
    assert_same_bits(torch_scatter.segment_csr(src, indptr, reduce=reduce), expected)
    out = torch.full_like(expected, 9)
    assert torch_scatter.segment_csr(src, indptr, out, reduce) is out
    assert_same_bits(out, expected)
    if index.min() >= 0:
        assert_same_bits(torch_scatter.segment_coo(src, index, reduce=reduce), expected)


@pytest.mark.parametrize("reduce", COMBINE)
def test_empty_inputs(reduce):
    nothing = torch.zeros(0, dtype=torch.int64)
    assert torch_scatter.scatter(torch.zeros(2, 0), nothing, reduce=reduce).shape == (2, 0)
    assert torch_scatter.scatter(torch.zeros(0, 2), nothing.view(0, 2), 1, None, 3).shape == (0, 3)
    result = torch_scatter.scatter(torch.zeros(0), nothing, dim_size=2, reduce=reduce)
    assert result.tolist() == [reduce == "mul"] * 2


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
    def parameters(name):
        return str(inspect.signature(getattr(torch_scatter, name)).parameters.keys())

    for name in ("sum", "add", "mul", "mean", "min", "max"):
        assert "['src', 'index', 'dim', 'out', 'dim_size']" in parameters(f"scatter_{name}")
    assert "['src', 'index', 'dim', 'out', 'dim_size', 'reduce']" in parameters("scatter")
    assert "['src', 'index', 'out', 'dim_size', 'reduce']" in parameters("segment_coo")
    assert "['src', 'indptr', 'out', 'reduce']" in parameters("segment_csr")


@pytest.mark.parametrize(
    ("error", "match", "name", "index", "keywords"),
    [
        (IndexError, "-1", "scatter", [0, -1, 1], {}),
        (IndexError, "7 at position 4 ", "scatter", [[0, 1, 1], [0, 7, 1]], {}),
        (IndexError, "7 at position 2 ", "scatter", [[0, 1, 7], [8, 0, 1]], {}),
        (TypeError, "index", "scatter", [0.0, 1.0, 1.0], {}),
        (ValueError, "amax", "scatter", [0, 1, 1], {"reduce": "amax"}),
        (ValueError, "mul", "segment_coo", [0, 1], {"reduce": "mul"}),
        (ValueError, "shape", "scatter", [0, 1], {"dim": 0}),
        (ValueError, "non-decreasing", "segment_csr", [0, 2, 1], {}),
        (ValueError, "from 0 to 2", "segment_csr", [0, 1, 3], {}),
    ],
)
def test_bad_input_leaves_out_alone(error, match, name, index, keywords):
    out = torch.ones(2, 2)
    with pytest.raises(error, match=match):
        getattr(torch_scatter, name)(torch.ones(2, 3), torch.tensor(index), out=out, **keywords)
    assert out.eq(1).all()
