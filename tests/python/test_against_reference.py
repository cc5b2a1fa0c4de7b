"""Seeded calls of every function, on every path, against the plain loop."""

import itertools
from functools import partial

import numpy as np
import pytest
import reference
from generators import (
    DTYPES,
    REDUCTIONS,
    Calls,
    byte_swapped,
    on_any_path,
    pick,
    reductions_of,
    relaid,
    statistic,
    values,
    with_gaps,
)
from reference import assert_same_bits

import strew
from strew._probe import STRATEGIES, probe

WRITERS = {
    "scatter": Calls.elements,
    "scatter_slices": Calls.slices,
    "index_put": Calls.subscript,
    "scatter_nd": Calls.tuples,
    "put_along_axis": Calls.along_axis,
}
READERS = {
    "gather": Calls.elements,
    "gather_slices": Calls.slices,
    "index_get": Calls.subscript,
    "gather_nd": Calls.batched_tuples,
    "take_along_axis": Calls.along_axis,
}

every_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)


def seeded(*keys):
    return np.random.default_rng(list("".join(map(str, keys)).encode()))


def as_held(rng, array):
    return relaid(rng, byte_swapped(array) if rng.random() < 0.15 else array)


def check_result(result, out, expected):
    if out is None:
        assert result.flags.c_contiguous
        assert result.flags.writeable
    else:
        assert result is out
    if not result.dtype.isnative:
        result = byte_swapped(result.view(expected.dtype)).view(expected.dtype)
    assert_same_bits(result, expected)


@every_dtype
@pytest.mark.parametrize("name", WRITERS)
def test_writing(name, dtype):
    rng = seeded(name, dtype)
    for reduce, include_self, _ in itertools.product(REDUCTIONS, [True, False], range(4)):
        calls = Calls(rng, dtype)
        data, index, keywords, shape = WRITERS[name](calls)
        updates = values(rng, () if rng.random() < 0.15 else shape, dtype)
        keywords |= calls.options | {"reduce": reduce, "include_self": include_self}
        expected = getattr(reference, name)(data, index, updates, **keywords)
        held = as_held(rng, data)
        before = held.tobytes()
        out = pick(rng, [None, held, as_held(rng, np.zeros_like(data))])
        function = getattr(strew, name)
        result = on_any_path(rng, function, held, index, as_held(rng, updates), out=out, **keywords)
        check_result(result, out, expected)
        assert out is held or held.tobytes() == before


@every_dtype
@pytest.mark.parametrize("name", READERS)
def test_reading(name, dtype):
    rng = seeded(name, dtype)
    for _ in range(30):
        calls = Calls(rng, dtype)
        data, index, keywords, shape = READERS[name](calls)
        keywords |= calls.options | {"fill": values(rng, (), dtype)}
        expected = getattr(reference, name)(data, index, **keywords)
        assert expected.shape == shape
        out = pick(rng, [None, as_held(rng, np.zeros(shape, dtype))])
        function = getattr(strew, name)
        result = on_any_path(rng, function, as_held(rng, data), index, out=out, **keywords)
        check_result(result, out, expected)


@every_dtype
def test_segment_reduce(dtype):
    rng = seeded("segments", dtype)
    for reduce, _ in itertools.product(REDUCTIONS, range(8)):
        calls = Calls(rng, dtype, longest=9)
        src, axis = calls.data()
        size = int(rng.integers(1, 6))
        index = calls.index((src.shape[axis],), size)
        if calls.options["bounds"] == "drop" and rng.random() < 0.5:
            size = None
        return_arg = reduce in ("min", "max") and dtype.kind != "c"
        arguments = (size, reduce, axis, values(rng, (), dtype), return_arg)
        expected = reference.segment_reduce(src, index, *arguments, **calls.options)
        if size is not None and rng.random() < 0.4:
            index, calls.options = strew.Plan(index, size, **calls.options), {}
        function = partial(strew.segment_reduce, **calls.options)
        result = on_any_path(rng, function, as_held(rng, src), index, *arguments)
        if return_arg:
            assert_same_bits(result[1], expected[1])
            result, expected = result[0], expected[0]
        assert_same_bits(result, expected)


