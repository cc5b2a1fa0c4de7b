"""Values are converted to the data's type first, with one rounding."""

import ctypes
import ctypes.util
import itertools
import math
import platform
from contextlib import contextmanager
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from generators import BFLOAT16, DTYPES, INTEGERS, byte_swapped, linux_only, relaid, values
from reference import assert_same_bits

import strew

FLOATS = [BFLOAT16, np.dtype("f2"), np.dtype("f4"), np.dtype("f8")]


def converted(value, dtype):
    count = np.size(value)
    return strew.scatter(np.zeros(count, dtype), np.arange(count), value)


def rounded(number, dtype):
    """The nearest float of the type, ties to even, by exact arithmetic."""
    info, exact = ml_dtypes.finfo(dtype), Fraction(number)
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    nearest = round(exact / unit) * unit
    if abs(nearest) > Fraction(float(info.max)):
        return np.inf if exact > 0 else -np.inf
    return float(nearest)


def rank(dtype):
    return 2 if dtype.kind == "c" else 0 if dtype.kind in "biu" else 1


@pytest.mark.parametrize("target", DTYPES, ids=str)
def test_only_within_a_kind_or_upward(target):
    sources = [np.array([1, 0], dtype) for dtype in DTYPES] + [True, 1, 1.0, 1 + 0j, [1], [1.0]]
    for source in sources:
        if rank(np.asarray(source).dtype) <= rank(target):
            assert converted(source, target)[0] == 1
        else:
            with pytest.raises(TypeError, match="does not convert"):
                converted(source, target)


@pytest.mark.parametrize("dtype", [np.dtype(bool), *INTEGERS], ids=str)
def test_integers_must_fit(dtype):
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    assert converted([low, high], dtype).tolist() == [low, high]
    assert [converted(low, dtype)[0], converted(high, dtype)[0]] == [low, high]
    for bad in (low - 1, high + 1, 10**30):
        typed = [
            np.array([0, bad], t) for t in INTEGERS if np.iinfo(t).min <= bad <= np.iinfo(t).max
        ]
        for value in (bad, [0, bad], *typed):
            with pytest.raises(ValueError, match=f"holds {bad},"):
                converted(value, dtype)
        with pytest.raises(ValueError, match=f"fill holds {bad},"):
            strew.gather(np.zeros(1, dtype), [0], fill=bad)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_integers_round_once(dtype):
    """Just beside a tie, a first rounding to a wider type would land on the tie."""
    digits = ml_dtypes.finfo(dtype).nmant + 1
    for top in (12, 15, 26, 30, 54, 62, 63, 70, 127, 1023, 1030):
        ties = [2**top + odd * 2 ** (top - digits) for odd in (1, 3) if top >= digits]
        for number in (sign * (t + off) for t in ties for off in (-1, 0, 1) for sign in (1, -1)):
            typed = [
                t.type(number) for t in INTEGERS if np.iinfo(t).min <= number <= np.iinfo(t).max
            ]
            for value in (number, [number], [number, 0.5], *typed):
                assert float(converted(value, dtype)[0]) == rounded(number, dtype), value


@pytest.mark.parametrize("dtype", FLOATS[:3], ids=str)
@pytest.mark.parametrize("source", FLOATS, ids=str)
def test_floats_round_once(dtype, source):
    info = ml_dtypes.finfo(dtype)
    half, tiny, largest = float(info.eps) / 2, float(info.smallest_subnormal), float(info.max)
    ties = np.array([1 + half, 1 + 3 * half, tiny / 2, 1.5 * tiny, largest / (1 - half / 2)])
    numbers = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), [1e300]])
    with np.errstate(over="ignore"):
        numbers = np.concatenate([numbers, -numbers]).astype(source)
    numbers = numbers[np.isfinite(numbers)]
    expected = [rounded(float(number), dtype) for number in numbers]
    assert converted(numbers, dtype).astype(float).tolist() == expected
    assert [float(converted(float(number), dtype)[0]) for number in numbers] == expected
    special = converted(np.array([np.nan, -np.inf, -0.0], source), dtype).astype(float)
    assert str(special.tolist()) == "[nan, -inf, -0.0]"


def test_conversion_comes_before_arithmetic():
    data = np.ones(1, np.float32)
    strew.at(np.add, data, [0], np.array([2.0**-24 + 2.0**-60]))
    assert data[0] == 1  # numpy.add.at adds in float64, and gives the next float up


def test_any_nonzero_byte_is_true():
    assert converted(np.array([2, 0], np.uint8).view(bool), np.dtype("i4")).tolist() == [1, 0]


@contextmanager
def flush_to_zero():
    libm = ctypes.CDLL(ctypes.util.find_library("m"))
    saved, changed = (ctypes.c_uint32 * 8)(), (ctypes.c_uint32 * 8)()
    libm.fegetenv(saved)
    libm.fegetenv(changed)
    word, bits = {"x86_64": (7, 0x8040), "aarch64": (0, 1 << 24)}[platform.machine()]
    changed[word] |= bits
    libm.fesetenv(changed)
    try:
        yield
    finally:
        libm.fesetenv(saved)


