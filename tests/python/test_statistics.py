"""The rules of segment_reduce's statistics that the seeded comparisons do not reach."""

import numpy as np
import pytest
import reference
from generators import BFLOAT16, STATISTICS, on_any_path
from reference import assert_same_bits

import strew
from strew import segment_reduce
from strew._core import _exp, _log

DAYS = np.array(["2020-01-01", "NaT", "2020-01-03"], "M8[D]")


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_exp_and_log_have_the_bits_of_the_reference(real):
    rng = np.random.default_rng(0)
    limit = np.log(np.finfo(real).max) * 1.2
    any_bits = rng.integers(0, 256, 2000 * np.dtype(real).itemsize, np.uint8).view(real)
    special = [0, -0.0, 1, np.inf, -np.inf, np.nan, np.finfo(real).smallest_subnormal]
    with np.errstate(all="ignore"):
        x = np.concatenate([any_bits, rng.uniform(-limit, limit, 2000), special], dtype=real)
        assert_same_bits(_exp(x), np.array([reference.exp(each) for each in x]))
        assert_same_bits(_log(x), np.array([reference.log(each) for each in x]))


def test_a_long_float32_mean_does_not_drift_in_float64():
    src, index = np.broadcast_to(np.float32(288), 10**7), np.broadcast_to(0, 10**7)
    assert segment_reduce(src, index, 1, "mean") == pytest.approx(261.97, abs=0.01)
    assert segment_reduce(src, index, 1, "mean", dtype=np.float64) == 288


def test_a_variance_survives_a_large_mean():
    assert segment_reduce(1e9 + np.array([4, 7, 13, 16]), [0] * 4, 1, "var", ddof=1) == 30


def test_logsumexp_neither_overflows_nor_makes_nan_of_infinity():
    src = [1000, 1000, -np.inf, -np.inf, np.inf, 0, np.nan, np.inf]
    result = segment_reduce(src, np.arange(8) // 2, reduce="logsumexp")
    assert_same_bits(result, np.array([1000 + np.log(2), -np.inf, np.inf, np.nan]))


@pytest.mark.parametrize(
    ("src", "dtype"),
    [
        ("?", "i8"),
        ("i1", "f8"),
        ("i4", "u8"),
        ("u8", "i8"),
        (BFLOAT16, "f4"),
        ("f2", "f8"),
        ("f4", "f8"),
    ],
)
@pytest.mark.parametrize("reduce", ["mean", "max", "first"])
def test_widening_makes_no_copy(reduce, src, dtype):
    src, index = np.ones((2000, 500), src), np.arange(2000) % 7
    how = strew.explain(segment_reduce, src, index, 7, reduce, dtype=dtype, skip_nan=True)
    assert how.scratch_bytes < src.size / 2


@pytest.mark.parametrize(("src", "dtype"), [([1, 300], "i1"), ([1, -3], "u8"), ([1, 2**63], "i8")])
def test_only_the_members_need_to_fit(src, dtype):
    src, out = np.array(src, "u8" if src[1] > 300 else "i8"), np.full(1, 9, dtype)
    with pytest.raises(ValueError, match=f"src holds {src[1]}, which does not fit"):
        segment_reduce(src, [0, 0], 1, dtype=dtype, out=out)
    assert out == 9
    assert segment_reduce(src, [0, 1], 1, dtype=dtype, bounds="drop") == 1


def test_types_that_can_only_be_assigned():
    assert segment_reduce(DAYS, [1, 1, 1], reduce="count").tolist() == [0, 3]
    assert segment_reduce(DAYS, [0, 0, 0], reduce="first", dtype="M8[D]") == DAYS[0]
    assert segment_reduce(["a", "b"], [0, 0], reduce="last").tolist() == ["b"]


@pytest.mark.parametrize(
    ("src", "dtype"),
    [
        (DAYS, "M8[s]"),
        (DAYS.astype(">M8[D]"), ">M8[ms]"),
        (np.array([1, "NaT", -3], "m8[h]"), "m8[us]"),
        (np.array(["a", "bc", "def"]), "U7"),
        (np.array([b"a", b"bc", b"def"]), "U3"),
    ],
)
@pytest.mark.parametrize("reduce", ["first", "last"])
def test_dtype_makes_the_casts_that_numpy_calls_safe(src, dtype, reduce):
    native = np.dtype(dtype).newbyteorder("=")
    expected = reference.segment_reduce(src.astype(native), np.array([2, 0, 2]), 3, reduce)
    assert_same_bits(segment_reduce(src, [2, 0, 2], 3, reduce, dtype=dtype), expected)


@pytest.mark.parametrize("shape", [(3,), (3, 4), (3000,), (2, 300, 2)])
def test_elements_of_several_words(shape):
    rng, axis = np.random.default_rng(0), len(shape) // 3
    src, index = rng.integers(10**5, size=shape).astype("U5"), rng.integers(5, size=shape[axis])
    for reduce, fill in [("first", "empty"), ("last", "empty"), ("count", 7)] * 10:
        arguments = (src, index * 2, 10, reduce, axis, fill)
        result = on_any_path(rng, segment_reduce, *arguments)
        assert_same_bits(result, reference.segment_reduce(*arguments))


def test_an_empty_list_takes_the_type_that_is_asked_for():
    assert_same_bits(segment_reduce([], [], 1, dtype="i2"), np.zeros(1, "i2"))
    assert_same_bits(segment_reduce([], [], 1, "count", fill=7), np.array([7]))


def test_src_may_be_out():
    src = np.array([1.0, 3.0, np.nan])
    assert segment_reduce(src, [2, 2, 2], 3, "var", out=src, skip_nan=True).tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="result has type int64"):
        segment_reduce(src, [2, 2, 2], 3, "count", out=src)