@every_dtype
def test_statistics(dtype):
    rng = seeded("statistics", dtype)
    for reduce, _ in itertools.product(reductions_of(dtype), range(8)):
        calls = Calls(rng, dtype, longest=9)
        (src, axis), size = calls.data(), int(rng.integers(1, 6))
        src, index = with_gaps(rng, src), calls.index((src.shape[axis],), size)
        keywords, result_type = statistic(rng, reduce, dtype)
        return_arg = reduce in ("min", "max") and result_type.kind != "c" and rng.random() < 0.5
        arguments = (size, reduce, axis, values(rng, (), result_type), return_arg)
        expected = reference.segment_reduce(src, index, *arguments, **keywords, **calls.options)
        if rng.random() < 0.3:
            index = strew.Plan(index, size, **calls.options)
        shape = (expected[0] if return_arg else expected).shape
        out = pick(rng, [None, as_held(rng, np.zeros(shape, result_type))])
        function = partial(strew.segment_reduce, out=out, **keywords, **calls.options)
        result = on_any_path(rng, function, as_held(rng, src), index, *arguments)
        if return_arg:
            assert_same_bits(result[1], expected[1])
            result, expected = result[0], expected[0]
        check_result(result, out, expected)


every_float = pytest.mark.parametrize(
    "dtype", [dtype for dtype in DTYPES if "float" in dtype.name], ids=str
)


def perhaps_planned(rng, calls, index, size):
    return strew.Plan(index, size, **calls.options) if rng.random() < 0.3 else index


@every_float
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_propagate(dtype, reduce):
    rng = seeded("propagate", dtype, reduce)
    for _ in range(12):
        calls = Calls(rng, dtype, longest=9)
        x, edges = values(rng, calls.shape(pick(rng, [1, 2, 3])), dtype), (calls.count(),)
        size = pick(rng, [None, 4])
        lengths = len(x), size or len(x)
        ends = [calls.index(edges, length) for length in lengths]
        shape = [pick(rng, [n, n, n, 1]) for n in edges + x.shape[1:]][: rng.integers(x.ndim + 1)]
        weights = pick(rng, [None, *[values(rng, tuple(shape), dtype)] * 3])
        return_arg = reduce in ("min", "max") and rng.random() < 0.7
        keywords = calls.options | {"reduce": reduce, "fill": 2.5, "return_arg": return_arg}
        expected = reference.propagate(x, *ends, size, weights, **keywords)
        ends = [perhaps_planned(rng, calls, *pair) for pair in zip(ends, lengths, strict=True)]
        result = on_any_path(
            rng, strew.propagate, as_held(rng, x), *ends, size, weights, **keywords
        )
        if return_arg:
            assert_same_bits(result[1], expected[1])
            result, expected = result[0], expected[0]
        assert_same_bits(result, expected)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("channels", [3, 16, 37])
def test_packed_heads_that_are_split_between_threads(strategy, channels):
    rng = seeded("heads", channels)
    x, weights = (rng.standard_normal(shape, "f4") for shape in [(5, 7, channels), (12, 7)])
    arguments = x, rng.integers(5, size=12), rng.integers(2, size=12), 2, weights
    strew.set_num_threads(7)
    result, _ = probe(partial(strew.propagate, *arguments), strategy=strategy, miniature=True)
    assert_same_bits(result, reference.propagate(*arguments))


@every_float
def test_edge_dot(dtype):
    rng = seeded("edge_dot", dtype)
    for _ in range(30):
        calls = Calls(rng, dtype, longest=5)
        row = (*calls.shape(pick(rng, [0, 1, 2])), pick(rng, [0, 1, 3, 8, 16, 23, 50]))
        (x, y), edges = (values(rng, (n, *row), dtype) for n in (3, 5)), (calls.count(),)
        ends = calls.index(edges, 3), calls.index(edges, 5)
        keywords = calls.options | {"fill": 2.5}
        expected = reference.edge_dot(x, y, *ends, **keywords)
        ends = [perhaps_planned(rng, calls, *pair) for pair in zip(ends, (3, 5), strict=True)]
        out = pick(rng, [None, as_held(rng, np.zeros_like(expected))])
        operands = as_held(rng, x), as_held(rng, y), *ends
        check_result(
            on_any_path(rng, strew.edge_dot, *operands, out=out, **keywords), out, expected
        )


