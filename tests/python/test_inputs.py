"""Arrays as users hold them."""

import array
import collections
import tracemalloc

import ml_dtypes
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from generators import BFLOAT16, DTYPES, byte_swapped, values
from reference import assert_same_bits

import strew


def read_only(given):
    given = given.copy()
    given.flags.writeable = False
    return given


class Subclass(np.ndarray):
    pass


HOLDERS = {
    "list": np.ndarray.tolist,
    "tuple": lambda given: tuple(given.tolist()),
    "list of scalars": list,
    "read-only": read_only,
    "byte-swapped": byte_swapped,
    "subclass": lambda given: given.view(Subclass),
    "memoryview": memoryview,
    "array.array": lambda given: array.array(given.dtype.char, given),
    "series": lambda given: pd.Series(given, index=np.arange(len(given))[::-1]),
    "column": lambda given: pd.DataFrame({"a": given, "b": given})["b"],
    "nullable": lambda given: pd.Series(pd.array(given)),
    "categorical": lambda given: pd.Series(given, dtype="category"),
    "pandas index": pd.Index,
    "arrow": pa.array,
    "arrow slice": lambda given: pa.array([None, *given])[1:],
    "arrow chunks": lambda given: pa.chunked_array([given[:1], given[1:]]),
    "arrow in pandas": lambda given: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(given))),
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_every_operand(hold):
    data, index, src = np.array([1.5, 2, 3]), np.array([2, 0, 2]), np.array([0.1, 0.2, 0.3])
    result = strew.scatter(hold(data), hold(index), hold(src), reduce="add")
    assert type(result) is np.ndarray
    assert_same_bits(result, np.array([1.5 + 0.2, 2, 3 + 0.1 + 0.3]))
    assert_same_bits(strew.index_get(hold(data), (hold(index),)), data[index])
    assert strew.segment_reduce([1, 2, 4], strew.Plan(hold(index), 3)).tolist() == [2, 0, 5]


def test_pandas_columns_of_objects_and_masks():
    numbers = pd.Series([1, 0], dtype=object)
    assert strew.scatter([7.0, 7.0], numbers, numbers).tolist() == [0, 1]
    assert strew.index_get([4, 5], pd.Series([1, 0]) > 0).tolist() == [4]
    with pytest.raises(TypeError):
        strew.gather([4, 5], pd.Series([1, None], dtype="Int64"))


@pytest.mark.parametrize("hold", [pa.array, lambda items: pa.chunked_array([items])])
def test_arrow_columns_that_dlpack_cannot_carry(hold):
    for numbers in [1.0, None], [1, None]:
        assert_same_bits(strew.gather(hold(numbers), [1, 0]), np.array([np.nan, 1]))
        assert_same_bits(strew.scatter([0.0, 0.0], [1, 0], hold(numbers)), np.array([np.nan, 1]))
    flags = hold([True, False, True])
    assert_same_bits(strew.segment_reduce(flags, [0, 1, 0]), np.array([True, False]))
    assert strew.index_get([4, 5, 6], flags).tolist() == [4, 6]
    for dtype in "M8[ms]", "m8[us]":
        times = np.array([5, "NaT"], dtype)
        assert strew.gather(hold(times), [1, 0]).tobytes() == times[::-1].tobytes()
    with pytest.raises(ValueError, match="out must be an array to write to"):
        strew.gather([4, 5], [1, 0], out=hold([0, 0]))


def test_arrow_memory_is_used_where_it_lies():
    column = pa.array(np.arange(10**6))
    assert peak_bytes(lambda: strew.gather(column, [1])) < 10**5


@pytest.mark.skipif(int(pa.__version__.split(".")[0]) < 27, reason="older ones may not export it")
def test_an_arrow_column_of_tensors():
    rows = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(6).reshape(3, 2))
    assert strew.gather_slices(rows, [2]).tolist() == [[4, 5]]


