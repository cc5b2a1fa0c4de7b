"""Reads the values and labels of `group_reduce`, with whatever marks some of them as missing."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from strew._core import segment_reduce
from strew._inputs import Array, as_array


class Column(NamedTuple):
    """An array, and where it is masked or null. What it holds there means nothing."""

    array: Array
    missing: Array | None


def _with_gaps(present: Array, missing: Array) -> Column:
    array = np.zeros(len(missing), present.dtype)
    array[~missing] = present
    return Column(array, missing)


def as_column(given: Any, name: str) -> Column:
    if isinstance(given, np.ma.MaskedArray):
        return Column(given.data, np.ma.getmaskarray(given) if np.ma.is_masked(given) else None)
    if hasattr(given, "drop_null") and given.null_count:  # It is Arrow's.
        return _with_gaps(np.asarray(given.drop_null()), np.asarray(given.is_null()))
    if dtype := getattr(getattr(given, "dtype", None), "numpy_dtype", None):  # It is pandas'.
        missing = np.asarray(given.isna())
        if missing.any():
            return _with_gaps(given[~missing].to_numpy(dtype), missing)
        return Column(given.to_numpy(dtype), None)
    return Column(as_array(given, name), None)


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
    are_several = isinstance(labels, tuple) and not all(map(np.isscalar, labels))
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