@linux_only
def test_the_callers_flush_to_zero_mode_changes_nothing():
    tiny = 2.0**-130
    single, wide = np.array([tiny], np.float32), np.array([tiny])
    with flush_to_zero():
        results = [converted(value, np.dtype("f4")) for value in (tiny, [tiny], wide)]
        results += [converted(single, np.dtype("f8")), converted(wide, BFLOAT16)]
        results.append(strew.gather(single, [9], bounds="drop", fill=tiny))
        doubled = strew.scatter(single, [0], single, reduce="add")
        still_flushing = single + single
    assert [float(result[0]) for result in results] == [tiny] * 6
    assert (doubled[0], still_flushing[0]) == (2 * tiny, 0)


@pytest.mark.parametrize("target", DTYPES, ids=str)
def test_long_arrays_convert_as_their_elements_do(target):
    """They pass through vector loops in several pieces, and through copies if they are strided."""
    rng = np.random.default_rng(0)
    for source in (dtype for dtype in DTYPES if rank(dtype) <= rank(target)):
        given = values(rng, (3, 211), source)
        if rank(target) == 0:
            exact = given.astype(object) + 0
            low, high = (
                (0, 1) if target.kind == "b" else (np.iinfo(target).min, np.iinfo(target).max)
            )
            given = np.clip(exact, low, high).astype(source)
            expected = given.astype(target)
        else:
            expected = np.array([nearest(number, target) for number in given.flat], target)
        for held in (given, relaid(rng, given), relaid(rng, byte_swapped(given))):
            result = strew.index_put(np.zeros(given.shape, target), ..., held)
            assert_same_bits(result, expected.reshape(given.shape))


@pytest.mark.parametrize("target", FLOATS, ids=str)
def test_integers_on_both_sides_of_32_bits(target):
    for source, number in itertools.product(INTEGERS, [-(2**31) - 1, -(2**31), 2**31 - 1, 2**31]):
        if np.iinfo(source).min <= number <= np.iinfo(source).max:
            result = converted(np.array([1, number], source), target)
            assert result.astype(float).tolist() == [1, rounded(number, target)]


@pytest.mark.parametrize("threads", [1, 3])
def test_a_misfit_anywhere_in_a_large_array_is_found(threads):
    strew.set_num_threads(threads)
    given = np.arange(500_001) % 100
    assert np.array_equal(converted(given, np.dtype("i1")), given)
    for position in (500_000, 200_000, 0):
        given[position] = 200 + position
        with pytest.raises(ValueError, match=f"holds {200 + position},"):
            converted(given, np.dtype("i1"))


def nearest(number, dtype):
    if dtype.kind == "c":
        part = np.finfo(dtype).dtype
        parts = (
            (number.real, number.imag) if isinstance(number, np.complexfloating) else (number, 0)
        )
        return complex(*(nearest(x, part) for x in parts))
    exact = int(number) if isinstance(number, int | np.integer | np.bool_) else float(number)
    if exact == 0 or not math.isfinite(exact):
        return float(exact)
    return math.copysign(rounded(exact, dtype), exact)


@pytest.mark.parametrize("hold", [list, np.array, lambda x: np.array(x, ">i4")])
def test_only_the_values_that_are_used_need_to_fit(hold):
    data, drop = np.zeros(3, np.uint8), {"bounds": "drop", "allow_negative": False}
    assert strew.scatter(data, [2, 0], hold([1, 2, 300])).tolist() == [2, 0, 1]
    assert strew.scatter(data, [-1, 1], hold([-100, 7]), **drop).tolist() == [0, 7, 0]
    plan = strew.Plan([-1, 1], 3, **drop)
    assert strew.scatter_slices(data, plan, hold([-100, 7])).tolist() == [0, 7, 0]
    grid, mask = np.zeros((2, 2), np.uint8).T, [False, True]
    assert strew.index_put(grid, (mask, [5, 0]), hold([999, 3]), **drop).tolist() == [
        [0, 0],
        [3, 0],
    ]
    assert strew.put_along_axis(grid, [9, 1], hold([999, 3]), None, **drop)[0, 1] == 3
    with pytest.raises(ValueError, match="src holds 256,"):
        strew.scatter(data, [-1, 1, 1, 2], hold([-100, 256, 7, 257]), out=data, **drop)
    with pytest.raises(ValueError, match="values holds -1,"):
        strew.index_put(grid, [-1, 0], hold([-1, 0]), out=grid, **drop)
    assert not data.any()
    assert not grid.any()


def test_a_plan_from_offsets_reports_a_misfit():
    plan = strew.Plan.from_offsets([0, 2, 2, 3])
    with pytest.raises(ValueError, match="src holds 300, which does not fit int8"):
        strew.scatter(np.zeros(3, np.int8), plan, np.array([1, 300, 2]))


def test_a_plan_from_offsets_reduces_into_byte_swapped_data():
    plan = strew.Plan.from_offsets([0, 2, 2] + [3] * 62)
    data = np.ones(64, np.dtype("f4").newbyteorder())
    strew.scatter(data, plan, 1, reduce="add", out=data)
    assert data.tolist() == [3, 1, 2] + [1] * 61
