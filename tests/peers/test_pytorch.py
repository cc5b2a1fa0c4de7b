"""strew against PyTorch's own kernels on one thread, where they follow the order of the index."""

import numpy as np
import pytest
import torch
from comparing import Difference, assert_same_bits, element_cases, generators, random_values
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from torch import tensor

import strew

pytestmark = pytest.mark.filterwarnings("ignore:index_reduce.. is in beta")
torch.set_num_threads(1)

INTEGERS = ["i1", "i2", "i4", "i8", "u1"]
FLOATS = ["f4", "f8"]
ALL_TYPES = ["?", *INTEGERS, "f2", *FLOATS, "c8", "c16"]
# DIFFERENCES shows why each of the others is missing.
TYPES = {
    "sum": ALL_TYPES,
    "prod": ["?", *INTEGERS, "f2", *FLOATS],
    "amin": ["?", *INTEGERS, "f2", *FLOATS],
    "amax": ["?", *INTEGERS, "f2", *FLOATS],
    "mean": ["i1", "i2", "i4", "i8", *FLOATS],
}


def tensors(case):
    *operands, axis = case
    return *map(torch.from_numpy, operands), axis


@st.composite
def slice_cases(draw, dtypes):
    shape = list(draw(hnp.array_shapes(max_dims=3, max_side=4)))
    shape[-1] = draw(st.sampled_from([shape[-1], 16, 37]))
    axis = draw(st.integers(-len(shape), len(shape) - 1))
    rng, dtype = draw(generators), draw(st.sampled_from(dtypes))
    data = random_values(rng, shape, dtype)
    index = rng.integers(0, shape[axis], draw(st.integers(0, 12)), draw(st.sampled_from("il")))
    shape[axis] = len(index)
    return data, index, random_values(rng, shape, dtype), axis


@given(element_cases(ALL_TYPES))
def test_scatter_and_gather(case):
    data, index, src, axis = tensors(case)
    assert_same_bits(strew.scatter(data, index, src, axis), data.scatter(axis, index, src))
    assert_same_bits(strew.scatter(data, index, 1, axis), data.scatter(axis, index, 1))
    assert_same_bits(strew.gather(data, index, axis), data.gather(axis, index))


@pytest.mark.parametrize("reduce", TYPES)
@given(st.data(), st.booleans())
def test_scatter_reduce(reduce, choices, include_self):
    data, index, src, axis = tensors(choices.draw(element_cases(TYPES[reduce])))
    assert_same_bits(
        strew.scatter(data, index, src, axis, reduce, include_self=include_self),
        data.scatter_reduce(axis, index, src, reduce, include_self=include_self),
    )


@given(slice_cases([dtype for dtype in ALL_TYPES if dtype != "f2"]))
def test_index_add(case):
    data, index, src, axis = tensors(case)
    expected = data.index_add(axis, index, src)
    assert_same_bits(strew.scatter_slices(data, index, src, axis, "add"), expected)


@given(slice_cases(ALL_TYPES))
def test_index_copy_fill_and_select(case):
    data, index, src, axis = tensors(case)
    copied, filled = (
        data.index_copy(axis, index.long(), src),
        data.index_fill(axis, index.long(), 1),
    )
    assert_same_bits(strew.scatter_slices(data, index, src, axis), copied)
    assert_same_bits(strew.scatter_slices(data, index, 1, axis), filled)
    assert_same_bits(strew.gather_slices(data, index, axis), data.index_select(axis, index))


@pytest.mark.parametrize("reduce", ["prod", "amin", "amax", "mean"])
@given(st.data(), st.booleans())
def test_index_reduce(reduce, choices, include_self):
    dtypes = [dtype for dtype in TYPES[reduce] if dtype not in ("?", "f2")]
    data, index, src, axis = tensors(choices.draw(slice_cases(dtypes)))
    assert_same_bits(
        strew.scatter_slices(data, index, src, axis, reduce, include_self=include_self),
        data.index_reduce(axis, index, src, reduce, include_self=include_self),
    )


@pytest.mark.parametrize("reduce", ["sum", "amax", "mean"])
def test_an_expanded_index_large_enough_for_threads(reduce):
    rng = np.random.default_rng(0)
    data, src = (tensor(random_values(rng, (rows, 48), "f4")) for rows in (3000, 40_000))
    index = tensor(rng.integers(0, 3000, (40_000, 1))).expand(-1, 48)
    expected = data.scatter_reduce(0, index, src, reduce)
    assert_same_bits(strew.scatter(data, index, src, 0, reduce), expected)


