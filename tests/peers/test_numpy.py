"""Subscripts, `ufunc.at` and the along-axis functions against NumPy's."""

import numpy as np
import pytest
from comparing import Difference, assert_same_bits, element_cases, generators, random_values
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import strew

REAL_TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]
ALL_TYPES = [*REAL_TYPES, "f2", "c8", "c16"]
UFUNCS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


@st.composite
def arrays(draw, dtypes, min_dims=0, min_side=0):
    """In any order of axes, with steps of either sign."""
    shape = draw(hnp.array_shapes(min_dims=min_dims, max_dims=5, min_side=min_side, max_side=4))
    steps = [draw(st.sampled_from([1, 1, -1, 2])) for _ in shape]
    room = tuple(side * abs(step) for side, step in zip(shape, steps, strict=True))
    base = random_values(draw(generators), room, draw(st.sampled_from(dtypes)))
    view = base[(*(slice(None, None, step) for step in steps), ...)]
    return view.transpose(draw(st.permutations(range(len(shape)))))


def draw_index_array(draw, rng, length, common_shape):
    trailing = common_shape[draw(st.integers(0, len(common_shape))) :]
    shape = [draw(st.sampled_from([side, side, 1])) for side in trailing]
    dtype = np.dtype(draw(st.sampled_from(["i8", "i4", "i1", "u1", "u8"])))
    index = rng.integers(-length if dtype.kind == "i" else 0, length, shape).astype(dtype)
    return index.tolist() if index.size and draw(st.booleans()) else index


def draw_mask(rng, shape, common_shape):
    mask = np.zeros(shape, bool)
    count = common_shape[-1] if common_shape[-1] <= mask.size else min(mask.size, 1)
    mask.flat[rng.permutation(mask.size)[:count]] = True
    return mask


@st.composite
def subscripts(draw, shape):
    rng = draw(generators)
    common_shape = draw(hnp.array_shapes(max_dims=3, min_side=1, max_side=4))
    kinds = ["array"] * 4 + ["slice"] * 3 + ["integer", "mask", "new", "true", "ellipsis", "end"]
    entries, axis = [], 0
    while axis < len(shape):
        kind, length = draw(st.sampled_from(kinds)), shape[axis]
        has_ellipsis = any(entry is ... for entry in entries)
        if kind == "end" and not has_ellipsis:
            break
        if kind == "ellipsis" and not has_ellipsis:
            entry, span = ..., draw(st.integers(0, len(shape) - axis))
        elif kind in ("new", "true"):
            entry, span = None if kind == "new" else True, 0
        elif kind == "integer" and length:
            entry, span = draw(st.integers(-length, length - 1)), 1
        elif kind == "array" and length:
            entry, span = draw_index_array(draw, rng, length, common_shape), 1
        elif kind == "mask" and all(shape[axis:]):
            span = draw(st.integers(1, len(shape) - axis))
            entry = draw_mask(rng, shape[axis : axis + span], common_shape)
        else:
            entry, span = draw(st.slices(length)), 1
        entries.append(entry)
        axis += span
    return entries[0] if len(entries) == 1 and draw(st.booleans()) else tuple(entries)


@st.composite
def subscript_cases(draw, dtypes):
    """An array, a valid subscript, and values that broadcast to what it selects."""
    data = draw(arrays(dtypes, min_side=draw(st.sampled_from([1, 1, 1, 0]))))
    subscript = draw(subscripts(data.shape))
    selected = np.shape(data[subscript])
    trailing = selected[draw(st.integers(0, len(selected))) :]
    shape = tuple(draw(st.sampled_from([side, side, 1])) for side in trailing)
    return data, subscript, random_values(draw(generators), shape, data.dtype)


def assigned(data, subscript, values):
    data = data.copy()
    data[subscript] = values
    return data


def after_at(at, data, *arguments):
    data = data.copy()
    assert at(data, *arguments) is None
    return data


def written_out(data, subscript, values):
    """NumPy is given every value, so that only the order of the index decides its result."""
    return np.broadcast_to(values, np.shape(data[subscript])).copy()


@given(subscript_cases(ALL_TYPES))
def test_index_get(case):
    data, subscript, _ = case
    assert_same_bits(strew.index_get(data, subscript), data[subscript])


@given(subscript_cases(ALL_TYPES))
def test_index_put(case):
    data, subscript, values = case
    expected = assigned(data, subscript, written_out(*case))
    assert_same_bits(strew.index_put(data, subscript, values), expected)
    strew.index_put(data, subscript, values, out=data)
    assert_same_bits(data, expected)


@pytest.mark.parametrize("reduce", UFUNCS)
@given(subscript_cases(REAL_TYPES))
def test_ufunc_at(reduce, case):
    data, subscript, values = case
    expected = after_at(UFUNCS[reduce].at, data, subscript, written_out(*case))
    assert_same_bits(strew.index_put(data, subscript, values, reduce), expected)
    strew.at(UFUNCS[reduce], data, subscript, values)
    assert_same_bits(data, expected)


