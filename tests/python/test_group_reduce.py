"""group_reduce's labels, missing values, types and defaults. tests/peers compares its values."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from generators import BFLOAT16, DTYPES, reductions_of, values
from reference import assert_same_bits

from strew import group_reduce

NAN = np.nan
DAYS = np.array(["2020-01-02", "NaT", "2020-01-01", "2020-01-05"], "M8[D]")


@pytest.mark.parametrize(
    "labels",
    [
        [0, 1, -1, 0],
        (0, 1, -7, 0),
        [0, 1, None, 0],
        (0, 1, None, 0),
        [0, 1, pd.NA, 0],
        (0, 1, pd.NA, 0),
        pa.table({"a": pd.Categorical([0, 1, None, 0])})["a"],
        [0.0, 1.0, NAN, -0.0],
        np.array([0, 1, -0.5, 0], ">f4"),
        np.ma.array([False, True, True, False], mask=[0, 0, 1, 0]),
        np.ma.array([0, 1, 2**64 - 1, 0], mask=[0, 0, 1, 0], dtype="u8"),
        np.ma.array([0, 1, 0.5, 0], mask=[0, 0, 1, 0]),
        pd.Categorical(["a", "b", None, "a"]),
        pd.Series(["a", "b", None, "a"], dtype="category"),
        pd.CategoricalIndex(["a", "b", None, "a"]),
        pd.Series([0, 1, None, 0], dtype="UInt8"),
        pd.Series([0, 1, None, 0], dtype="int32[pyarrow]"),
        pa.array([False, True, None, False]),
        pa.chunked_array([[0, 1], [None, 0]]),
    ],
    ids=lambda labels: type(labels).__name__,
)
@pytest.mark.parametrize("size", [None, 2])
def test_a_missing_label_belongs_to_no_group(labels, size):
    assert group_reduce([1.0, 2, 4, 8], labels, size=size).tolist() == [9, 2]


def test_a_rare_missing_label_is_found_too():
    labels = np.zeros(10_000, int)
    labels[1] = -1
    assert group_reduce(labels + 1, labels, "count", size=1) == 9999


def test_a_categorical_has_a_group_for_each_category():
    assert group_reduce([1], pd.Categorical(["a"], ["a", "b"])).tolist() == [1, 0]


@pytest.mark.parametrize(
    "column",
    [
        np.ma.array([5, 2, 99, 3], mask=[0, 0, 1, 0]),
        np.ma.array([5.0, 2, 99, 3], mask=[0, 0, 1, 0]),
        pd.Series([5, 2, None, 3], dtype="Int16"),
        pd.array([5, 2, None, 3], dtype="Float32"),
        pd.Series([5, 2, None, 3], dtype="int64[pyarrow]"),
        pa.array([5, 2, None, 3]),
        pa.array([5, 2, None, 3]).dictionary_encode(null_encoding="encode"),
        pd.Series(pd.arrays.ArrowExtensionArray(pa.array([5, 2, None, 3]).dictionary_encode())),
        pd.Categorical([5.0, 2, None, 3]),
        pd.Series([5, 2, None, 3], dtype="category"),
        pd.Series([5, 2, None, 3], dtype=object),
        [5.0, 2, None, 3],
        [5, 2, pd.NA, 3],
        pa.chunked_array([[5.0], [2, None, 3]]),
    ],
    ids=lambda column: type(column).__name__,
)
@pytest.mark.parametrize("skip_nan", [True, False])
def test_a_missing_value_is_no_member(column, skip_nan):
    expected = {"count": [2, 1], "mean": [3.5, 3], "first": [5, 3], "argmax": [0, 3]}
    for reduce, result in expected.items():
        assert group_reduce(column, [0, 0, 1, 1], reduce, skip_nan=skip_nan).tolist() == result


def test_a_null_costs_an_integer_no_digit():
    assert group_reduce(pa.array([2**62 + 1, None]), [0, 0]).tolist() == [2**62 + 1]
    for column in [2**62 + 1, None], pd.Categorical.from_codes([0, -1], [2**62 + 1]):
        assert group_reduce(column, [0, 0]).tolist() == [2**62 + 1]


@pytest.mark.parametrize("reduce", ["sum", "count", "last", "std", "argmin"])
def test_a_mask_acts_element_by_element(reduce):
    rng = np.random.default_rng(0)
    cube, mask = rng.normal(size=(3, 4, 5, 2)), rng.random((3, 4, 5, 2)) < 0.5
    labels = rng.integers(-1, 6, (4, 5))
    masked = group_reduce(np.ma.array(cube, mask=mask), labels, reduce, axis=1, skip_nan=False)
    assert masked.shape == (3, 6, 2)
    assert_same_bits(masked, group_reduce(np.where(mask, NAN, cube), labels, reduce, axis=1))


def test_nan_spreads_unless_it_is_skipped():
    column = np.ma.array([NAN, 1, NAN, 2], mask=[1, 0, 0, 0])
    assert_same_bits(group_reduce(column, [0, 0, 1, 1], skip_nan=False), np.array([1, NAN]))


def test_labels_of_any_rank_and_number():
    grid, rows, columns = np.arange(6).reshape(2, 3), [[0, 0, 0], [1, 1, -1]], [[0, 1, 0]] * 2
    assert group_reduce(grid, rows).tolist() == [3, 7]
    assert group_reduce(grid, rows, "argmax").tolist() == [2, 4]
    assert group_reduce(grid, (rows, columns)).tolist() == [[2, 1], [3, 4]]
    assert group_reduce(grid, (rows, columns), size=(3, 2)).shape == (3, 2)
    assert group_reduce(grid, (rows,), size=(3,)).tolist() == [3, 7, 0]
    assert group_reduce(grid, [1, 1, 0], axis=-1).tolist() == [[2, 1], [5, 7]]
    assert group_reduce(grid, 1).tolist() == [np.zeros((2, 3)).tolist(), grid.tolist()]
    assert group_reduce([], []).shape == (0,)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_types_and_empty_groups(dtype):
    column = values(np.random.default_rng(0), (3,), dtype)
    for reduce in reductions_of(dtype):
        kind = dtype.kind if dtype != BFLOAT16 else "f"
        expected = dtype
        if reduce == "count" or (kind in "bi" and reduce in ("add", "mul")):
            expected = np.int64
        elif kind in "biu" and reduce not in ("assign", "min", "max", "first", "last"):
            expected = np.uint64 if reduce in ("add", "mul") else np.float64
        has_nan = np.dtype(expected).kind in "fcV"
        empty = {"add": 0, "count": 0, "mul": 1}.get(reduce, NAN if has_nan else 0)
        assert_same_bits(group_reduce(column, [1] * 3, reduce)[:1], np.array([empty], expected))
        assert group_reduce(column, [1] * 3, reduce, fill=1)[0] == 1
    if dtype.kind != "c":
        assert group_reduce(column, [1] * 3, "ArgMin", fill=5)[0] == -1


def test_arithmetic_is_wide_and_rounds_once():
    kelvin, labels = np.broadcast_to(np.float32(288), 10**7), np.broadcast_to(0, 10**7)
    assert_same_bits(group_reduce(kelvin, labels, "mean"), np.float32([288]))
    assert group_reduce(np.full(3, 100, "i1"), [0] * 3).tolist() == [300]
    assert group_reduce([True, False, False, False], [0] * 4, "mean").tolist() == [0.25]
    assert group_reduce(np.array([1, 2**-8, 2**-40], BFLOAT16), [0] * 3) == 1 + 2**-7
    assert group_reduce(np.array([2**24, 1, 1], "c8"), [0] * 3) == 2**24 + 2


@pytest.mark.parametrize(
    "times", [DAYS, DAYS - DAYS[0], DAYS.astype(">M8[s]")], ids=lambda x: x.dtype.str
)
def test_dates_and_durations(times):
    labels, nat = [0, 0, 0, 2], times[1]
    skipped = {"min": times[2], "max": times[0], "first": times[0], "last": times[2]}
    kept = skipped | {"min": nat, "max": nat}
    for skip_nan, expected in ((True, skipped), (False, kept)):
        for reduce, first in expected.items():
            result = group_reduce(times, labels, reduce, skip_nan=skip_nan)
            assert_same_bits(result, np.array([first, nat, times[3]]))
    assert group_reduce(times, labels, "max", skip_nan=False, fill=times[0])[1] == times[0]
    assert group_reduce(times, labels, "count").tolist() == [2, 0, 1]
    assert group_reduce(times, labels, "argmin").tolist() == [2, -1, 3]
    assert group_reduce(times, labels, "argmax", skip_nan=False).tolist() == [1, -1, 3]


@pytest.mark.parametrize(
    ("error", "words", "labels", "keywords"),
    [
        (TypeError, "pandas.factorize", ["a", "b"], {}),
        (TypeError, "pandas.factorize", pd.Series(["0", None]), {}),
        (ValueError, "0.5 is not a whole number", [0, 0.5], {}),
        (IndexError, "label 2 at position 1 is out of range for size 2", [0, 2], {"size": 2}),
        (IndexError, "label 9 at position 1", [-1, 9], {"size": 2}),
        (IndexError, "label 18446744073709551615", np.array([0, 2**64 - 1], "u8"), {"size": 2}),
        (IndexError, "inf", [0, np.inf], {}),
        (IndexError, "label 2", ([0, 0], [0, 2]), {"size": (2, 2)}),
        (ValueError, "tuple of 2", ([0, 0], [0, 1]), {"size": 2}),
        (ValueError, "one shape", ([0, 0], [0]), {}),
        (ValueError, r"shape \(3,\)", [0, 0, 0], {}),
        (ValueError, "negative", [0, 0], {"size": -1}),
        (ValueError, "argmin", [0, 0], {"reduce": "median"}),
        (ValueError, "ddof", [0, 0], {"ddof": 1}),
        (TypeError, "convert", [0, 0], {"fill": NAN}),
        (TypeError, "^fill has type", [0, 0], {"reduce": "max", "fill": NAN}),
        (np.exceptions.AxisError, "1", [0, 0], {"axis": 1}),
    ],
)
def test_refusals(error, words, labels, keywords):
    with pytest.raises(error, match=words):
        group_reduce([1, 2], labels, **keywords)


def test_dates_have_no_sum():
    with pytest.raises(TypeError, match="datetime64"):
        group_reduce(DAYS, [0] * 4)


@pytest.mark.parametrize(
    "hold",
    [
        pa.table,
        pa.record_batch,
        lambda columns: pd.DataFrame(columns, dtype="Float64"),
        lambda columns: pd.DataFrame(columns, dtype="Int64").astype({"b": "i4"}),
        lambda columns: pd.DataFrame(columns, dtype="double[pyarrow]"),
        lambda columns: pd.DataFrame(columns, dtype="category"),
        lambda columns: list(zip(*columns.values(), strict=True)),
    ],
)
@pytest.mark.parametrize("skip_nan", [True, False])
def test_a_null_in_a_table_is_no_member(hold, skip_nan):
    table = hold({"a": [1, None, 4], "b": [8, 16, 32]})
    for reduce, expected in {"sum": [[1, 24], [4, 32]], "count": [[1, 2], [1, 1]]}.items():
        assert group_reduce(table, [0, 0, 1], reduce, skip_nan=skip_nan).tolist() == expected
    assert group_reduce(hold({"a": [1, 2], "b": [4, 8]}), [0, 0]).tolist() == [[3, 12]]


def test_the_columns_of_a_table_need_a_common_type():
    with pytest.raises(TypeError, match="no common type"):
        group_reduce(pa.table({"a": [1], "b": np.ones(1, "m8[s]")}), [0], "max")
    far, fine = np.array(["9999"], "M8[s]"), np.ones(1, "M8[ns]")
    with pytest.raises(ValueError, match=r"^values"):
        group_reduce(pa.table({"a": far, "b": fine}), [0], "max")


def test_dates_with_a_time_zone_are_read_as_utc():
    times = DAYS.astype("M8[s]")
    zoned = pd.Series(times).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    backed = zoned.astype(pd.ArrowDtype(pa.timestamp("s", "Asia/Tokyo")))
    for given in zoned, pd.Index(zoned), zoned.to_frame(), backed, pa.array(zoned):
        assert_same_bits(group_reduce(given, [0, 0, 0, 2], "min").ravel(), times[[2, 1, 3]])


@pytest.mark.parametrize(
    ("dtype", "fill", "ticks"),
    [
        ("M8[ns]", pd.NaT, -(2**63)),
        ("M8[ns]", pd.Timestamp(7), 7),
        ("M8[ns]", datetime.datetime(1970, 1, 1, 0, 0, 1), 10**9),
        ("m8[ns]", pd.NaT, -(2**63)),
        ("m8[ns]", pd.Timedelta(7), 7),
        ("m8[ns]", 0, 0),
    ],
)
def test_a_time_as_fill(dtype, fill, ticks):
    result = group_reduce(np.ones(1, dtype), [1], "max", fill=fill)
    assert_same_bits(result, np.array([ticks, 1]).view(dtype))


def test_a_fill_must_fit_the_unit():
    with pytest.raises(ValueError, match=r"^fill holds .* does not fit"):
        group_reduce(np.ones(1, "M8[ns]"), [1], "max", fill=np.datetime64("9999-12-31"))


def test_a_record_with_a_masked_field_is_no_member():
    records = np.ma.array([(1, 2), (3, 4), (5, 6)], "i4,f8", mask=[(1, 1), (0, 1), (0, 0)])
    assert group_reduce(records, [0, 0, 0], "first").tolist() == [(5, 6)]
    assert group_reduce(records[2:], [0], "count").tolist() == [1]


@pytest.mark.parametrize("dtype", [np.longdouble, np.clongdouble])
def test_long_doubles_are_selected_and_counted(dtype):
    column = np.array([NAN, 1, 2], dtype) / 3
    first = group_reduce(column, [0, 0, 2], "first")
    np.testing.assert_array_equal(first, column[[1, 0, 2]], strict=True)
    assert group_reduce(column, [0, 0, 2], "count").tolist() == [1, 0, 1]
    assert np.isnan(group_reduce(column, [0, 0, 2], "first", skip_nan=False)[0])


@pytest.mark.parametrize("column", [pd.Series(["a", None]), pa.array(["a", None]), [{}, None]])
def test_objects_are_refused_by_name(column):
    with pytest.raises(TypeError, match=r"^values holds Python objects"):
        group_reduce(column, [0, 0], "first")


def test_a_null_in_a_list_of_columns_is_no_member():
    rows = [pa.array([1, None]), pd.Series([None, 2], dtype="Int64"), [4, 8]]
    assert group_reduce(rows, [0, 0, 0], skip_nan=False).tolist() == [[5, 10]]
