"""The differentiable segment_reduce, propagate, edge_dot and segment_softmax."""

import doctest
import io

import numpy as np
import pytest
import torch
from comparing import assert_same_bits
from torch._inductor import config as inductor_config
from torch.autograd import gradcheck, gradgradcheck

import strew
from strew.torch import _graph, _operators, edge_dot, propagate, segment_reduce, segment_softmax
from strew.torch_scatter import _indices, _offsets

REDUCTIONS = ("assign", "SUM", "prod", "min", "amax", "mean")
SOURCES = torch.tensor([0, 1, 2, 3, 3, 1, 0], dtype=torch.int32)
GROUPS = torch.tensor([2, 0, 2, -1, 2, 0, 4])
STRAY = torch.tensor([0, 0, 9, 0, 0, -9, 0])


def variable(*shape, dtype=torch.float64):
    return torch.randn(*shape, dtype=dtype, requires_grad=True)


def indices(how, *pairs):
    """Each index as it is, or as a Plan, given with the length of its axis."""
    return [strew.Plan(*pair, bounds="drop") if how == "plan" else pair[0] for pair in pairs]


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


def test_a_product_that_overflows_a_half_has_no_nan_in_its_gradient():
    src = torch.tensor([0, 0, 300, 300], dtype=torch.float16, requires_grad=True)
    segment_reduce(src, torch.zeros(4, dtype=torch.int64), reduce="mul").backward()
    assert src.grad.tolist() == [0, 0, 0, 0]


WEIGHT_SHAPES = [None, (7,), (7, 2), (7, 2, 3), (7, 1, 3), (1, 2), ()]


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("weight_shape", WEIGHT_SHAPES, ids=str)
@pytest.mark.parametrize("how", ["raise", "drop", "plan"])
def test_propagate(reduce, weight_shape, how):
    stray, bounds = (0 * STRAY, how) if how == "raise" else (STRAY, "drop")
    # Two edges with the same ends would tie, and a tie has no derivative.
    sources = torch.tensor([0, 1, 2, 3, 3, 2, 0]) + stray.roll(1)
    edges = indices(how, (sources, 4), (GROUPS + stray, 6))

    def call(x, weights=None, function=propagate):
        return function(x, *edges, 6, weights, reduce, bounds=bounds, fill=1.5)

    variables = (variable(4, 2, 3), *([] if weight_shape is None else [variable(weight_shape)]))
    expected = call(*(v.detach() for v in variables), function=strew.propagate)
    assert_same_bits(call(*variables), expected)
    assert gradcheck(call, variables, fast_mode=True)
    assert gradgradcheck(call, variables, fast_mode=True)


@pytest.mark.parametrize("how", ["drop", "plan"])
@pytest.mark.parametrize("shape", [(3,), (2, 3)])
def test_edge_dot(how, shape):
    edges = indices(how, (SOURCES + STRAY.roll(1), 4), (GROUPS + STRAY, 5))

    def call(x, y, function=edge_dot):
        return function(x, y, *edges, bounds="drop", fill=1.5)

    x, y = variable(4, *shape), variable(5, *shape)
    assert_same_bits(call(x, y), call(x.detach(), y.detach(), strew.edge_dot))
    check_derivatives(call, x, y)


@pytest.mark.parametrize("how", ["raise", "drop", "plan"])
@pytest.mark.parametrize(("axis", "log"), [(0, False), (1, False), (0, True)])
def test_segment_softmax(how, axis, log):
    (index,) = indices(how, (GROUPS if how == "raise" else GROUPS + STRAY, 5))

    def call(src, function=segment_softmax):
        bounds = "raise" if how == "raise" else "drop"
        return function(src, index, 5, axis, log=log, fill=1.5, bounds=bounds)

    src = variable(2, 7) if axis else variable(7, 2)
    assert_same_bits(call(src), call(src.detach(), strew.segment_softmax))
    check_derivatives(call, src)


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_segment_reduce_takes_a_plan(reduce):
    plan = strew.Plan(GROUPS + STRAY, 6, bounds="drop")
    check_derivatives(lambda src: segment_reduce(src, plan, reduce=reduce), variable(7, 2))