@pytest.mark.parametrize(
    ("error", "words", "src", "keywords"),
    [
        (TypeError, "var does not take", [1, 2, 3], {"reduce": "var"}),
        (TypeError, "logsumexp does not take", [1j, 2, 3], {"reduce": "logsumexp"}),
        (TypeError, "does not convert to int64", [1.5, 2, 3], {"dtype": int}),
        (TypeError, "does not convert", DAYS, {"reduce": "first", "dtype": "i8"}),
        (TypeError, "does not convert", DAYS, {"reduce": "first", "dtype": "M8[Y]"}),
        (TypeError, "does not convert", DAYS, {"reduce": "first", "dtype": "U30"}),
        (TypeError, "does not convert", ["a", "bc", "d"], {"reduce": "last", "dtype": "U1"}),
        (TypeError, "not understood", [1, 2, 3], {"dtype": "decimal"}),
        (TypeError, "skip_nan.*datetime64", DAYS, {"reduce": "first", "skip_nan": True}),
        (TypeError, "ddof must be an integer", [1.0, 2, 3], {"reduce": "var", "ddof": 0.5}),
        (ValueError, "ddof is negative", [1.0, 2, 3], {"reduce": "var", "ddof": -1}),
        (ValueError, "only var and std", [1.0, 2, 3], {"ddof": 1}),
        (ValueError, "count takes no dtype", [1.0, 2, 3], {"reduce": "count", "dtype": float}),
        (ValueError, "only min and max", [1.0, 2, 3], {"reduce": "first", "return_arg": True}),
    ],
)
def test_refusals(error, words, src, keywords):
    with pytest.raises(error, match=words):
        segment_reduce(src, [0, 0, 1], **keywords)


@pytest.mark.parametrize("reduce", STATISTICS)
def test_other_functions_refuse_the_statistics(reduce):
    with pytest.raises(ValueError, match="only segment_reduce"):
        strew.scatter([1.0], [0], [2.0], reduce=reduce)
    with pytest.raises(ValueError, match="only segment_reduce"):
        strew.propagate([[1.0]], [0], [0], reduce=reduce)
