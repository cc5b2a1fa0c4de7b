"""The differentiable segment_reduce and propagate."""

import doctest

import numpy as np
import pytest
import torch
from comparing import assert_same_bits
from torch._inductor import config as inductor_config
from torch.autograd import forward_ad, gradcheck, gradgradcheck

import strew
from strew import torch_scatter
from strew.torch import _graph, _operators, propagate, segment_reduce

REDUCTIONS = ("assign", "SUM", "prod", "min", "amax", "mean")
SOURCES = torch.tensor([0, 1, 2, 3, 3, 1, 0], dtype=torch.int32)
GROUPS = torch.tensor([2, 0, 2, -1, 2, 0, 4])
STRAY = torch.tensor([0, 0, 9, 0, 0, -9, 0])


def variable(*shape, dtype=torch.float64):
    return torch.randn(*shape, dtype=dtype, requires_grad=True)


def check_derivatives(function, *variables):
    assert gradcheck(function, variables)
    assert gradgradcheck(function, variables, fast_mode=True)


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize(("axis", "bounds"), [(0, "raise"), (-1, "drop"), (0, "clip"), (1, "wrap")])
def test_segment_reduce(reduce, axis, bounds):
    src = variable(2, 7) if axis else variable(7, 2)
    arguments = (GROUPS if bounds == "raise" else GROUPS + STRAY, 6, reduce, axis, 1.5)
    expected = strew.segment_reduce(src.detach(), *arguments, bounds=bounds)
    assert_same_bits(segment_reduce(src, *arguments, bounds=bounds), expected)
    check_derivatives(lambda src: segment_reduce(src, *arguments, bounds=bounds), src)


def test_on_the_cpu_deferring_is_raising():
    check_derivatives(lambda src: segment_reduce(src, GROUPS, 6, bounds="defer"), variable(7, 2))
    with pytest.raises(IndexError):
        segment_reduce(variable(7, 2), GROUPS + STRAY, 6, bounds="defer")


@pytest.mark.parametrize("reduce", ["add", "mul", "mean"])
def test_complex_derivatives(reduce):
    src = variable(7, dtype=torch.complex128)
    check_derivatives(lambda src: segment_reduce(src, GROUPS, 5, reduce), src)


def test_products_with_zeros():
    src = torch.tensor([0, 2, 3, 0, 0, 5, 0, 0, 0, 0.0], dtype=torch.float64, requires_grad=True)
    index = torch.tensor([0, 0, 0, 1, 1, 1, 2, 3, 3, 3])
    assert gradcheck(lambda src: segment_reduce(src, index, reduce="mul"), src)
    assert gradgradcheck(lambda src: segment_reduce(src, index, reduce="mul"), src)


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize(
    ("weighted", "bounds"), [(False, "raise"), (True, "raise"), (True, "drop")]
)
def test_propagate(reduce, weighted, bounds):
    stray = STRAY * (bounds == "drop")
    edges = (SOURCES + stray.roll(1), GROUPS + stray, 5)

    def call(x, weights=None, function=propagate):
        return function(x, *edges, weights, reduce, bounds=bounds)

    variables = (variable(4, 2), variable(7))[: 1 + weighted]
    expected = call(*(v.detach() for v in variables), function=strew.propagate)
    assert_same_bits(call(*variables), expected)
    check_derivatives(call, *variables)


def test_weights_of_another_type_get_their_gradient_across_pieces(monkeypatch):
    monkeypatch.setattr(_operators, "_PIECE_ELEMENTS", 6)
    x, weights = torch.arange(10.0).view(5, 2), variable(7)
    propagate(x, SOURCES, GROUPS, weights=weights).sum().backward()
    assert_same_bits(weights.grad, x.sum(1).double()[SOURCES])


@pytest.mark.parametrize("reduce", ["min", "max"])
def test_a_tie_goes_to_the_first_position(reduce):
    index = torch.tensor([1, 1, 3, 1, 3])
    src = torch.ones(5, 1, requires_grad=True)
    values, positions = segment_reduce(src, index, reduce=reduce, return_arg=True)
    assert positions.flatten().tolist() == [-1, 0, -1, 2]
    for out in (values, propagate(src, torch.arange(5), index, reduce=reduce)):
        assert torch.autograd.grad(out.sum(), src)[0].flatten().tolist() == [1, 0, 1, 0, 0]
        assert out.untyped_storage().resizable()
    assert positions.untyped_storage().resizable()