@pytest.mark.parametrize(
    "index",
    [pa.array([1, None]), pa.array([True, None]), pd.Series([1, None], dtype="Int64")],
    ids=["arrow", "arrow mask", "pandas"],
)
def test_an_index_with_a_null_is_refused_by_name(index):
    with pytest.raises(TypeError, match="missing values"):
        strew.index_get([4, 5], index)


class MaskedOnReading:
    def __array__(self, dtype=None, copy=None):
        return np.ma.array([[1, 0]], mask=[[0, 1]])


@pytest.mark.parametrize(
    "given",
    [
        [np.ma.array([1, 0], mask=[0, 1])],
        ([1, 0], np.ma.array([1, 0], mask=[0, 1])),
        [[1, np.ma.masked]],
        collections.deque([np.ma.array([1, 0], mask=[0, 1])]),
        MaskedOnReading(),
    ],
    ids=["list", "later row", "constant", "deque", "__array__"],
)
def test_a_mask_inside_a_container_is_not_lost(given):
    data = np.zeros((2, 2))
    for name, call in {
        "data": lambda: strew.gather_slices(given, [0]),
        "index": lambda: strew.gather(data, given),
        "src": lambda: strew.scatter(data, [[0, 0]], given),
    }.items():
        with pytest.raises(TypeError, match=f"{name} holds a masked array"):
            call()


def test_memory_maps(tmp_path):
    np.save(tmp_path / "data.npy", np.zeros(4, np.float32))
    mapped = np.load(tmp_path / "data.npy", mmap_mode="r+")
    assert strew.scatter(mapped, [1], [5], out=mapped) is mapped
    frozen = np.load(tmp_path / "data.npy", mmap_mode="r")
    assert strew.gather(frozen, [1, 0]).tolist() == [5, 0]
    with pytest.raises(ValueError, match="read-only"):
        strew.scatter(frozen, [1], [5], out=frozen)


def test_empty_lists_take_the_type_that_is_needed():
    for dtype in ("?", "u1", "M8[s]", BFLOAT16):
        data = np.ones(2, dtype)
        assert_same_bits(strew.scatter(data, [], []), data)
        assert_same_bits(strew.index_get(data, []), data[:0])
        assert_same_bits(strew.scatter([], [], data[:0]), data[:0])
        assert_same_bits(strew.segment_reduce([], [], 2, "assign", out=data), np.zeros(2, dtype))
    assert strew.segment_reduce([], []).shape == (0,)
    assert strew.segment_reduce([], strew.Plan([], 2), fill=3).tolist() == [3, 3]


def test_index_lists_that_no_signed_type_holds():
    assert strew.gather([4, 5, 6], [2**64 - 1, 1], bounds="wrap").tolist() == [4, 5]
    assert strew.gather([4, 5, 6], [np.uint64(2), -3]).tolist() == [6, 4]
    assert strew.gather([4, 5, 6], [2**80, -(2**80), -2], bounds="clip").tolist() == [6, 4, 5]
    assert strew.gather_slices([4, 5, 6], 2**80, bounds="drop") == 0
    with pytest.raises(IndexError, match=f"{2**80} at position 1"):
        strew.gather([4, 5, 6], [0, 2**80])


@pytest.mark.parametrize(
    "dtype",
    [
        "M8[ns]",
        ">m8[s]",
        "S4",
        "U2",
        ">U4",
        "V16",
        np.longdouble,
        ml_dtypes.float8_e4m3fn,
        ml_dtypes.float8_e5m2,
        [("a", "i4"), ("b", "f4")],
        [("a", ">i4"), ("b", "<f4")],
    ],
    ids=str,
)
def test_other_types_are_assigned_and_gathered(dtype):
    dtype = np.dtype(dtype)
    native = dtype.newbyteorder("=")
    raw = np.repeat(np.arange(65, 68, dtype=np.uint32), 4).view(np.uint8)
    clean = np.concatenate([raw[16 * i :][: dtype.itemsize] for i in range(3)]).view(native)
    data = clean.copy() if dtype.isnative else clean.astype(dtype)
    first, second, third = (clean[i : i + 1].tobytes() for i in range(3))
    assert strew.gather(data, [2, 9], bounds="drop").tobytes() == third + bytes(dtype.itemsize)
    assert strew.gather(data, [9], bounds="drop", fill=data[1:2]).tobytes() == second
    assert strew.scatter(data, [0], data[2:]).dtype == native
    strew.scatter(data, [2], data[:1], out=data)
    assert data.astype(native).tobytes() == first + second + first
    with pytest.raises(TypeError):
        strew.scatter(data, [0], data[2:], reduce="add")
    with pytest.raises(TypeError, match="does not convert"):
        strew.scatter(data, [0], np.zeros(1, np.int64))


