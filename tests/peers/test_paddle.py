"""strew against Paddle's CPU kernels."""

import numpy as np
import paddle
import pytest
from comparing import Difference, assert_same_bits, element_cases, generators, random_values
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import strew

TYPES = ["f4", "f8", "i4", "i8"]


def call(function, *arguments, **options):
    tensors = [paddle.to_tensor(a) if isinstance(a, np.ndarray) else a for a in arguments]
    return function(*tensors, **options).numpy()


@pytest.mark.parametrize("reduce", ["assign", "add", "mul", "multiply", "amin", "amax", "mean"])
@given(element_cases(TYPES, negative=True, min_updates=1), st.booleans())
def test_put_along_axis(reduce, case, include_self):
    arguments = (*case, reduce, include_self, False)
    assert_same_bits(strew.put_along_axis(*arguments), call(paddle.put_along_axis, *arguments))


@given(element_cases(TYPES, negative=True, min_updates=1))
def test_take_along_axis(case):
    data, index, _, axis = case
    arguments = (data, index, axis, False)
    assert_same_bits(strew.take_along_axis(*arguments), call(paddle.take_along_axis, *arguments))


@given(element_cases(TYPES, negative=True, smaller=False, min_updates=1), st.data())
def test_broadcasting(case, choices):
    data, index, values, axis = case
    corner = tuple(slice(choices.draw(st.sampled_from([side, 1]))) for side in data.shape)
    arguments = (data, index[corner], values[corner], axis, "add")
    assert_same_bits(strew.put_along_axis(*arguments), call(paddle.put_along_axis, *arguments))
    arguments = (data, index[corner], axis)
    assert_same_bits(strew.take_along_axis(*arguments), call(paddle.take_along_axis, *arguments))


@given(hnp.array_shapes(max_dims=4), st.sampled_from(TYPES), generators, st.data())
def test_index_put(shape, dtype, rng, choices):
    data = random_values(rng, shape, dtype)
    indexed = shape[: choices.draw(st.integers(1, len(shape)))]
    if choices.draw(st.booleans()):
        indices = (rng.random(indexed) < 0.7,)
    else:
        index_shape = choices.draw(hnp.array_shapes(max_dims=2))
        indices = tuple(rng.integers(-side, side, index_shape) for side in indexed)
    values, accumulate = random_values(rng, data[indices].shape, dtype), choices.draw(st.booleans())
    assert_same_bits(
        strew.index_put(data, indices, values, "add" if accumulate else "assign"),
        call(paddle.index_put, data, tuple(map(paddle.to_tensor, indices)), values, accumulate),
    )


def put_difference(reduce, data, index, values, theirs, ours, dtype="f4"):
    arguments = (np.array(data, dtype), np.array(index), np.array(values, dtype), 0, reduce)
    return Difference(
        lambda: call(paddle.put_along_axis, *arguments),
        theirs,
        lambda: strew.put_along_axis(*arguments),
        ours,
    )


HALF_ZERO, HALF_ONES, FIRST = np.zeros(1, "f2"), np.ones(3000, "f2"), np.zeros(3000, "i8")
DIFFERENCES = {
    "nan": put_difference("amax", [1], [0, 0], [2, np.nan], [2.0], [np.nan]),
    "zeros": put_difference("amax", [-0.0], [0], [0], [-0.0], [0.0]),
    "integer mean": put_difference("mean", [200], [0], [200], [72], [200], "u1"),
    "long index": put_difference(
        "add", [[0, 0]], [[0], [0]], [[1], [2]], [[3.0, 0.0]], [[3.0, 3.0]]
    ),
    "float16": put_difference("add", [1], [0], [1], RuntimeError, [2.0], "f2"),
    "bool": put_difference("assign", [0], [0], [1], RuntimeError, [True], "?"),
    "complex": put_difference("assign", [0], [0], [1j], RuntimeError, [1j], "c8"),
    "halves in index_put": Difference(
        lambda: call(paddle.index_put, HALF_ZERO, (paddle.to_tensor(FIRST),), HALF_ONES, True),
        [2048.0],
        lambda: strew.index_put(HALF_ZERO, FIRST, HALF_ONES, "add"),
        [3000.0],
    ),
}


@pytest.mark.parametrize("name", DIFFERENCES)
def test_difference(name):
    DIFFERENCES[name].check()