@every_float
@pytest.mark.parametrize("log", [False, True])
def test_segment_softmax(dtype, log):
    rng = seeded("softmax", dtype, log)
    for _ in range(15):
        calls = Calls(rng, dtype, longest=6)
        src = values(rng, calls.shape(pick(rng, [1, 2, 3])), dtype)
        axis = int(rng.integers(-src.ndim, src.ndim))
        index = calls.index((src.shape[axis],), 3)
        keywords = calls.options | {"size": 3, "axis": axis, "fill": 2.5}
        expected = reference.segment_softmax(src, index, is_log=log, **keywords)
        src, index = as_held(rng, src.copy()), perhaps_planned(rng, calls, index, 3)
        out = pick(rng, [None, src, as_held(rng, np.zeros_like(expected))])
        result = on_any_path(rng, strew.segment_softmax, src, index, log=log, out=out, **keywords)
        check_result(result, out, expected)


@every_dtype
def test_a_plan_gives_the_bits_of_its_index(dtype):
    rng = seeded("plan", dtype)
    for reduce in REDUCTIONS:
        calls = Calls(rng, dtype, longest=9)
        data = values(rng, calls.shape(2), dtype)
        index = calls.index((calls.count(),), len(data))
        src = values(rng, (len(index), data.shape[1]), dtype)
        plan = strew.Plan(index, len(data), **calls.options)
        assert_same_bits(
            on_any_path(rng, strew.scatter_slices, data, plan, src, reduce=reduce),
            reference.scatter_slices(data, index, src, reduce=reduce, **calls.options),
        )
        assert_same_bits(
            on_any_path(rng, strew.gather_slices, data, plan),
            reference.gather_slices(data, index, **calls.options),
        )


@pytest.mark.parametrize("ufunc", [np.add, np.multiply, np.minimum, np.maximum])
@pytest.mark.parametrize("dtype", [np.dtype("i2"), np.dtype("u8"), np.dtype(">i4")], ids=str)
def test_at_matches_numpy(ufunc, dtype):
    rng = seeded("at", ufunc.__name__, dtype)
    for _ in range(20):
        calls = Calls(rng, dtype.newbyteorder("="))
        calls.options = {"bounds": "raise", "allow_negative": True}
        data, index, _, shape = calls.subscript()
        updates = values(rng, shape, calls.dtype)
        ours = data.astype(dtype)
        assert strew.at(ufunc, ours, index, updates) is None
        cells = np.arange(data.size).reshape(data.shape)[index]
        ufunc.at(data.reshape(-1), np.ravel(cells), updates.ravel())
        assert_same_bits(ours.astype(data.dtype), data)


@pytest.mark.parametrize("name", WRITERS)
def test_few_updates_in_place_on_a_byte_swapped_array(name):
    rng = seeded("swapped", name)
    data = values(rng, (40, 50), np.dtype("f4"))
    index, updates, keywords = {
        "scatter": ([[3, 99, 3]], [[1.5, 2, 3]], {"axis": 1}),
        "scatter_slices": ([3], 2.5, {"axis": 1}),
        "index_put": (np.s_[2:4, [1, 99, 1]], [1.5, 2, 3], {}),
        "scatter_nd": ([[1, 2], [99, 0], [1, 2]], [1.5, 2, 3], {}),
        "put_along_axis": ([7, 9999, 7], [1.5, 2, 3], {"axis": None}),
    }[name]
    index = index if isinstance(index, tuple) else np.array(index)
    keywords |= {"reduce": "mean", "bounds": "drop"}
    expected = getattr(reference, name)(data, index, np.array(updates, "f4"), **keywords)
    swapped = byte_swapped(data)
    assert getattr(strew, name)(swapped, index, updates, out=swapped, **keywords) is swapped
    assert_same_bits(swapped.astype("f4"), expected)


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype.itemsize > 1], ids=str)
def test_any_subscript_of_a_small_part_of_a_byte_swapped_array(dtype):
    rng = seeded("part", dtype)
    for reduce, _ in itertools.product(REDUCTIONS, range(8)):
        calls = Calls(rng, dtype)
        part, index, _, shape = calls.subscript()
        data, updates = values(rng, (200, *part.shape), dtype), values(rng, shape, dtype)
        keywords = calls.options | {"reduce": reduce, "include_self": bool(rng.integers(2))}
        expected = data.copy()
        expected[7] = reference.index_put(data[7, ...], index, updates, **keywords)
        index = (slice(7, 8), *index)
        shape = strew.index_get(data, index, **calls.options).shape
        held = relaid(rng, byte_swapped(data))
        result = on_any_path(
            rng, strew.index_put, held, index, updates.reshape(shape), out=held, **keywords
        )
        check_result(result, held, expected)


