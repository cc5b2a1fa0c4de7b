"""Reads as NumPy arrays the objects that the extension does not read itself.

NumPy turns integers into floats or objects when no one integer type holds them all. The functions
for indices and values undo that, so that no integer is lost or rounded twice.
"""

import array as typed_array
import math
import operator
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strew._dtypes import DType
from strew._torch_checks import check_tensor

Array = NDArray[Any]

_INT64 = np.iinfo(np.int64)
_MAX_RANK = 64
_FLAT_SEQUENCES = (str, bytes, bytearray, range, memoryview, typed_array.array)


def leading_corner(lengths: Sequence[int | None]) -> tuple[Any, ...]:
    """The subscript for a leading corner, where None stands for a whole axis."""
    return (*map(slice, lengths), ...)


def _levels(given: object) -> Iterator[tuple[list[Any], set[type]]]:
    """The items at each depth of nested sequences, with their types."""
    level, seen = [given], dict[int, Any]()
    for _ in range(_MAX_RANK + 1):  # A sequence may make new ones for ever, as UserString does.
        kinds = set(map(type, level))
        yield level, kinds
        nested = {
            k for k in kinds if issubclass(k, Sequence) and not issubclass(k, _FLAT_SEQUENCES)
        }
        if not nested:
            return
        rows: dict[int, Any] = {id(x): x for x in level if type(x) in nested and id(x) not in seen}
        level = list(chain.from_iterable(rows.values()))
        seen |= rows  # A list may hold itself.


def _holds(given: object, module: str, name: str) -> bool:
    """Whether it is of that class, or has one among its nested sequences."""
    wanted = getattr(sys.modules.get(module), name, None)
    return wanted is not None and any(
        issubclass(kind, wanted) for _, kinds in _levels(given) for kind in kinds
    )


def _holds_mask(given: object) -> bool:
    return _holds(given, "numpy.ma", "MaskedArray")


def cast_times(times: Array, name: str, dtype: DType) -> Array:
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


def _check_units(given: object, name: str, dtype: DType) -> None:
    """NumPy gives the times in a sequence or table their finest unit, even if some overflow it."""
    others = defaultdict(list)
    for level, _ in _levels(given):
        for item in level:
            if hasattr(item, "__array__") and (times := np.asarray(decoded(item))).dtype != dtype:
                others[times.dtype].append(times)
    for unit, parts in others.items():
        if unit.kind == dtype.kind:
            cast_times(np.concatenate(parts, axis=None), name, dtype)


def is_arrow(given: object, *classes: str) -> bool:
    arrow = sys.modules.get("pyarrow")
    return arrow is not None and isinstance(given, tuple(getattr(arrow, c) for c in classes))


def columns_of(given: Any) -> list[Any]:
    """The columns of an Arrow table or a pandas frame. Anything else has none."""
    if is_arrow(given, "Table", "RecordBatch"):
        return list(given.columns)
    is_frame = hasattr(type(given), "iloc") and given.ndim == 2
    return [column for _, column in given.items()] if is_frame else []


def decoded(given: Any) -> Any:
    """Undoes the encodings that NumPy misreads: it loses the nulls of Arrow's dictionaries, and
    makes objects of pandas' dates if they have a time zone."""
    if isinstance(given, Sequence) and _holds(given, "pyarrow", "ChunkedArray"):
        return list(map(decoded, given))
    if is_arrow(given, "Table", "RecordBatch") and given.num_columns:
        return given.from_arrays(list(map(decoded, given.columns)), names=given.schema.names)
    if is_arrow(given, "Array", "ChunkedArray") and hasattr(given.type, "index_type"):
        return given.cast(given.type.value_type)
    if hasattr(getattr(given, "dtype", None), "tz"):
        return np.asarray(given, given.dtype.base)
    return given


def _check_tensors(given: object, name: str) -> None:
    if _holds(given, "torch", "Tensor"):
        for item in chain.from_iterable(level for level, _ in _levels(given)):
            if isinstance(item, sys.modules["torch"].Tensor):
                check_tensor(item, name)


