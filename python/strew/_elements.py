"""Conversion and byte order for the types that the core only moves: dates, strings and records."""

import datetime
from typing import Any

import numpy as np

from strew._dtypes import DType
from strew._inputs import Array, as_array, cast_times, leading_corner

_FAMILIES = {"M": "M", "m": "m", "S": "SU", "U": "SU"}


def as_time(item: Any, name: str) -> Any:
    """Python's and pandas' dates and durations as NumPy's, and anything else as it is."""
    if not isinstance(item, datetime.date | datetime.timedelta):
        return item
    if getattr(item, "tzinfo", None):  # NumPy has no time zones.
        return item
    if hasattr(item, "to_numpy"):
        return item.to_numpy()
    if isinstance(item, datetime.date):
        return np.datetime64(item)
    if abs(item // datetime.timedelta.resolution) >= 2**63:
        raise ValueError(f"{name} holds {item}, which does not fit timedelta64[us]")
    return np.timedelta64(item)


def is_null(item: object) -> bool:
    return item is None or type(item).__name__ in ("NAType", "NaTType")


def _converts(source: DType, dtype: DType) -> bool:
    is_related = source.kind in _FAMILIES.get(dtype.kind, "")
    return np.can_cast(source, dtype, "safe" if is_related else "equiv")


def cast(given: object, name: str, dtype: DType, corner: tuple[int, ...]) -> Array:
    """The values as `dtype`. Only their leading `corner` is used, if it has their rank."""
    array = as_array(given, name)
    if array.dtype.kind == "O" and dtype.kind in "Mm":
        nat = np.array("NaT", dtype)[()]
        times = [nat if type(x).__name__ == "NaTType" else as_time(x, name) for x in array.flat]
        array = as_array(times, name).reshape(array.shape)
    if not _converts(array.dtype, dtype):
        raise TypeError(f"{name} has type {array.dtype}, which does not convert to {dtype}")
    if len(corner) == array.ndim:
        array = array[leading_corner(corner)]
    distinct = array[leading_corner([None if stride else 1 for stride in array.strides])]
    result = cast_times(distinct, name, dtype) if dtype.kind in "Mm" else distinct.astype(dtype)
    return result if result.shape == array.shape else np.broadcast_to(result, array.shape)


def _swap_fields(array: Array, wanted: DType) -> None:
    if array.dtype.names:
        for name in array.dtype.names:
            _swap_fields(array[name], wanted[name].base)
    elif array.dtype != wanted:
        array.byteswap(inplace=True)


def reordered(array: Array, stored: DType, wanted: DType) -> Array:
    """Turns an array's bits from one byte order into another in place, and views it in that."""
    _swap_fields(np.asarray(array).view(stored), wanted)
    return np.asarray(array).view(wanted)