@pytest.mark.parametrize(
    "subscript",
    [
        (),
        ...,
        None,
        True,
        False,
        np.True_,
        np.s_[:, [0, 1], ..., [1, 2]],
        np.s_[:, 0, ..., [1, 2]],
        np.s_[:, ..., [0, 1], [1, 2]],
        np.s_[:, [0, 1], None, [1, 2]],
        np.s_[:, True, :, [1, 2]],
        np.s_[:, [0], False],
        np.s_[1, 2, 3],
        np.s_[np.int8(1), np.uint64(2), np.array(3)],
        np.s_[[]],
        np.s_[[[0], [1]], (0, 1, 2)],
        np.s_[range(2), 5:1],
        np.s_[:: 10**30, -(10**30) :, :: -(10**30)],
        np.s_[None, 1, None, ::-2, None],
    ],
    ids=repr,
)
def test_subscripts_follow_numpy(subscript):
    data = np.arange(24).reshape(2, 3, 4)
    expected = np.array(data[subscript])
    result = strew.index_get(data, subscript)
    assert_same_bits(result, expected)
    assert not np.shares_memory(result, data)
    written = data.copy()
    written[subscript] = -expected
    assert_same_bits(strew.index_put(data, subscript, -expected), written)


@pytest.mark.parametrize("number", [2**63, 2**64 - 1, 2**70 + 3, -(2**70) - 1, -(2**63) - 1])
@pytest.mark.parametrize("bounds", ["drop", "clip", "wrap"])
def test_integers_beyond_64_bits_follow_the_bounds_rule(number, bounds):
    data = np.arange(1, 15).reshape(2, 7)
    column = reference.resolve(number, 7, bounds)
    expected = [0, 0] if column is None else data[:, column].tolist()
    assert strew.index_get(data, (..., number), bounds=bounds).tolist() == expected
    with pytest.raises(IndexError, match=f"{number}.*length 7"):
        strew.index_get(data, (..., number))


def test_rank_zero_acts_as_length_one():
    assert_same_bits(strew.scatter(np.array(2), 0, 5, reduce="add"), np.array(7))
    assert_same_bits(strew.scatter(np.array(2), [0, -1], [5, 1], reduce="add"), np.array(8))
    assert_same_bits(strew.gather([4, 5], 1), np.array(5))
    assert_same_bits(strew.put_along_axis(np.array(2), [0], 3, None), np.array(3))


def test_an_empty_index_tuple_addresses_everything():
    result = strew.scatter_nd([1, 2], np.zeros((2, 0), int), [[10, 20], [30, 40]], "add")
    assert result.tolist() == [41, 62]


@pytest.mark.parametrize("reduce", ["add", "mean"])
def test_long_runs_among_short_ones_keep_their_order(reduce):
    rng = seeded("runs", reduce)
    keys = np.sort(rng.integers(0, 300, 400))
    keys[::50] = rng.integers(0, 300, 8)  # Some keys come back after other runs.
    index = np.repeat(keys, rng.choice([1, 40, 600, 3000], len(keys)))
    src = rng.standard_normal(len(index))
    expected = np.bincount(index, src, 300)
    if reduce == "mean":
        expected /= np.maximum(np.bincount(index, minlength=300), 1)
    result, _ = probe(partial(strew.segment_reduce, src, index, 300, reduce), strategy="owners")
    assert_same_bits(result, expected)


@pytest.mark.parametrize("width", [2, 3, 100, 128])
def test_a_packed_mask_selects_from_short_rows_with_gaps(width):
    data = np.arange(3 * 701 * (width + 1)).reshape(3, 701, -1)[:, :700, width:0:-1]
    mask = seeded("mask", width).random(data.shape) < 0.5
    assert_same_bits(strew.index_get(data, mask), data[mask])


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8", "c16"])
@pytest.mark.parametrize("width", [2, 3, 4, 300])
def test_a_new_result_from_fortran_data(dtype, width):
    data = seeded("fortran", width).integers(0, 100, (width, 333)).astype(dtype).T
    expected = data.copy()
    expected[5] = 1
    assert_same_bits(strew.scatter_slices(data, [5], 1), expected)