small_shapes = hnp.array_shapes(min_dims=0, max_dims=2, max_side=3)
any_entries = st.one_of(
    st.integers(-4, 3),
    st.slices(3),
    st.sampled_from([None, ..., 1.0, "a"]),
    hnp.arrays("i8", small_shapes, elements=st.integers(-4, 3)),
    hnp.arrays("?", small_shapes).filter(np.any),
)


@given(arrays(["f4"], min_side=1), st.lists(any_entries, max_size=4).map(tuple))
def test_any_subscript_is_accepted_or_refused_as_numpy_does(data, subscript):
    try:
        expected = data[subscript]
    except IndexError:
        is_float_or_text = any(isinstance(entry, float | str) for entry in subscript)
        with pytest.raises((IndexError, TypeError) if is_float_or_text else IndexError):
            strew.index_get(data, subscript)
    else:
        assert_same_bits(strew.index_get(data, subscript), expected)


@given(arrays(ALL_TYPES, min_dims=1, min_side=1), small_shapes, generators, st.data())
def test_take(data, index_shape, rng, choices):
    axis = choices.draw(st.integers(-data.ndim, data.ndim - 1))
    mode = choices.draw(st.sampled_from(["raise", "clip", "wrap"]))
    reach = data.shape[axis] if mode == "raise" else 20
    index = rng.integers(-reach, reach, index_shape)
    actual = strew.gather_slices(data, index, axis, bounds=mode, allow_negative=mode != "clip")
    assert_same_bits(actual, np.take(data, index, axis, mode=mode))


@given(element_cases(ALL_TYPES, negative=True, smaller=False), st.data())
def test_along_axis(case, choices):
    data, index, values, axis = case
    corner = tuple(slice(choices.draw(st.sampled_from([None, 1]))) for _ in data.shape)
    index, values = index[corner], values[corner]
    taken = np.take_along_axis(data, index, axis)
    assert_same_bits(strew.take_along_axis(data, index, axis), taken)
    expected = after_at(np.put_along_axis, data, index, values, axis)
    assert_same_bits(strew.put_along_axis(data, index, values, axis), expected)


@given(generators, st.integers(0, 200), st.sampled_from(["?", "u1", "i8", "f4", "f8"]))
def test_bincount(rng, count, dtype):
    index, weights = rng.integers(0, 9, count), random_values(rng, (count,), dtype)
    expected = np.bincount(index, weights).astype("f8")
    assert_same_bits(strew.segment_reduce(weights, index, dtype=np.float64), expected)
    assert_same_bits(strew.segment_reduce(index, index, reduce="count"), np.bincount(index))


def at_difference(reduce, data, values, theirs, ours):
    index = [0] * len(values)
    return Difference(
        lambda: after_at(UFUNCS[reduce].at, data, index, values),
        theirs,
        lambda: strew.index_put(data, index, values, reduce),
        ours,
    )


def assign_difference(dtype, value, theirs, ours):
    arguments = np.zeros(1, dtype), [0], np.array([value])
    return Difference(
        lambda: assigned(*arguments), theirs, lambda: strew.index_put(*arguments), ours
    )


def take_difference(arguments, mode, theirs, ours):
    return Difference(
        lambda: np.take(*arguments, mode=mode),
        theirs,
        lambda: strew.gather_slices(*arguments, bounds=mode),
        ours,
    )


DIFFERENCES = {
    "halves": at_difference("add", np.zeros(1, "f2"), np.ones(3000, "f2"), [2048.0], [3000.0]),
    "complex order": at_difference("max", np.array([1 + 0j]), [-5 + 0j], [1 + 0j], [-5 + 0j]),
    "zeros": at_difference("max", np.zeros(1), [-0.0], [-0.0], [0.0]),
    "wider values": at_difference(
        "add", np.ones(1, "f4"), np.array([2**-24 + 2**-50]), [1 + 2**-23], [1.0]
    ),
    "integer too large": assign_difference("i1", 300, [44], ValueError),
    "float into integer": assign_difference("i1", 1.5, [1], TypeError),
    "huge index": take_difference(
        ([1, 2, 3], np.array([2**64 - 1], "u8")), "raise", [3], IndexError
    ),
    "clipping a negative index": take_difference(([1, 2, 3], [-1]), "clip", [1], [3]),
    "bool index": take_difference(([1, 2, 3], [True, False]), "raise", [2, 1], TypeError),
    "bad index of an empty slice": take_difference(
        (np.zeros((0, 3)), [7], 1), "raise", [], IndexError
    ),
}


@pytest.mark.parametrize("name", DIFFERENCES)
def test_difference(name):
    DIFFERENCES[name].check()