def as_array(given: object, name: str) -> Array:
    _check_tensors(given, name)
    try:
        # The variables of some file formats give a masked array when they are read.
        array = None if _holds_mask(given) else np.asanyarray(decoded(given))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name} is not an array: {error}") from None
    if array is None or _holds_mask(array):
        raise TypeError(f"{name} holds a masked array, whose mask would be ignored")
    if array.dtype.kind in "Mm":
        _check_units(given if isinstance(given, Sequence) else columns_of(given), name, array.dtype)
    return np.asarray(array)


def _is_guessed(given: object, array: Array) -> bool:
    """Whether NumPy had to guess the array's type."""
    return array.dtype.kind == "O" or not hasattr(given, "__array__")


def _exact_integers(given: object) -> Array | None:
    """The items as Python integers in an array of objects, or None if one is no integer."""
    objects = np.array(decoded(given), dtype=object)
    try:
        whole = [int(x) if isinstance(x, np.bool_) else operator.index(x) for x in objects.flat]
    except TypeError:
        return None
    return np.array(whole, dtype=object).reshape(objects.shape)


def _in_64_bits(whole: Array) -> Array | None:
    if whole.size == 0 or _INT64.min <= whole.min() <= whole.max() <= _INT64.max:
        return whole.astype(np.int64)
    return whole.astype(np.uint64) if 0 <= whole.min() <= whole.max() < 2**64 else None


def _first_outside(whole: Array, low: int, high: int) -> int:
    return int(np.flatnonzero((whole < low) | (whole > high))[0])


def _has_nulls(column: object) -> bool:
    count = getattr(column, "null_count", 0)  # In Polars it is a method.
    return getattr(column, "hasnans", False) is True or (isinstance(count, int) and count > 0)


def as_index(given: object, name: str, saturate: bool) -> Array:
    # Arrow and pandas would turn an index with a gap into floats or objects, and hide the cause.
    given = decoded(given)
    if _has_nulls(given):
        raise TypeError(f"{name} has missing values, but must have an integer everywhere")
    array = as_array(given, name)
    may_be_integers = array.dtype.kind in "fO" and _is_guessed(given, array)
    if not may_be_integers or (whole := _exact_integers(given)) is None:
        return array
    if (fitted := _in_64_bits(whole)) is not None:
        return fitted
    if saturate:
        return np.asarray(np.clip(whole, _INT64.min, _INT64.max), dtype=np.int64)
    position = _first_outside(whole, _INT64.min, _INT64.max)
    raise IndexError(
        f"{name} holds {whole.flat[position]} at position {position}, which is beyond 64 bits"
    )


def _as_integer_values(whole: Array, name: str, dtype: DType) -> Array:
    if (fitted := _in_64_bits(whole)) is not None:
        return fitted
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    first = whole.flat[_first_outside(whole, low, high)]
    raise ValueError(f"{name} holds {first}, which does not fit {dtype}")


def _may_have_rounded(array: Array) -> bool:
    if array.dtype in (np.float64, np.complex128):
        return bool((np.abs(array.real) >= 2**53).any())
    return array.dtype.kind == "O"


def _to_double(number: Any, round_to_odd: bool) -> Any:
    """Rounding to odd leaves the core's rounding to a narrower type as if it were the only one."""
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


def as_values(given: object, name: str, dtype: DType) -> Array:
    """An array from which the core's conversion to `dtype` gives the right values."""
    array = as_array(given, name)
    if not _is_guessed(given, array):
        return array
    if array.size == 0:
        return np.empty(array.shape, dtype)
    if dtype.kind in "MmSU":
        return array
    if dtype.kind in "biu":
        whole = _exact_integers(given) if array.dtype.kind in "fO" else None
        return array if whole is None else _as_integer_values(whole, name, dtype)
    if not _may_have_rounded(array):
        return array
    objects = np.array(decoded(given), dtype=object)
    is_narrow = dtype not in (np.float64, np.complex128)
    return np.array([_to_double(x, is_narrow) for x in objects.flat]).reshape(objects.shape)
