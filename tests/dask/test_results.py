"""For every chunking, the bits are those of one machine."""

import dask
import dask.array as da
import ml_dtypes
import numpy as np
import pytest
from generators import pick, reductions_of, statistic, with_gaps
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from reference import assert_same_bits

import strew
import strew.dask

TYPES = ["?", "i1", "i4", "i8", "u2", "u8", "f2", ml_dtypes.bfloat16, "f4", "f8", "c8", "c16"]
REDUCTIONS = ["assign", "add", "mul", "min", "max", "mean"]

seeded = settings(max_examples=100, derandomize=True, database=None, deadline=None)
generators = st.integers(0, 2**32).map(np.random.default_rng)
modes = st.sampled_from(["raise", "defer", "drop", "clip", "wrap"])
index_options = st.fixed_dictionaries({"bounds": modes, "allow_negative": st.booleans()})


def random_values(rng, shape, dtype):
    """Integers over their whole range; floats with a few NaN, infinities, zeros and ties."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    parts = rng.standard_normal((*shape, 2))
    special = rng.random(parts.shape) < rng.choice([0, 0.05, 1])
    parts[special] = rng.choice([np.nan, np.inf, 0.0, -0.0, 0.0, -0.0, 1, -1], special.sum())
    return (parts.view(complex) if dtype.kind == "c" else parts)[..., 0].astype(dtype)


def random_index(rng, shape, length, options):
    raises = options["bounds"] in ("raise", "defer")
    reach = length + 3 * (not raises or length == 0 or rng.random() < 0.2)
    dtype = np.dtype(rng.choice(["i8", "i4", "i1", "u1", "u8"]))
    is_negative = dtype.kind == "i" and (options["allow_negative"] or reach > length)
    return rng.integers(-reach if is_negative else 0, reach, shape).astype(dtype)


def chunked(rng, array, most_cuts=2):
    """Uneven chunks, some of them empty."""
    cuts = [np.sort(rng.integers(0, n + 1, rng.integers(most_cuts + 1))) for n in array.shape]
    chunks = [np.diff([0, *at, n]).tolist() for at, n in zip(cuts, array.shape, strict=True)]
    return da.from_array(array, tuple(map(tuple, chunks)))


def check(function, rng, arrays, *arguments, most_cuts=2, **options):
    """The same result or, where the index is bad, the same message."""
    operands = [chunked(rng, array, most_cuts) for array in arrays]
    with dask.config.set({"array.chunk-size": int(rng.choice([24, 2**20]))}):
        lazy = getattr(strew.dask, function)(*operands, *arguments, **options)
    try:
        expected = getattr(strew, function)(*arrays, *arguments, **options)
    except IndexError as error:
        with pytest.raises(IndexError) as caught:
            dask.compute(lazy)
        assert function == "gather_slices" or str(caught.value) == str(error)
        return
    if not isinstance(expected, tuple):
        lazy, expected = (lazy,), (expected,)
    for promised, actual, wanted in zip(lazy, dask.compute(*lazy), expected, strict=True):
        assert (promised.dtype, promised.shape) == (wanted.dtype, wanted.shape)
        assert_same_bits(np.asarray(actual), wanted)


@st.composite
def layouts(draw):
    """The shape of data, an axis, and the shape of an index."""
    least = draw(st.sampled_from([1, 1, 1, 1, 0]))
    shape = draw(hnp.array_shapes(max_dims=3, min_side=least, max_side=4))
    index_shape = draw(hnp.array_shapes(min_dims=0, max_dims=3, min_side=least, max_side=4))
    return shape, draw(st.integers(-len(shape), len(shape) - 1)), index_shape


@pytest.mark.parametrize("dtype", TYPES, ids=lambda dtype: np.dtype(dtype).name)
@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("include_self", [True, False])
def test_every_type_and_reduction(include_self, reduce, dtype):
    rng = np.random.default_rng([include_self, REDUCTIONS.index(reduce), TYPES.index(dtype)])
    data, src = random_values(rng, (20, 5), dtype), random_values(rng, (60, 5), dtype)
    index = rng.zipf(1.4, 60) % 20
    lazy = strew.dask.scatter_slices(
        da.from_array(data, (8, 5)),
        da.from_array(index, 25),
        da.from_array(src, (6, 5)),
        reduce=reduce,
        include_self=include_self,
    )
    expected = strew.scatter_slices(data, index, src, 0, reduce, include_self=include_self)
    assert_same_bits(lazy.compute(), expected)


@settings(seeded, max_examples=300)
@given(layouts(), st.sampled_from(TYPES), st.sampled_from(REDUCTIONS), index_options, generators)
def test_scatter_slices(layout, dtype, reduce, options, rng):
    shape, axis, index_shape = layout
    full = shape[:axis] + index_shape + shape[axis:][1:]
    src_shape = [1 if rng.random() < 0.15 else n for n in full][rng.choice([0, 0, 0, 1, 9]) :]
    arrays = (
        random_values(rng, shape, dtype),
        random_index(rng, index_shape, shape[axis], options),
        random_values(rng, src_shape, dtype),
    )
    check("scatter_slices", rng, arrays, axis, reduce, include_self=rng.random() < 0.5, **options)


@seeded
@given(layouts(), st.sampled_from(TYPES), index_options, generators)
def test_gather_slices(layout, dtype, options, rng):
    shape, axis, index_shape = layout
    arrays = random_values(rng, shape, dtype), random_index(rng, index_shape, shape[axis], options)
    check("gather_slices", rng, arrays, axis, fill=1, **options)


@seeded
@given(layouts(), st.sampled_from(TYPES), st.sampled_from(REDUCTIONS), index_options, generators)
def test_segment_reduce(layout, dtype, reduce, options, rng):
    (shape, axis, _), size = layout, int(rng.integers(6))
    arrays = random_values(rng, shape, dtype), random_index(rng, shape[axis], size, options)
    check("segment_reduce", rng, arrays, size, reduce, axis, 1, **options)


@seeded
@given(st.sampled_from(TYPES[:-2]), st.sampled_from(["min", "AMAX"]), index_options, generators)
def test_positions_of_min_and_max(dtype, reduce, options, rng):
    arrays = random_values(rng, (2, 30), dtype), random_index(rng, 30, 9, options)
    check("segment_reduce", rng, arrays, 9, reduce, 1, return_arg=True, most_cuts=6, **options)


@pytest.mark.parametrize("dtype", list(map(np.dtype, TYPES)), ids=lambda dtype: dtype.name)
def test_statistics(dtype):
    rng = np.random.default_rng(list(dtype.name.encode()))
    for reduce in 3 * reductions_of(dtype):
        # Few groups of many updates are reduced a chunk at a time, and the others are not.
        size, options = int(pick(rng, [2, 3, 12])), {"bounds": pick(rng, ["raise", "drop"])}
        shape, axis = pick(rng, [((60,), 0), ((40, 3), 0), ((2, 40), 1)])
        src = with_gaps(rng, random_values(rng, shape, dtype))
        index = random_index(rng, shape[axis], size, options | {"allow_negative": True})
        keywords, result_type = statistic(rng, reduce, dtype)
        return_arg = reduce in ("min", "max") and result_type.kind != "c" and rng.random() < 0.6
        arguments = (size, reduce, axis, 1, return_arg)
        check("segment_reduce", rng, (src, index), *arguments, **options, **keywords)


@pytest.mark.parametrize("reduce", ["add", "mul", "mean"])
@pytest.mark.parametrize("dtype", ["f2", "f8", "c8"])
def test_any_order_is_exact_where_nothing_rounds(dtype, reduce):
    rng = np.random.default_rng(0)
    src, index = rng.choice([1, -1, np.nan], (200, 2)).astype(dtype), rng.integers(0, 3, 200)
    lazy = strew.dask.segment_reduce(
        chunked(rng, src), index, 4, reduce, order="any", skip_nan=True
    )
    assert np.array_equal(
        lazy.compute(), strew.segment_reduce(src, index, 4, reduce, skip_nan=True)
    )


@pytest.mark.parametrize("dtype", ["i8", "f8"])
@pytest.mark.parametrize(("last", "size", "expected"), [(1, 2, [8, 8]), (-1, 3, [8, 0, 9])])
def test_a_sum_of_zero_is_not_taken_for_an_empty_group(dtype, last, size, expected):
    src, index = np.tile(np.array([1, 1, 1, last], dtype), 4), np.tile([0, 0, 1, 1], 4)
    lazy = strew.dask.segment_reduce(da.from_array(src), index, size, fill=9, order="any")
    assert lazy.compute().tolist() == expected


@pytest.mark.parametrize("dtype", ["?", "u2", "f2", "f8", "c8", "m8[s]"])
def test_group_reduce(dtype):
    rng, dtype = np.random.default_rng(list(dtype.encode())), np.dtype(dtype)
    reductions = ["min", "max", "first", "count"] if dtype.kind == "m" else reductions_of(dtype)
    for reduce in reductions + ["argmin", "argmax"] * (dtype.kind != "c"):
        with np.errstate(invalid="ignore"):
            src = random_values(rng, (2, 4, 6, 2), "f8" if dtype.kind == "m" else dtype)
            src = with_gaps(rng, src).astype(dtype)
        if rng.random() < 0.3:
            src = np.ma.array(src, mask=rng.random(src.shape) < 0.3, fill_value=src.flat[0])
        labels = [rng.integers(-1, 3, (4, 6)).astype(pick(rng, ["i1", "f4"])) for _ in range(2)]
        labels, size = pick(rng, [(tuple(labels), (3, 4)), (tuple(labels[:1]), (3,))])
        options = {"size": size, "axis": 1, "skip_nan": rng.random() < 0.7}
        lazy_labels = tuple(pick(rng, [each, chunked(rng, each)]) for each in labels)
        lazy_src = pick(rng, [src, chunked(rng, src)])
        lazy = strew.dask.group_reduce(lazy_src, lazy_labels, reduce, **options)
        expected = strew.group_reduce(src, labels, reduce, **options)
        assert (lazy.dtype, lazy.shape) == (expected.dtype, expected.shape)
        assert_same_bits(lazy.compute(), expected)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("chunks", [((0, 1),), ((1, 0, 2),), ((0, 2), (2,)), ((2,), (1, 0, 1))])
def test_group_reduce_of_empty_chunks(chunks, masked):
    shape = tuple(map(sum, chunks))
    values = np.arange(1.0, np.prod(shape) + 1).reshape(shape)
    labels = (values % 2).astype(int)
    if masked:
        values, labels = np.ma.masked_equal(values, 3), np.ma.masked_array(labels, values == 2)
    lazy_values, lazy_labels = (da.from_array(a, chunks, asarray=False) for a in (values, labels))
    expected = strew.group_reduce(values, labels, size=2)
    for pair in (lazy_values, labels), (values, lazy_labels), (lazy_values, lazy_labels):
        assert_same_bits(strew.dask.group_reduce(*pair, size=2).compute(), expected)
    joint = strew.dask.group_reduce(lazy_values, (lazy_labels, lazy_labels), size=(2, 2))
    assert_same_bits(joint.compute(), strew.group_reduce(values, (labels, labels), size=(2, 2)))


def test_lazy_labels_need_a_size_and_are_checked_against_it():
    labels = np.array([0, -1, 1, 5])
    assert strew.dask.group_reduce(da.ones(4), labels).shape == (6,)
    with pytest.raises(TypeError, match="size is required"):
        strew.dask.group_reduce(da.ones(4), da.from_array(labels))
    with pytest.raises(IndexError, match="label 5 at position 3 is out of range for size 2"):
        strew.dask.group_reduce(da.ones(4), da.from_array(labels, 2), size=2).compute()


def reduce_all(values, reduce):
    src, index = da.from_array(values, len(values) // 10 + 1), np.zeros(len(values), "i1")
    return strew.dask.segment_reduce(src, index, 1, reduce).compute().item()


@pytest.mark.parametrize("reduce", ["add", "SUM"])
def test_a_sum_of_halves_does_not_stall(reduce):
    assert reduce_all(np.ones(3000, "f2"), reduce) == 3000


@pytest.mark.parametrize("reduce", ["mul", "multiply", "Prod"])
def test_a_product_of_halves_may_leave_their_range(reduce):
    assert reduce_all(np.repeat([16, 1 / 16], 20).astype("f2"), reduce) == 1


@pytest.mark.parametrize("dtype", ["i1", "u4", "i8", "u8"])
def test_an_integer_mean_is_the_floor_of_the_exact_one(dtype):
    limits = np.iinfo(dtype)
    for extreme in (limits.min, limits.max):
        for values in ([extreme] * 70_000, [extreme] * 70_000 + [limits.max // 3]):
            assert reduce_all(np.array(values, dtype), "Mean") == sum(values) // len(values)


def test_a_row_that_nothing_hits_keeps_its_bits():
    signalling_nans = np.array([0x7F81, 0xFF83], "u2")
    data = signalling_nans.view(ml_dtypes.bfloat16)
    out = strew.dask.scatter_slices(data, [0], 1, reduce="mean").compute()
    assert out.view("u2")[1] == signalling_nans[1]


@pytest.mark.parametrize(
    ("values", "labels", "options"),
    [
        (np.ones((2, 0)), np.zeros((2, 0), int), {"size": 2}),
        (np.ones((2, 0)), da.zeros((2, 0), dtype=int, chunks=1), {"size": 2}),
        (np.ones((2, 4, 6)), (np.full(2, -1), np.full(2, -1)), {}),
        (np.ones((2, 4, 6), "M8[s]"), (np.full(2, -1), np.full(2, -1)), {}),
        (np.ones((0, 4, 2), "M8[s]"), [0, 1, 0, 1], {"axis": 1}),
        (np.ones((0, 4), "M8[s]"), np.zeros(0, int), {"size": 2}),
        (np.ma.masked_all((0, 4, 2), int), [0, 1, 0, 1], {"axis": 1}),
        (np.ma.masked_all((0, 4)), np.zeros(0, int), {"size": 2}),
        (np.ma.masked_all((2, 4), int), [-1, -1], {}),
    ],
)
@pytest.mark.parametrize("reduce", ["max", "argmin", "count"])
def test_group_reduce_of_empty_shapes(values, labels, options, reduce):
    lazy = strew.dask.group_reduce(da.from_array(values, 1), labels, reduce, **options)
    assert_same_bits(lazy.compute(), strew.group_reduce(values, labels, reduce, **options))


def test_group_reduce_of_types_that_are_only_moved():
    records = np.ma.array([(1, 2), (3, 4)], "i4,f8", mask=[(0, 1), (0, 0)])
    for values, first in (records, (3, 4)), (np.array([np.nan, 2], np.longdouble), 2):
        lazy = strew.dask.group_reduce(da.from_array(values, 1), [0, 0], "first")
        assert lazy.compute().tolist() == [first]


def test_a_dropped_integer_need_not_fit():
    src, drop = da.from_array(np.array([[300, 1, 2]] * 2), 1), {"axis": 1, "bounds": "drop"}
    lazy = strew.dask.segment_reduce(src, [5, 0, -1], 1, dtype="i1", **drop)
    assert_same_bits(lazy.compute(), np.int8([[3], [3]]))
    for updates in src, [300, 1, 2]:
        lazy = strew.dask.scatter_slices(
            np.zeros((2, 1), "i1"), [-1, 0, 0], updates, allow_negative=False, **drop
        )
        assert_same_bits(lazy.compute(), np.int8([[2], [2]]))
    with pytest.raises(ValueError, match="300"):
        strew.dask.segment_reduce(src, [-1, 0, 5], 1, dtype="i1", **drop).compute()


def test_an_empty_list_takes_the_type_that_is_asked_for():
    assert_same_bits(strew.dask.segment_reduce([], [], 2, dtype="i1").compute(), np.int8([0, 0]))