def test_a_count_need_not_fit_the_type():
    src = torch.ones(1 << 17, dtype=torch.float16, requires_grad=True)
    segment_reduce(src, torch.zeros(len(src), dtype=torch.uint8), reduce="mean").backward()
    assert src.grad.eq(2.0**-17).all()


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_no_edges(reduce):
    x, weights, nothing = variable(3, 2), variable(0), torch.zeros(0, dtype=torch.int64)
    propagate(x, nothing, nothing, weights=weights, reduce=reduce).sum().backward()
    assert x.grad.eq(0).all()
    out = segment_reduce(weights, nothing, reduce=reduce)
    assert out.shape == torch.autograd.grad(out.sum(), weights)[0].shape == (0,)


@pytest.mark.parametrize(
    ("error", "match", "call"),
    [
        (IndexError, "-1", lambda x: segment_reduce(x, GROUPS)),
        (IndexError, "4", lambda x: propagate(x, SOURCES, GROUPS, 4)),
        (np.exceptions.AxisError, "axis 2", lambda x: segment_reduce(x, GROUPS, 5, axis=2)),
        (ValueError, "size", lambda x: segment_reduce(x, GROUPS, -1)),
        (TypeError, "float", lambda x: segment_reduce(x, GROUPS, 5.0)),
        (ValueError, "median", lambda x: segment_reduce(x, GROUPS, 5, "median")),
        (ValueError, "rank 2", lambda x: propagate(x[0], SOURCES, GROUPS)),
        (TypeError, "index", lambda x: segment_reduce(x, GROUPS.float(), 5)),
        (TypeError, "Plan", lambda x: segment_reduce(x, strew.Plan(GROUPS, 5))),
        (ValueError, "no derivative", lambda x: segment_reduce(x, GROUPS, 5, "var")),
    ],
)
def test_bad_input(error, match, call):
    with pytest.raises(error, match=match):
        call(variable(7, 2))


@pytest.mark.parametrize("scalar", [np.int64, torch.tensor])
def test_size_and_fill_as_users_hold_them(scalar):
    x, size, fill = variable(7, 2), scalar(6), scalar(9)
    assert_same_bits(
        segment_reduce(x, GROUPS, size, fill=fill), segment_reduce(x, GROUPS, 6, fill=9)
    )
    edges = (SOURCES, GROUPS)
    assert_same_bits(propagate(x, *edges, size, fill=fill), propagate(x, *edges, 6, fill=9))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: segment_reduce(x, GROUPS, 5),
        lambda x: propagate(x, SOURCES, GROUPS),
        lambda x: propagate(torch.ones(7, 2), SOURCES, GROUPS, weights=x[:, 0]),
        lambda x: torch_scatter.scatter(x, SOURCES, 0),
    ],
)
def test_forward_mode_is_refused_rather_than_zero(call):
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward mode"):
        call(forward_ad.make_dual(torch.ones(7, 2), torch.ones(7, 2)))


@pytest.mark.parametrize("module", [_graph, torch_scatter])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


def model(x, weights, sources, groups):
    hidden = propagate(x, sources, groups, weights=weights, reduce="mean").sin()
    hidden = propagate(hidden, sources, groups, weights=weights, reduce="max")
    pooled = [segment_reduce(hidden, groups, 6, reduce) for reduce in ("add", "mul", "min")]
    return sum(pooled).square().sum() + segment_reduce(hidden, sources).square().sum()


@pytest.mark.parametrize(("backend", "dynamic"), [("aot_eager", True), ("inductor", False)])
# Inductor's probes of the instruction sets, and its vector headers, would take most of the time.
@inductor_config.patch({"cpp.vec_isa_ok": False})
def test_compiles_as_one_graph(backend, dynamic):
    variables = (variable(7, 2), variable(7))
    results = []
    for function in (model, torch.compile(model, fullgraph=True, backend=backend, dynamic=dynamic)):
        loss = function(*variables, SOURCES, GROUPS)
        results.append((loss, *torch.autograd.grad(loss, variables)))
    torch.testing.assert_close(*results)


def test_operators_pass_pytorchs_checks():
    x, options = variable(7, 2), (0, "raise", True, "exact")
    for operator, *arguments in [
        (_operators.segment_reduce, x, GROUPS, 5, 0, "mean", *options),
        (_operators.segment_reduce_arg, x, GROUPS, 5, 0, "max", *options),
        (_operators.gather_slices, x.t(), GROUPS, 1, *options),
        (_operators.propagate, x, SOURCES, GROUPS, 5, variable(7), "add", *options),
        (_operators.edge_dot, x, variable(4, 2), SOURCES, SOURCES),
    ]:
        assert set(torch.library.opcheck(operator, tuple(arguments)).values()) == {"SUCCESS"}
