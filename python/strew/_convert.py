"""Converts values to the data's type: with one rounding, and never losing an integer."""

import enum
import importlib
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DType = np.dtype[Any]

_DLPACK_NAMES = {
    (4, 16): "bfloat16",
    (7, 8): "float8_e3m4",
    (8, 8): "float8_e4m3",
    (9, 8): "float8_e4m3b11fnuz",
    (10, 8): "float8_e4m3fn",
    (11, 8): "float8_e4m3fnuz",
    (12, 8): "float8_e5m2",
    (13, 8): "float8_e5m2fnuz",
    (14, 8): "float8_e8m0fnu",
}
_dlpack_dtypes: dict[tuple[int, int, int], DType] = {}


class Kind(enum.IntEnum):
    INTEGER = 0
    FLOAT = 1
    COMPLEX = 2


def dlpack_dtype(code: int, bits: int, lanes: int) -> DType:
    """The dtype for a DLPack type that NumPy lacks: ml_dtypes', or else a record named after it.

    The extension borrows the result, so it is kept for ever.
    """
    key = (code, bits, lanes)
    if key not in _dlpack_dtypes:
        name = _DLPACK_NAMES.get((code, bits), f"dlpack{code}_{bits}")
        name += f"x{lanes}" if lanes > 1 else ""
        try:
            dtype = np.dtype(getattr(importlib.import_module("ml_dtypes"), name))
        except (ImportError, AttributeError):
            dtype = np.dtype([(name, f"V{bits * lanes // 8}")])
        _dlpack_dtypes.setdefault(key, dtype)
    return _dlpack_dtypes[key]


def _is_bfloat16(dtype: DType) -> bool:
    return dtype.type.__name__ == "bfloat16" or dtype == np.dtype([("bfloat16", "V2")])


def kind_of(dtype: DType) -> Kind | None:
    """None for a type that can only be assigned and gathered."""
    if dtype.isbuiltin == 2 or dtype.kind == "V":  # a library's own, or a record
        return Kind.FLOAT if _is_bfloat16(dtype) else None
    if dtype.kind in "biu":
        return Kind.INTEGER
    if dtype.char in "efd":
        return Kind.FLOAT
    return Kind.COMPLEX if dtype.char in "FD" else None


def stored_part(strides: tuple[int, ...]) -> tuple[Any, ...]:
    """The subscript that leaves one element along each broadcast axis."""
    return (*(slice(None) if stride else slice(1) for stride in strides), ...)


def map_stored(array: Array, function: Callable[[Array], Array]) -> Array:
    """Apply an elementwise function, without writing out what is only broadcast."""
    stored = array[stored_part(array.strides)]
    result = function(np.atleast_1d(stored)).reshape(stored.shape)
    return np.broadcast_to(result, array.shape)


def with_byte_order(array: Array, dtype: DType) -> Array:
    """A copy as `dtype`, which differs from the array's type in byte order alone."""
    if dtype.names:
        return array.astype(dtype)
    # A library's own types need not heed byte order in a cast.
    parts = 2 if dtype.kind == "c" else 1
    unit = 4 if dtype.kind == "U" else dtype.itemsize // parts
    flat = np.ravel(array)
    return (
        flat.view(f"f{unit}" if unit > 8 else f"u{unit}")
        .byteswap()
        .view(dtype)
        .reshape(array.shape)
    )


def native(array: Array) -> Array:
    if array.dtype.isnative:
        return array
    return map_stored(array, lambda part: with_byte_order(part, array.dtype.newbyteorder("=")))


def _check_range(values: Array, dtype: DType, name: str) -> None:
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if values.size and not low <= int(values.min()) <= int(values.max()) <= high:
        first = values[(values < low) | (values > high)][0]
        raise ValueError(f"{name} holds {first}, which does not fit {dtype}")


def _to_bfloat16_bits(values: Array) -> Array:
    """Each step but the last rounds to odd, which leaves the last as if it were the only one."""
    if values.dtype.kind in "iu" and values.itemsize == 8:
        low = values & 0x7FF
        odd = (values - low) | ((low != 0).astype(values.dtype) << 11)
        values = np.where((values > 2**53) | (values < -(2**53)), odd, values)
    if np.can_cast(values.dtype, np.float32):
        single = values.astype(np.float32)
        bits = single.view(np.uint32)
    else:
        wide = values.astype(np.float64, copy=False)
        single = wide.astype(np.float32)
        bits = (single.view(np.uint32) - (np.abs(single) > np.abs(wide))) | (single != wide)
    nearest = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return np.where(np.isnan(single), 0x7FC0, nearest).astype(np.uint16)


def _cast(values: Array, dtype: DType, name: str) -> Array:
    if _is_bfloat16(values.dtype):
        values = (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    if dtype.kind in "biu" and not np.can_cast(values.dtype, dtype):
        _check_range(values, dtype, name)
    with np.errstate(all="ignore"):
        if _is_bfloat16(dtype):
            return _to_bfloat16_bits(values).view(dtype)
        return values.astype(dtype)


def convert(array: Array, dtype: DType, name: str) -> Array:
    """`array`, which is in native byte order, as `dtype`."""
    if array.dtype == dtype:
        return array
    source, target = kind_of(array.dtype), kind_of(dtype)
    if source is None or target is None or source > target:
        raise TypeError(f"{name} has type {array.dtype}, which does not convert to {dtype}")
    return map_stored(array, lambda part: _cast(part, dtype, name))


def exact_integers(items: object) -> Array | None:
    """The items as Python integers in an array of objects; None if one is no integer."""
    objects = np.array(items, dtype=object)
    try:
        whole = [int(x) if isinstance(x, np.bool_) else operator.index(x) for x in objects.flat]
    except TypeError:
        return None
    return np.array(whole, dtype=object).reshape(objects.shape)


def _to_double(number: Any, round_to_odd: bool) -> Any:
    if not isinstance(number, int | np.integer):
        return number
    whole = int(number)
    spare = whole.bit_length() - 53
    if round_to_odd and spare > 0:
        whole = (whole >> spare | (whole % (1 << spare) != 0)) << spare
    try:
        return float(whole)
    except OverflowError:
        return math.inf if whole > 0 else -math.inf


def convert_items(items: object, guess: Array, dtype: DType, name: str) -> Array:
    """Convert what has no type of its own, such as a list. `guess` is NumPy's reading of it.

    That reading turns integers into floats or objects when no one integer type holds them all.
    """
    if guess.size == 0:
        return np.empty(guess.shape, dtype)
    target = kind_of(dtype)
    if guess.dtype.kind == dtype.kind in "SU" and guess.itemsize < dtype.itemsize:
        return guess.astype(dtype)
    if target is Kind.INTEGER and guess.dtype.kind in "fO":
        whole = exact_integers(items)
        if whole is not None:
            _check_range(whole, dtype, name)
            return whole.astype(dtype)
    elif target is not None and _may_have_rounded(guess):
        objects = np.array(items, dtype=object)
        narrow = dtype.char not in "dD" or _is_bfloat16(dtype)
        guess = np.array([_to_double(x, narrow) for x in objects.flat]).reshape(objects.shape)
    return convert(guess, dtype, name)


def _may_have_rounded(guess: Array) -> bool:
    if guess.dtype in (np.float64, np.complex128):
        return bool((np.abs(guess.real) >= 2**53).any())
    return guess.dtype.kind == "O"