def test_other_types_must_match_or_convert_safely():
    seconds, days = np.zeros(1, "M8[s]"), np.zeros(1, "M8[D]")
    assert strew.scatter(seconds, [0], np.datetime64(5, "s")).view("i8") == [5]
    assert strew.scatter(np.zeros(1, "S4"), [0], [b"ab"]).tolist() == [b"ab"]
    with pytest.raises(TypeError, match="does not convert"):
        strew.scatter(days, [0], seconds)
    with pytest.raises(TypeError, match="does not convert"):
        strew.scatter(np.zeros(1, "S2"), [0], [b"abcd"])
    with pytest.raises(ValueError, match="out has type"):
        strew.gather(seconds, [0], out=days)


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", ["f4", ">f4", "f8", "i8", BFLOAT16], ids=str)
def test_a_broadcast_value_is_never_written_out(dtype):
    data, index = np.zeros((2, 1000), np.float32), np.zeros(2000, int)
    src = np.broadcast_to(np.ones(1000, dtype), (2000, 1000))
    assert peak_bytes(lambda: strew.scatter_slices(data, index, src, 0, "add", out=data)) < 10**5
    assert (data[0] == 2000).all()


@pytest.mark.parametrize("dtype", ["f4", BFLOAT16], ids=str)
def test_arrays_are_used_without_a_copy(dtype):
    data = np.zeros((1000, 1000), dtype).T
    assert peak_bytes(lambda: strew.gather(data.view(Subclass), [[1]])) < 10**5
    assert peak_bytes(lambda: strew.put_along_axis(data, [1001], 5, None, out=data)) < 10**5
    assert data[1, 1] == 5
    assert peak_bytes(lambda: strew.take_along_axis(data, [1001], None)) < 10**5


def test_a_large_result_is_an_ordinary_array():
    result = strew.gather_slices(np.arange(4.0), np.arange(2**17) % 4)
    assert result.flags.owndata
    result.flags.writeable = False
    result.flags.writeable = True
    result.resize(2**18, refcheck=False)
    assert result[2**17 - 2 : 2**17 + 1].tolist() == [2, 3, 0]
    assert np._core.multiarray.get_handler_name() == "default_allocator"


@pytest.mark.parametrize("order", "CF")
def test_flattened_values_may_have_spare_axes_in_any_layout(order):
    result = strew.put_along_axis(np.zeros((2, 2), order=order), [1, 3], [[7, 8]], None)
    assert result.tolist() == [[0, 7], [0, 8]]


def test_reading_a_slice_into_the_same_array():
    data = np.arange(12).reshape(3, 4)
    subscript = np.s_[:0:-1, [3, 0, 0, 1]]
    expected = data[subscript]
    assert np.array_equal(strew.index_get(data, subscript, out=data[1:]), expected)


