"""Conversion and byte order for the types that the core only moves: dates, strings and records."""

import datetime
from typing import Any

import numpy as np

from strew._dtypes import DType
from strew._inputs import Array, as_array, leading_corner

_FAMILIES = {"M": "M", "m": "m", "S": "SU", "U": "SU"}


def _as_time(item: Any, dtype: DType) -> Any:
    """Python's and pandas' dates and durations as NumPy's, and anything else as it is."""
    if not isinstance(item, datetime.date | datetime.timedelta):
        return item
    if item != item:  # It is pandas' NaT.
        return np.array("NaT", dtype)[()]
    if getattr(item, "tzinfo", None):  # NumPy has no time zones.
        return item
    if hasattr(item, "to_numpy"):
        return item.to_numpy()
    return np.datetime64(item) if isinstance(item, datetime.date) else np.timedelta64(item)


def _converts(source: DType, dtype: DType) -> bool:
    is_related = source.kind in _FAMILIES.get(dtype.kind, "")
    return np.can_cast(source, dtype, "safe" if is_related else "equiv")


def _cast_times(times: Array, name: str, dtype: DType) -> Array:
    """NumPy calls a finer unit safe, although its range is smaller."""
    try:
        result = times.astype(dtype)
    except OverflowError:
        raise ValueError(f"{name} holds a value that does not fit {dtype}") from None
    if np.datetime_data(times.dtype)[0] != "generic":
        misfits = times[(result.astype(times.dtype) != times) & ~np.isnat(times)]
        if misfits.size:
            raise ValueError(f"{name} holds {misfits[0]}, which does not fit {dtype}")
    return result


def cast(given: object, name: str, dtype: DType, corner: tuple[int, ...]) -> Array:
    """The values as `dtype`. Only their leading `corner` is used, if it has their rank."""
    array = as_array(given, name)
    if array.dtype.kind == "O" and dtype.kind in "Mm":
        array = np.array([_as_time(item, dtype) for item in array.flat]).reshape(array.shape)
    if not _converts(array.dtype, dtype):
        raise TypeError(f"{name} has type {array.dtype}, which does not convert to {dtype}")
    if len(corner) == array.ndim:
        array = array[leading_corner(corner)]
    distinct = array[leading_corner([None if stride else 1 for stride in array.strides])]
    result = _cast_times(distinct, name, dtype) if dtype.kind in "Mm" else distinct.astype(dtype)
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
