"""Reads the values and labels of `group_reduce`, with whatever marks some of them as missing."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from strew._core import segment_reduce
from strew._elements import as_time, is_null
from strew._inputs import Array, as_array, columns_of, decoded, is_arrow


class Column(NamedTuple):
    """An array, and where it is masked or null. What it holds there means nothing."""

    array: Array
    missing: Array | None


def _with_gaps(present: Array, missing: Array) -> Column:
    if not missing.any():
        return Column(present.reshape(missing.shape), None)
    array = np.zeros(missing.shape, present.dtype)
    array[~missing] = present
    return Column(array, missing)


def where_masked(given: Any) -> Array:
    """A record counts as masked if any of its fields is, since it is only moved whole."""
    mask = np.ma.getmaskarray(given)
    return np.asarray(mask != np.zeros((), mask.dtype)) if mask.dtype.names else mask


def _from_objects(objects: Array, name: str) -> Column:
    missing = np.fromiter(map(is_null, objects.flat), bool, objects.size).reshape(objects.shape)
    items = [as_time(item, name) for item in objects[~missing]]
    if all(isinstance(item, int | float | complex | np.generic) for item in items):
        return _with_gaps(as_array(items, name), missing)
    return Column(objects, None)


def _stacked(given: Sequence[Any], name: str) -> Column:
    arrays, gaps = zip(*(as_column(column, name) for column in given), strict=True)
    if len({array.dtype.kind in "biufc" or array.dtype.kind for array in arrays}) > 1:
        types = ", ".join(sorted({str(array.dtype) for array in arrays}))
        raise TypeError(f"{name} has columns with no common type: {types}")
    array = as_array(arrays, name)
    if all(gap is None for gap in gaps):
        return Column(array, None)
    none = np.zeros(array.shape[1:], bool)
    return Column(array, np.stack([none if gap is None else gap for gap in gaps]))


def as_column(given: Any, name: str) -> Column:
    if isinstance(given, np.ma.MaskedArray):
        is_masked = given.mask is not np.ma.nomask and (mask := where_masked(given)).any()
        return Column(given.data, mask if is_masked else None)
    # A frame of NumPy's own types has no nulls, and is often read without a copy.
    is_plain = hasattr(type(given), "iloc") and given.ndim == 2
    is_plain = is_plain and all(isinstance(dtype, np.dtype) for dtype in given.dtypes)
    if not is_plain and (columns := columns_of(given)):
        array, gaps = _stacked(columns, name)
        return Column(array.T, None if gaps is None else gaps.T)
    kinds = set(map(type, given)) if isinstance(given, list | tuple) else set()
    if any(hasattr(kind, "isna") or hasattr(kind, "drop_null") for kind in kinds):
        return _stacked(given, name)
    dtype: Any = getattr(given, "dtype", None)
    if hasattr(dtype, "categories"):
        codes = np.asarray(getattr(given, "cat", given).codes)
        return _with_gaps(as_column(dtype.categories, name).array[codes[codes >= 0]], codes < 0)
    if hasattr(dtype, "pyarrow_dtype"):
        given = getattr(given, "array", given).__arrow_array__()
    elif hasattr(dtype, "numpy_dtype"):  # It is one of pandas' nullable types.
        missing = np.asarray(given.isna())
        present = given[~missing] if missing.any() else given
        return _with_gaps(present.to_numpy(dtype.numpy_dtype), missing)
    given = decoded(given)
    if is_arrow(given, "Array", "ChunkedArray") and given.null_count:
        return _with_gaps(as_column(given.drop_null(), name).array, np.asarray(given.is_null()))
    array = as_array(given, name)
    return _from_objects(array, name) if array.dtype.kind == "O" else Column(array, None)


def check_label_type(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "biuf":
        raise TypeError(
            f"labels must be integers, not {dtype}: number them with pandas.factorize first"
        )


def _whole_numbers(labels: Array) -> Array:
    labels = np.where(labels >= 0, labels, -1)
    if (fractional := labels != np.floor(labels)).any():
        raise ValueError(f"the label {labels[fractional][0]} is not a whole number")
    if labels.size and float(labels.max()) >= 2**63:
        raise IndexError(f"the label {labels.max()} is beyond 64 bits")
    return labels.astype(np.int64)


def saturated(labels: Array) -> Array:
    """No size reaches the largest int64, so a uint64 that is cut down to it stays out of range."""
    is_uint64 = labels.dtype.kind == "u" and labels.itemsize == 8
    return np.minimum(labels, 2**63 - 1).astype(np.int64) if is_uint64 else labels


def as_codes(given: Any) -> Array:
    """Labels as integers, of which the missing ones are negative."""
    labels, missing = as_column(given, "labels")
    is_number = (int, float, np.number, np.bool_, type(None))
    if labels.dtype.kind == "O" and all(isinstance(label, is_number) for label in labels.flat):
        labels = labels.astype(np.float64)
    check_label_type(labels.dtype)
    if missing is not None:
        labels = np.where(missing, np.int8(-1), saturated(labels))
    if labels.dtype.kind == "f":
        return _whole_numbers(labels)
    return labels.astype(np.int8) if labels.dtype.kind == "b" else labels


def as_size(given: Any) -> int:
    size = operator.index(given)
    if size < 0:
        raise ValueError(f"size is {size}, which is negative")
    return size


def checked_size(codes: Array, size: int | None, first_position: int = 0) -> int:
    """The number of groups, once every label is known to be below it."""
    flat = codes.reshape(-1)
    # With nothing to reduce, this only finds the largest label, on every thread.
    end = segment_reduce(np.empty((flat.size, 0), bool), flat, bounds="drop").shape[0]
    if size is None or end <= size:
        return int(end) if size is None else size
    position = int(np.argmax(flat >= size))
    raise IndexError(
        f"label {flat[position]} at position {first_position + position} is out of range "
        f"for size {size}"
    )


def joint_codes(sizes: tuple[int, ...], first: Any, *others: Any) -> Any:
    """One label for each combination of checked ones, in row-major order. They may be Dask's."""
    if math.prod(sizes) >= 2**63:
        raise ValueError(f"size is {sizes}, which is too many groups")
    joint, missing = first.astype(np.int64), first < 0
    for size, codes in zip(sizes[1:], others, strict=True):
        joint, missing = joint * size + codes.astype(np.int64), missing | (codes < 0)
    return np.where(missing, -1, joint)


def list_labels(labels: Any, size: Any) -> tuple[list[Any], list[int | None]]:
    """Each array of labels, with its size if known. A categorical gives way to its codes."""
    are_several = isinstance(labels, tuple) and not all(
        np.isscalar(x) or is_null(x) for x in labels
    )
    arrays = list(labels) if are_several else [labels]
    if size is None or not are_several:
        sizes = [size] * len(arrays)
    elif isinstance(size, tuple) and len(size) == len(arrays):
        sizes = list(size)
    else:
        raise ValueError(f"size must be a tuple of {len(arrays)}, as labels is, not {size!r}")
    for i, array in enumerate(arrays):
        if hasattr(getattr(array, "dtype", None), "categories"):
            arrays[i] = getattr(array, "cat", array).codes
            sizes[i] = len(array.dtype.categories) if sizes[i] is None else sizes[i]
    return arrays, [None if each is None else as_size(each) for each in sizes]