@pytest.mark.parametrize(
    "given",
    [
        [True, False],
        [True, 2],
        [[1, 2], (3, 4.5)],
        [False, 1, 2.5, 3j],
        [np.int64(-3), np.float64(0.5)],
        [np.float32(1), np.float32(2)],
        [[np.int8(1)], [np.int16(300)]],
        [np.True_, np.False_],
        [np.complex64(1j), 2.5],
        [2**53 + 1, 0.5],
        [2**63, 2**63 + 1],
        [[[-0.0]], [[np.nan]]],
        [[], []],
        [np.arange(2), [2, 3]],
        1j,
    ],
    ids=repr,
)
def test_lists_are_read_as_numpy_reads_them(given):
    assert_same_bits(strew.index_get(given, ...), np.array(given))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_list_of_numpy_scalars_keeps_their_type(dtype):
    given = values(np.random.default_rng(0), (9,), dtype)
    assert_same_bits(strew.index_get(list(given), ...), given)


def test_lists_that_are_no_arrays():
    endless = []
    endless.append(endless)
    for given in ([[1, 2], [3]], [[1], 2], [1, [2]], endless):
        with pytest.raises(ValueError, match="data is not an array"):
            strew.index_get(given, ...)


def test_byte_order_within_nested_records():
    dtype = np.dtype(
        [("a", ">i2", (2,)), ("b", [("c", "u1"), ("d", ">f4")]), ("e", "<u2"), ("f", "S5")]
    )
    data = np.array([((1, 2), (3, 4.5), 6, b"seven"), ((8, 9), (10, 11.5), 12, b"x")], dtype)
    for out in (None, np.zeros(2, dtype), np.zeros(2, dtype.newbyteorder())):
        assert (strew.gather(data, [1, 0], out=out) == data[::-1]).all()
        assert (strew.scatter(data, [1, 0], data, out=out) == data[::-1]).all()


@pytest.mark.parametrize("length", [4, 400])
def test_an_out_that_is_the_data_in_the_other_byte_order(length):
    data = np.arange(length, dtype="i4")
    expected = data.copy()
    expected[1] += 5
    assert np.array_equal(strew.scatter(data, [1], 5, reduce="add", out=data.view(">i4")), expected)


def test_inputs_that_overlap_a_byte_swapped_target():
    data = np.zeros(400, ">i4")
    data[:2] = 1, 0
    expected = data.astype("i4")
    raw = data.view("<i4")[:2].copy()
    expected[[1, 0]] += raw
    strew.scatter(data, data[:2], data.view("<i4")[:2], reduce="add", out=data)
    assert np.array_equal(data, expected)


def test_a_dictionary_column_keeps_its_nulls():
    table, expected = pa.table({"a": pd.Categorical([10.0, None, 20, 10])}), [10, np.nan, 20, 10]
    for given in table["a"], table["a"].chunk(0), table, table.to_batches()[0]:
        assert_same_bits(strew.segment_reduce(given, [0, 1, 2, 3]).ravel(), np.array(expected))
    assert_same_bits(strew.scatter(np.zeros(4), [0, 1, 2, 3], table["a"]), np.array(expected))
    assert_same_bits(strew.gather_slices([table["a"]], 0), np.array(expected))
    with pytest.raises(TypeError, match="float64"):
        strew.scatter([[0, 0]], [[0, 0]], [pa.chunked_array([[1, None]]).dictionary_encode()])
    with pytest.raises(TypeError, match="missing values"):
        strew.gather([4, 5], pa.array([1, None]).dictionary_encode(null_encoding="encode"))


def test_a_mask_inside_any_sequence_is_not_lost():
    rows = collections.UserList([np.ma.array([1.0, 2], mask=[0, 1])] * 2)
    for given in rows, [rows, rows]:
        with pytest.raises(TypeError, match="src holds a masked array"):
            strew.segment_reduce(given, [0, 0])
    assert strew.segment_reduce(collections.UserList([range(2)] * 2), [0, 0]).tolist() == [[0, 2]]


@pytest.mark.parametrize("hold", [pa.table, pd.DataFrame])
def test_columns_of_mixed_units_do_not_overflow(hold):
    table = hold({"a": np.array(["9999"], "M8[s]"), "b": np.ones(1, "M8[ns]")})
    with pytest.raises(ValueError, match=r"^data .*(does not fit|[Oo]verflow)"):
        strew.gather_slices(table, [0])