class Pooling(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.plan = strew.Plan(GROUPS, 5)

    def forward(self, x):
        return segment_reduce(x.sin(), self.plan).cos()


def test_a_model_that_holds_a_plan_can_be_saved_and_compiled():
    stored, x = io.BytesIO(), variable(7, 2)
    torch.save(Pooling(), stored)
    stored.seek(0)
    model = torch.compile(torch.load(stored, weights_only=False), backend="eager")
    assert_same_bits(model(x), segment_reduce(x.sin(), GROUPS, 5).cos())
    assert gradcheck(model, x)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("reduce", ["add", "mean", "max", "mul"])
def test_halves_get_gradients_of_their_own_type(dtype, reduce):
    def gradients(x, scores):
        weights = segment_softmax(scores * edge_dot(x, x, SOURCES, GROUPS), GROUPS, 5)
        out = propagate(x, SOURCES, GROUPS, 5, weights, reduce)
        return torch.autograd.grad(out.sum(), (x, scores))

    narrow = variable(5, 2, 3, dtype=dtype), variable(7, 2, dtype=dtype)
    wide = [tensor.detach().double().requires_grad_() for tensor in narrow]
    for actual, expected in zip(gradients(*narrow), gradients(*wide), strict=True):
        torch.testing.assert_close(actual, expected.to(dtype), atol=0.05, rtol=0.05)


@pytest.mark.parametrize("reduce", ["add", "mean", "max"])
@pytest.mark.parametrize("weight_shape", [(), (4,)])
def test_no_pass_makes_a_row_for_each_edge(reduce, weight_shape):
    edges, x = torch.randint(10, (2, 5000)), variable(10, 4, 32)
    weights = variable(5000, *weight_shape)
    with torch.profiler.profile(profile_memory=True) as profile:
        out = propagate(x, *edges, weights=weights, reduce=reduce)
        (out.sum() + edge_dot(x, x, *edges).sum()).backward()
    assert 0 < max(event.self_cpu_memory_usage for event in profile.events()) <= 2 * 5000 * 4 * 8


def test_an_empty_group_does_not_reach_the_gradient_of_shared_weights():
    weights = torch.ones(1, 2, requires_grad=True)
    propagate(torch.ones(7, 2), SOURCES, GROUPS, weights=weights).sqrt().sum().backward()
    assert weights.grad.isfinite().all()


def test_weights_of_another_type_get_their_gradient():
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
        (ValueError, "rank 1", lambda x: propagate(x[0, 0], SOURCES, GROUPS)),
        (ValueError, "weights", lambda x: propagate(x, SOURCES, GROUPS, weights=x[:2])),
        (ValueError, "positions", lambda x: propagate(x, SOURCES, GROUPS, return_arg=True)),
        (ValueError, "lengths", lambda x: edge_dot(x, x[:, :1], SOURCES, GROUPS)),
        (ValueError, "one per slice", lambda x: segment_softmax(x[:1], GROUPS, 5)),
        (TypeError, "index", lambda x: segment_reduce(x, GROUPS.float(), 5)),
        (TypeError, "list", lambda x: segment_reduce(x, GROUPS.tolist(), 5)),
        (ValueError, "no derivative", lambda x: segment_reduce(x, GROUPS, 5, "var")),
    ],
)
def test_bad_input(error, match, call):
    with pytest.raises(error, match=match):
        call(variable(7, 2))
    with pytest.raises(error, match=match):
        torch.func.jvp(call, (torch.ones(7, 2),), (torch.ones(7, 2),))


@pytest.mark.parametrize("scalar", [np.int64, torch.tensor])
def test_size_and_fill_as_users_hold_them(scalar):
    x, size, fill = variable(7, 2), scalar(6), scalar(9)
    assert_same_bits(
        segment_reduce(x, GROUPS, size, fill=fill), segment_reduce(x, GROUPS, 6, fill=9)
    )
    edges = (SOURCES, GROUPS)
    assert_same_bits(propagate(x, *edges, size, fill=fill), propagate(x, *edges, 6, fill=9))


@pytest.mark.parametrize("module", [_graph, _indices, _offsets])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module, extraglobs={"torch": torch})
    assert attempted and not failed


def model(x, weights, sources, groups):
    hidden = propagate(x, sources, groups, weights=weights, reduce="mean").sin()
    hidden = propagate(hidden, sources, groups, weights=weights, reduce="max")
    shares = segment_softmax(edge_dot(x, hidden, sources, groups), groups, 6)
    hidden = hidden * shares[:, None]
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
        (_operators.reduce_elements, x, GROUPS[:, None], 5, 0, "mul", *options),
        (_operators.reduce_elements_arg, x, GROUPS[:, None], 5, 0, "min", *options),
        (_operators.gather_elements, x, GROUPS[:, None], 0, *options),
        (_operators.propagate, x, SOURCES, GROUPS, 5, variable(7), "add", *options),
        (_operators.propagate_arg, x, SOURCES, GROUPS, 5, variable(7, 2), "max", *options),
        (_operators.edge_dot, x, variable(4, 2), SOURCES, SOURCES, *options[:3]),
        (_operators.segment_softmax, x, GROUPS, 5, 0, False, *options[:3]),
    ]:
        assert set(torch.library.opcheck(operator.custom, tuple(arguments)).values()) == {"SUCCESS"}
