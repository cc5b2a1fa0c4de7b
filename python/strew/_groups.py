"""`group_reduce`: `segment_reduce` with the defaults that data analysis expects."""

import contextlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from strew._columns import as_codes, as_column, checked_size, joint_codes, list_labels
from strew._core import _REDUCTION_NAMES, gather_slices, index_put, segment_reduce
from strew._dtypes import DType
from strew._inputs import Array

_POSITIONS = {"argmin": "min", "argmax": "max"}
_SELECTIONS = {"min", "max", "first", "last", "assign"}
_PROBED_LABELS = 1024


def converted(values: Any, dtype: DType) -> Array:
    """`values` as `dtype`, by the core's rules, which are stricter than `astype`."""
    out = np.empty(np.shape(values), dtype)
    index_put(out, ..., values, out=out)
    return out


def can_be_nan(dtype: DType) -> bool:
    return dtype.kind in "fc" or dtype.name == "bfloat16"


def _is_core_float(dtype: DType) -> bool:
    """The core only moves other floats, such as long double, and cannot see their NaN."""
    return dtype.char in "efdFD" or dtype.name == "bfloat16"


def is_time(dtype: DType) -> bool:
    return dtype.kind in "mM"


def _canonical(reduce: str) -> str:
    if not isinstance(reduce, str):
        raise TypeError(f"reduce must be a string, not {type(reduce).__name__}")
    names = _REDUCTION_NAMES | _POSITIONS
    if reduce.lower() not in names:
        raise ValueError(f"unknown reduction {reduce!r}; use one of {', '.join(names)}")
    return names[reduce.lower()]


def _arithmetic_dtype(reduce: str, dtype: DType) -> DType:
    if dtype.kind in "biu" and reduce in ("add", "mul"):
        return np.dtype(np.uint64 if dtype.kind == "u" else np.int64)
    if dtype.kind in "biu" or _is_core_float(dtype):
        return np.dtype(np.complex128 if dtype.kind == "c" else np.float64)
    raise TypeError(f"{reduce} does not take values of type {dtype}")


def _as_fill(fill: Any, reduce: str, dtype: DType) -> Array:
    if fill is None and reduce not in ("add", "mul") and (can_be_nan(dtype) or is_time(dtype)):
        return np.array("NaT" if is_time(dtype) else np.nan, dtype)
    if fill is None:
        return np.ones((), dtype) if reduce == "mul" else np.zeros((), dtype)
    # A dropped read converts `fill` as every other call does, and names it in an error.
    dropped: Array = gather_slices(np.zeros(1, dtype), [1], bounds="drop", fill=fill)
    return dropped.reshape(())


@dataclass(frozen=True)
class Statistic:
    """A call of `group_reduce`, as the call of `segment_reduce` that it stands for."""

    keywords: dict[str, Any]
    dtype: DType  # This is the result's.
    masks_nan: bool  # NaN or NaT must be left out here, because the core cannot see it.
    # NaT is the least int64. Taking 1 from each time makes it the greatest, as a maximum needs.
    time_shift: int

    @staticmethod
    def of(reduce: str, dtype: DType, skip_nan: bool, ddof: int, fill: Any) -> "Statistic":
        if dtype.hasobject:
            raise TypeError(f"values holds Python objects (type {dtype})")
        name, dtype = _canonical(reduce), dtype.newbyteorder("=")
        keywords: dict[str, Any] = {"reduce": name, "ddof": ddof}
        keywords["skip_nan"] = skip_nan and _is_core_float(dtype)
        masks_nan = (is_time(dtype) or can_be_nan(dtype)) and not _is_core_float(dtype)
        shift = int(is_time(dtype) and name == "max" and not skip_nan)
        result = dtype if name in _SELECTIONS else np.dtype(np.int64)
        if name not in _SELECTIONS and name != "count":
            keywords["dtype"] = _arithmetic_dtype(name, dtype)
            result = dtype if can_be_nan(dtype) else keywords["dtype"]
        if reduce.lower() in _POSITIONS:
            keywords["return_arg"], result = True, np.dtype(np.int64)
        else:
            fill = _as_fill(fill, name, result)
            keywords["fill"] = np.subtract(fill.view(np.int64), shift) if is_time(result) else fill
        return Statistic(keywords, result, bool(skip_nan) and masks_nan, shift)

    def with_gaps(self, values: Any, missing: Any) -> tuple[Any, Any]:
        """The values, and where a mask must still leave them out, or None. Both may be Dask's."""
        if self.masks_nan:
            nan = np.isnan(values)
            missing = nan if missing is None else missing | nan
        if missing is None or values.size == 0:
            return values, None
        if self.keywords["skip_nan"]:
            return np.where(missing, np.array(np.nan, values.dtype), values), None
        return values, missing

    def members(self, values: Array) -> Array:
        if not is_time(values.dtype):
            return values
        ticks = values.view(np.dtype(np.int64).newbyteorder(values.dtype.byteorder))
        return ticks - self.time_shift if self.time_shift else ticks

    def finished(self, result: Array) -> Array:
        if is_time(self.dtype):
            return (result + self.time_shift).view(self.dtype)
        return result if result.dtype == self.dtype else converted(result, self.dtype)


