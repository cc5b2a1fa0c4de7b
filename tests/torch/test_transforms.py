"""Under every transform, the differentiable functions agree with their own reverse mode."""

from functools import partial

import pytest
import torch
from torch import func
from torch.autograd import forward_ad
from torch.autograd.functional import hessian, jacobian
from torch.testing import assert_close

import strew
from strew import torch_scatter
from strew.torch import edge_dot, propagate, segment_reduce, segment_softmax

SOURCES = torch.tensor([0, 1, 9, 3, 4, 2, 0])
GROUPS = torch.tensor([2, 0, 2, -1, 2, 0, 9])
DROP = {"bounds": "drop", "fill": 1.5}
PLAN = strew.Plan(GROUPS, 5, bounds="drop")


def reducing(reduce, x):
    return segment_reduce(x, GROUPS, 5, reduce, **DROP)


def propagating(reduce, x):
    return propagate(x[:5], SOURCES, GROUPS, 5, x[:, 0], reduce, **DROP)


REDUCTIONS = ("assign", "add", "mul", "min", "max", "mean")
FUNCTIONS = {
    f"{form.__name__} {reduce}": partial(form, reduce)
    for form in (reducing, propagating)
    for reduce in REDUCTIONS
} | {
    "last axis": lambda x: segment_reduce(x.T, GROUPS.clamp(0, 4), None, "max", -1),
    "plan": lambda x: segment_reduce(x, PLAN, reduce="mean"),
    "dot": lambda x: edge_dot(x[:5], x[2:], SOURCES, PLAN, **DROP),
    "softmax": lambda x: segment_softmax(x, GROUPS, 5, **DROP),
    "log softmax": lambda x: segment_softmax(x, GROUPS, 5, log=True, **DROP),
    "torch_scatter": lambda x: torch_scatter.scatter_mean(x, GROUPS.clamp(0, 4), 0, dim_size=5),
}
every_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


@pytest.fixture
def x():
    return torch.randn(7, 2, dtype=torch.float64)


@every_function
def test_first_derivatives(function, x):
    expected = jacobian(function, x)
    assert_close(func.jacfwd(function)(x), expected)
    assert_close(func.jacrev(function)(x), expected)
    with forward_ad.dual_level():
        value, tangent = forward_ad.unpack_dual(function(forward_ad.make_dual(x, x.cos())))
    assert_close((value, tangent), (function(x), (expected * x.cos()).sum((-2, -1))))


@every_function
def test_second_derivatives(function, x):
    def loss(x):
        return function(x).sin().sum()

    expected = hessian(loss, x)
    assert_close(func.hessian(loss)(x), expected)
    assert_close(func.jacfwd(func.jacfwd(loss))(x), expected)


@every_function
def test_vmap_over_special_values(function, x):
    batch = x.repeat(5, 1, 1)
    for each, special in zip(batch, [1, 0, torch.inf, -torch.inf, torch.nan], strict=True):
        each[2] = each[6] = special
    assert_close(func.vmap(function)(batch), torch.stack([*map(function, batch)]), equal_nan=True)


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name.startswith("propagating")])
def test_a_dropped_infinity_leaves_the_gradient_finite(name, x):
    x[6] = torch.inf
    for differentiate in (lambda f: func.jacrev(f)(x), lambda f: jacobian(f, x)):
        assert differentiate(FUNCTIONS[name]).isfinite().all()


def test_a_tangent_that_is_not_the_innermost():
    def f(x, t):
        return (t * segment_reduce(x, torch.tensor([0, 0, 1]), 2)).sum()

    mixed = func.jacfwd(func.grad(f, 1), 0)(torch.zeros(3), torch.ones(()))
    assert mixed.tolist() == [1, 1, 1]


def test_vmap_over_an_index(x):
    groups = torch.randint(3, (4, 7))
    expected = torch.stack([segment_reduce(x, index, 3) for index in groups])
    assert_close(func.vmap(lambda index: segment_reduce(x, index, 3))(groups), expected)
