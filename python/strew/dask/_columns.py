"""Reads the values and labels of `group_reduce`, whether they are lazy or not."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import is_dask_collection

from strew import _columns
from strew._inputs import Array

from ._chunks import as_dask, reshaped, without_empty_chunks

Shape = tuple[int, ...]


def _is_masked(given: Any) -> bool:
    return isinstance(getattr(given, "_meta", None), np.ma.MaskedArray)


def _as_lazy(given: Any, name: str) -> da.Array:
    return without_empty_chunks(given if _is_masked(given) else as_dask(given, name), name)


def as_column(given: Any) -> tuple[da.Array, da.Array | None]:
    """The values, and where they are masked or null."""
    if is_dask_collection(given):
        lazy = _as_lazy(given, "values")
        if not _is_masked(lazy):
            return lazy, None
        mask = lazy.map_blocks(_columns.where_masked, meta=np.empty((0,) * lazy.ndim, bool))
        return as_dask(da.ma.getdata(lazy), "values"), mask
    array, missing = _columns.as_column(given, "values")
    return as_dask(array, "values"), None if missing is None else as_dask(missing, "values")


def _as_int64_codes(labels: Array) -> Array:
    codes = _columns.as_codes(labels)
    return _columns.saturated(codes).astype(np.int64, copy=False)


def _checked(size: int, codes: Array, block_info: Any = None) -> Array:
    _columns.checked_size(codes, size, first_position=block_info[0]["array-location"][0][0])
    return codes


def _flat_codes(given: Any, size: int | None) -> tuple[da.Array, Shape, int]:
    if not is_dask_collection(given):
        codes = _columns.as_codes(given)
        return as_dask(codes.reshape(-1), "labels"), codes.shape, _columns.checked_size(codes, size)
    if size is None:
        raise TypeError("size is required, since lazy labels are not read until they are computed")
    labels = _as_lazy(given, "labels")
    _columns.check_label_type(labels.dtype)
    lazy = labels.map_blocks(_as_int64_codes, meta=np.empty((0,) * labels.ndim, np.int64))
    flat = reshaped(lazy, lazy.size).map_blocks(partial(_checked, size), meta=np.empty(0, np.int64))
    return flat, labels.shape, size


def joined_labels(labels: Any, size: Any) -> tuple[da.Array, list[Shape], Shape]:
    """One flat array of checked codes, with the shape and the size of each array of labels."""
    each, shapes, sizes = zip(*map(_flat_codes, *_columns.list_labels(labels, size)), strict=True)
    if len(each) == 1 or len(set(shapes)) > 1:  # The caller refuses shapes that differ.
        return each[0], list(shapes), sizes
    return _columns.joint_codes(sizes, *each), list(shapes), sizes