def covered_axes(shape: tuple[int, ...], labels: list[tuple[int, ...]], axis: int) -> slice:
    axis = normalize_axis_index(axis, len(shape))
    axes = slice(axis, axis + len(labels[0]))
    for each in labels:
        if each != labels[0]:
            raise ValueError(f"labels must have one shape, not both {labels[0]} and {each}")
    if shape[axes] != labels[0]:
        raise ValueError(
            f"labels has shape {labels[0]}, but from axis {axis} on values has {shape[axis:]}"
        )
    return axes


def cell_codes(codes: Any, missing: Any, size: int) -> Any:
    """A label for each element of a 3-D array that is grouped along its middle axis, which names
    its cell of the result. The arrays may be Dask's."""
    before, _, after = missing.shape
    rows = np.arange(before)[:, None, None] * size + codes.astype(np.int64)[:, None]
    return np.where(missing | (codes < 0)[:, None], -1, rows * after + np.arange(after))


def cell_positions(flat: Any, shape: tuple[int, ...]) -> Any:
    """Positions in such an array, as positions along its middle axis."""
    return np.where(flat < 0, -1, flat // max(shape[2], 1) % max(shape[1], 1))


def _reduce(values: Array, codes: Array, size: int | None, axis: int, how: Statistic) -> Array:
    """Only dropping labels takes a pass of its own to check them, so it is the second resort."""
    options: dict[str, Any] = how.keywords | {"axis": axis, "allow_negative": False}
    result = None
    if size is not None and not (codes[:: len(codes) // _PROBED_LABELS + 1] < 0).any():
        with contextlib.suppress(IndexError):
            result = segment_reduce(values, codes, size, **options)
    if result is None:
        result = segment_reduce(values, codes, checked_size(codes, size), bounds="drop", **options)
    array: Array = result[1] if isinstance(result, tuple) else result
    return array


def _reduce_cells(values: Array, missing: Array, codes: Array, size: int, how: Statistic) -> Array:
    before, _, after = values.shape
    cells = cell_codes(codes, missing, size).reshape(-1)
    result = _reduce(values.reshape(-1), cells, before * size * after, 0, how)
    return cell_positions(result, values.shape) if "return_arg" in how.keywords else result


def group_reduce(
    values: Any,
    labels: Any,
    reduce: str = "sum",
    *,
    size: int | tuple[int, ...] | None = None,
    axis: int = 0,
    skip_nan: bool = True,
    ddof: int = 0,
    fill: Any = None,
) -> Array:
    """A statistic of each group of `values`, as a NumPy array.

    `labels` covers the axes of `values` from `axis` on, which give way to one axis of `size`
    groups. A tuple of labels gives an axis for each. `reduce` is any reduction of `segment_reduce`,
    "argmin" or "argmax".

    A negative, NaN, null or masked label belongs to no group. A masked or null value is left out,
    and under `skip_nan` so is a NaN or NaT. Arithmetic is done in 64 bits. An empty group gets
    `fill`: by default 0 for a sum or count, 1 for a product, and otherwise NaN or NaT if it can.

    >>> strew.group_reduce([1.0, np.nan, 4.0, 8.0], [0, 0, 2, -1], "mean")
    array([ 1., nan,  4.])
    >>> strew.group_reduce([1, 2, 4], ([0, 1, 1], [1, 0, 0]))
    array([[0, 1],
           [6, 0]])
    """
    array, missing = as_column(values, "values")
    how = Statistic.of(reduce, array.dtype, skip_nan, ddof, fill)
    arrays, sizes = list_labels(labels, size)
    each = [as_codes(given) for given in arrays]
    axes = covered_axes(array.shape, [codes.shape for codes in each], axis)
    before, after = array.shape[: axes.start], array.shape[axes.stop :]
    array, missing = how.with_gaps(array, missing)
    if missing is not None and not missing.any():
        missing = None

    codes, total = each[0].reshape(-1), sizes[0]
    if len(each) > 1 or missing is not None:
        known = tuple(map(checked_size, each, sizes))
        sizes, total = list(known), math.prod(known)
        codes = joint_codes(known, *each).reshape(-1) if len(each) > 1 else codes
    if missing is None:
        members = how.members(array).reshape(*before, codes.size, *after)
        result = _reduce(members, codes, total, axes.start, how)
        sizes = sizes if len(each) > 1 else [result.shape[axes.start]]
    else:
        assert total is not None
        shape = (math.prod(before), codes.size, math.prod(after))
        result = _reduce_cells(
            how.members(array).reshape(shape), missing.reshape(shape), codes, total, how
        )
    shape_of_result: Any = (*before, *sizes, *after)
    return how.finished(result).reshape(shape_of_result)
