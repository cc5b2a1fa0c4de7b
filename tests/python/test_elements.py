"""Records and strings of any size, and the conversion of dates, durations and strings."""

import datetime

import numpy as np
import pandas as pd
import pytest

import strew

DTYPES = [
    np.dtype(spelling)
    for spelling in (
        "S3",
        "U5",
        ">U5",
        "U100",
        "V6",
        "V24",
        [("a", "i4"), ("b", "f8")],
        [("a", ">i2", (3,)), ("b", [("c", "u1"), ("d", ">U2")]), ("e", "<u2")],
    )
]


def random_elements(rng, shape, dtype):
    array = np.zeros(shape, dtype)
    if dtype.names:
        for name in dtype.names:
            array[name] = random_elements(rng, array[name].shape, dtype[name].base)
    elif dtype.kind == "U":
        letters = rng.integers(65, 1000, (*shape, dtype.itemsize // 4), np.uint32)
        array[...] = letters.view(dtype.newbyteorder("="))[..., 0]
    elif dtype.kind in "SV":
        array[...] = rng.integers(1, 256, (*shape, dtype.itemsize), np.uint8).view(dtype)[..., 0]
    else:
        array[...] = rng.integers(1, 100, shape)
    return array


def assert_same(result, expected):
    assert result.shape == expected.shape
    assert result.tobytes() == expected.astype(result.dtype).tobytes()


ROWS, CELLS = np.array([3, -1, 9, 0, 3]), np.array([[1, 0, 9], [1, 3, -2]])
MASK = np.arange(12).reshape(4, 3) % 5 == 1

# Each takes the data and a function that makes values of a shape.
CALLS = {
    "scatter": lambda d, v: (strew.scatter, d, CELLS, v(3, 4)),
    "scatter a scalar": lambda d, v: (strew.scatter, d, CELLS, v(), 1),
    "scatter at rank 0": lambda d, v: (strew.scatter, d[1, 1, ...], 0, v()),
    "scatter_slices": lambda d, v: (strew.scatter_slices, d, ROWS, v(5, 1)),
    "scatter columns": lambda d, v: (strew.scatter_slices, d, ROWS, v(4, 5), -1),
    "scatter nothing": lambda d, v: (strew.scatter_slices, d, [], v(0, 3)),
    "scatter by a plan": lambda d, v: (strew.scatter_slices, d, strew.Plan([3, 3], 4), v(2, 3)),
    "scatter_nd": lambda d, v: (strew.scatter_nd, d, CELLS.T, v(3)),
    "index_put": lambda d, v: (strew.index_put, d, np.s_[::-2, None, ROWS], v(1, 1, 5)),
    "index_put by a mask": lambda d, v: (strew.index_put, d, MASK, v(3)),
    "put_along_axis": lambda d, v: (strew.put_along_axis, d, CELLS[:1], v(4, 1), 1),
    "put flat": lambda d, v: (strew.put_along_axis, d, ROWS + 4, v(5), None),
    "gather": lambda d, v: (strew.gather, d, CELLS),
    "gather at rank 0": lambda d, v: (strew.gather, d[1, 1, ...], [0, 1]),
    "gather_slices": lambda d, v: (strew.gather_slices, d, CELLS, -1),
    "gather from nothing": lambda d, v: (strew.gather_slices, d[:0], ROWS),
    "gather_nd": lambda d, v: (strew.gather_nd, d, CELLS.T),
    "index_get": lambda d, v: (strew.index_get, d, np.s_[ROWS, ..., 1:]),
    "index_get one": lambda d, v: (strew.index_get, d, (2, 1)),
    "index_get by a mask": lambda d, v: (strew.index_get, d, MASK),
    "take_along_axis": lambda d, v: (strew.take_along_axis, d, CELLS[:1], 1),
    "take flat": lambda d, v: (strew.take_along_axis, d, ROWS + 4, None),
    "segment_reduce": lambda d, v: (strew.segment_reduce, d, ROWS[1:], 5, "assign"),
}


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", CALLS)
def test_elements_move_as_their_numbers_do(name, dtype):
    """The same call on each element's number in a table says which element belongs where."""
    table = random_elements(np.random.default_rng(0), (40,), dtype)
    table[0] = np.zeros((), dtype)
    takes_fill = not name.startswith(("scatter", "put", "index_put"))

    def run(element_of, order, fill, out=None):
        def values(*shape):
            return element_of(20 + np.arange(np.prod(shape, dtype=int)).reshape(shape))

        data = np.array(element_of(np.arange(1, 13).reshape(4, 3)), order=order)
        function, *arguments = CALLS[name](data, values)
        options = {"fill": element_of(fill)} if takes_fill and fill else {}
        out = arguments[0] if isinstance(out, str) else out
        result = function(*arguments, bounds="drop", out=out, **options)
        assert result is out or (out is None and result.dtype == result.dtype.newbyteorder("="))
        return result

    for order, fill in ("C", 0), ("F", 13):
        expected = table[run(np.asarray, order, fill), ...]
        outs = [None, np.empty(expected.shape[::-1], dtype.newbyteorder()).T]
        for out in outs + ["in place"] * (not takes_fill):
            assert_same(run(lambda numbers: table[numbers, ...], order, fill, out), expected)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_many_elements_and_overlap(dtype):
    rng = np.random.default_rng(1)
    data, index = random_elements(rng, (20_000,), dtype), rng.permutation(20_000)
    before = data.copy()
    assert_same(strew.index_get(data, index), before[index])
    assert_same(strew.gather(data, index, out=data), before[index])
    assert_same(strew.scatter(data, index, data, out=data), before)
    assert_same(strew.scatter(data, index, data[index].astype(dtype.newbyteorder())), before)


def test_errors_count_in_whole_elements():
    data = np.array([["a", "b"], ["c", "d"]], ">U5")
    before = data.copy()
    with pytest.raises(IndexError, match=r"index 7 at position \(0, 1\) .* axis 0 of length 2"):
        strew.scatter(data, [[0, 7]], "e", out=data)
    with pytest.raises(ValueError, match=r"shape \(3,\), which does not broadcast to \(1, 2\)"):
        strew.scatter_slices(data, [0], ["e", "f", "g"], out=data)
    with pytest.raises(TypeError, match="U5 can be assigned, but not reduced"):
        strew.scatter(data, [[0]], "e", reduce="max", out=data)
    with pytest.raises(ValueError, match="out has type"):
        strew.gather(data, [[0]], out=np.zeros((1, 1), "S20"))
    with pytest.raises(ValueError, match="overlaps itself"):
        strew.gather(data[0], [0, 1], out=np.lib.stride_tricks.as_strided(data, (2,), (4,)))
    assert_same(data, before)
    with pytest.raises(ValueError, match="limit the rank to 31"):
        strew.index_get(np.zeros((1,) * 32, "S3"), ...)


@pytest.mark.parametrize(
    ("dtype", "given", "expected"),
    [
        ("M8[ns]", np.datetime64("NaT", "s"), "NaT"),
        (">M8[s]", np.datetime64("2020-01-02"), "2020-01-02T00:00:00"),
        ("M8[D]", np.array(["2020-02"], ">M8[M]"), "2020-02-01"),
        ("M8[D]", datetime.date(2020, 1, 2), "2020-01-02"),
        ("M8[ns]", [datetime.datetime(2020, 1, 2, 3)], "2020-01-02T03"),
        ("M8[ns]", pd.Timestamp(5), 5),
        ("M8[s]", pd.NaT, "NaT"),
        ("m8[s]", pd.NaT, "NaT"),
        ("m8[ms]", np.timedelta64(2, "s"), 2000),
        ("m8[us]", datetime.timedelta(seconds=1), 10**6),
        ("U5", "ab", "ab"),
        ("U5", np.str_(""), ""),
        (">U2", np.array(["a"]), "a"),
        ("U7", np.array([b"abc"]), "abc"),
        ("S5", np.bytes_(b"abc"), b"abc"),
    ],
    ids=repr,
)
def test_safe_casts(dtype, given, expected):
    data, expected = np.ones(1, dtype), np.array([expected], dtype)
    assert_same(strew.gather(data, [1], bounds="drop", fill=given), expected)
    assert_same(strew.segment_reduce(data, [1], 2, "assign", fill=given)[:1], expected)
    assert_same(strew.scatter(data, [0], given, out=data), expected)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_nat_without_a_unit():
    for dtype, nat in ("M8[ns]", np.datetime64("NaT")), ("m8[s]", np.timedelta64("NaT")):
        assert np.isnat(strew.gather(np.zeros(1, dtype), [1], bounds="drop", fill=nat)).all()


@pytest.mark.parametrize(
    ("dtype", "given"),
    [
        ("M8[D]", np.datetime64(1, "s")),
        ("M8[s]", np.timedelta64(1, "s")),
        ("M8[s]", "2020-01-01"),
        ("M8[ns]", pd.Timestamp(0, tz="UTC")),
        ("m8[s]", 1),
        ("U3", "abcd"),
        ("U30", 1),
        ("S5", "a"),
        ("U5", None),
        ([("a", "i8"), ("b", "f8")], np.zeros(1, [("a", "i4"), ("b", "f8")])),
    ],
    ids=repr,
)
def test_other_casts_are_refused(dtype, given):
    with pytest.raises(TypeError, match="src has type .* does not convert"):
        strew.scatter(np.zeros(1, dtype), [0], given)


def test_a_date_beyond_the_range_of_a_finer_unit():
    data, days = np.zeros(1, "M8[ns]"), np.array(["2000-01-01", "3000-01-01"], "M8[D]")
    with pytest.raises(ValueError, match=r"does not fit datetime64\[ns\]"):
        strew.scatter(data, [0, 0], days)
    assert strew.scatter(data, [0], days) == days[0]


def test_a_broadcast_string_is_converted_once():
    src = np.broadcast_to(np.array("a"), (2**40, 2))
    with pytest.raises(ValueError, match="does not broadcast"):
        strew.scatter_slices(np.zeros((1, 2), "U5"), [0], src)


@pytest.mark.parametrize(
    ("dtype", "times"),
    [
        ("M8[ns]", [datetime.date(9999, 1, 1), pd.Timestamp(1)]),
        ("M8[ns]", [datetime.date(9999, 1, 1), pd.NaT]),
        ("M8[ns]", [np.datetime64("9999-01-01"), np.datetime64(1, "ns")]),
        ("M8[ns]", [np.array(["9999-01-01"], "M8[D]"), np.array([1], "M8[ns]")]),
        ("m8[ns]", [datetime.timedelta(days=200_000), pd.Timedelta(1)]),
        ("m8[us]", [datetime.timedelta.max, datetime.timedelta(0)]),
    ],
)
def test_times_of_mixed_units_do_not_overflow(dtype, times):
    data = np.zeros(np.shape(np.array(times, object)), dtype)
    with pytest.raises(ValueError, match=r"values .*(does not fit|[Oo]verflow)"):
        strew.index_put(data, [0, 1], times)


def test_times_of_mixed_units_that_fit_are_exact():
    times = [datetime.date(1970, 1, 2), pd.Timestamp(1)]
    assert strew.index_put(np.zeros(2, "M8[ns]"), [0, 1], times).tolist() == [86400 * 10**9, 1]