def reduce_difference(reduce, data, src, theirs, ours, dtype=None, include_self=True):
    data, index, src = tensor([data], dtype=dtype), tensor([0] * len(src)), tensor(src, dtype=dtype)
    return Difference(
        lambda: data.scatter_reduce(0, index, src, reduce, include_self=include_self),
        theirs,
        lambda: strew.scatter(data, index, src, 0, reduce, include_self=include_self),
        ours,
    )


def subscript_difference(data, subscript, theirs, ours):
    return Difference(
        lambda: data[subscript], theirs, lambda: strew.index_get(data, subscript), ours
    )


PAIR, LAST = tensor([5, 6]), tensor([-1])
HALF_ZERO, HALF_ONES, FIRST = torch.zeros(1).half(), torch.ones(3000).half(), tensor([0] * 3000)
INF = complex(np.inf, 0)
DIFFERENCES = {
    "negative gather": Difference(
        lambda: PAIR.gather(0, LAST), RuntimeError, lambda: strew.gather(PAIR, LAST), [6]
    ),
    "negative scatter": Difference(
        lambda: PAIR.scatter(0, LAST, 1), RuntimeError, lambda: strew.scatter(PAIR, LAST, 1), [5, 1]
    ),
    "negative index_add": Difference(
        lambda: PAIR.index_add(0, LAST, tensor([1])),
        IndexError,
        lambda: strew.scatter_slices(PAIR, LAST, 1, reduce="add"),
        [5, 7],
    ),
    "take_along_dim wraps": Difference(
        lambda: torch.take_along_dim(PAIR, tensor([3]), 0),
        [6],
        lambda: strew.take_along_axis(PAIR, tensor([3]), 0),
        IndexError,
    ),
    "halves in index_add": Difference(
        lambda: HALF_ZERO.index_add(0, FIRST, HALF_ONES),
        [2048.0],
        lambda: strew.scatter_slices(HALF_ZERO, FIRST, HALF_ONES, reduce="add"),
        [3000.0],
    ),
    "halves in index_put": Difference(
        lambda: HALF_ZERO.index_put((FIRST,), HALF_ONES, accumulate=True),
        [2048.0],
        lambda: strew.index_put(HALF_ZERO, FIRST, HALF_ONES, "add"),
        [3000.0],
    ),
    "half mean": reduce_difference("mean", 40000, [40000], [np.inf], [40000.0], torch.half),
    "integer mean": reduce_difference("mean", 100, [100], [-28], [100], torch.int8),
    "bool mean": reduce_difference("mean", True, [True], NotImplementedError, [True]),
    "complex max": reduce_difference("amax", 1j, [2j], NotImplementedError, [2j]),
    "complex mean": reduce_difference(
        "mean", 5, [0, 0], [complex(5 * (1 / 3))], [complex(5 / 3)], torch.complex128
    ),
    "zeros": reduce_difference("amax", -0.0, [0.0], [-0.0], [0.0]),
    "identity of sum": reduce_difference("sum", 1.0, [-0.0], [0.0], [-0.0], include_self=False),
    "identity of prod": reduce_difference(
        "prod", 1j, [INF], [complex(np.inf, np.nan)], [INF], include_self=False
    ),
    "float into integer": Difference(
        lambda: PAIR.scatter(0, tensor([0]), 1.5),
        [1, 6],
        lambda: strew.scatter(PAIR, tensor([0]), 1.5),
        TypeError,
    ),
    "empty index of the wrong rank": Difference(
        lambda: PAIR.scatter(0, torch.zeros(0, 0).long(), 1),
        [5, 6],
        lambda: strew.scatter(PAIR, torch.zeros(0, 0).long(), 1),
        ValueError,
    ),
    "uint8 index": subscript_difference(PAIR, tensor([1, 0], dtype=torch.uint8), [5], [6, 5]),
    "integer beside an array": subscript_difference(
        tensor([[[5], [6]]]), (0, slice(None), tensor([0])), [[5], [6]], [[5, 6]]
    ),
    "empty segment": Difference(
        lambda: torch.segment_reduce(tensor([2.0]), "max", lengths=tensor([1, 0])),
        [2.0, -np.inf],
        lambda: strew.segment_reduce([2.0], strew.Plan.from_offsets([0, 1, 1]), reduce="max"),
        [2.0, 0.0],
    ),
}


@pytest.mark.filterwarnings("ignore:indexing with dtype torch.uint8")
@pytest.mark.parametrize("name", DIFFERENCES)
def test_difference(name):
    DIFFERENCES[name].check()
