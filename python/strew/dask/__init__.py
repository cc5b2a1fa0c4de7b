"""Scatter and gather on lazy Dask arrays, with the bits of one machine for every chunking."""

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

import strew
from strew._core import _REDUCTION_NAMES
from strew._extras import requires_extra
from strew._groups import Statistic, can_be_nan, cell_codes, cell_positions, covered_axes
from strew._inputs import as_values

with requires_extra("dask"):
    import dask.array as da
    from dask.base import is_dask_collection

from . import _chunks, _columns, _fold, _graph, _route

__all__ = ["gather_slices", "group_reduce", "scatter_slices", "segment_reduce"]

_CENTRES = {"var": "mean", "std": "mean", "logsumexp": "max"}


def scatter_slices(
    data: Any,
    index: Any,
    src: Any,
    axis: int = 0,
    reduce: str = "assign",
    *,
    include_self: bool = True,
    bounds: str = "raise",
    allow_negative: bool = True,
    order: str = "exact",
) -> da.Array:
    """`strew.scatter_slices` as a Dask array that is chunked like `data`."""
    data, index = _chunks.as_dask(data, "data"), _chunks.as_index(index)
    dtype = data.dtype.newbyteorder("=")
    if isinstance(src, list | tuple | int) and _may_drop_misfits(dtype, bounds):
        src = as_values(src, "src", dtype)
    src = _chunks.as_dask(src, "src", dtype)
    strew.scatter_slices(
        _stand_in(data),
        np.zeros((1,) * index.ndim, index.dtype),
        np.zeros((), src.dtype),
        axis,
        reduce,
        include_self=include_self,
        bounds=bounds,
        allow_negative=allow_negative,
        order=order,
    )
    axis = normalize_axis_index(axis, data.ndim)
    src = _with_rank_of(src, data.shape[:axis] + index.shape + data.shape[axis + 1 :])
    fold = _fold.choose_fold(dtype, reduce, bool(include_self), order, index.size)
    src = _converted(src, dtype, index, axis, data.shape[axis], bounds, allow_negative)
    return _scatter(data, index, src, axis, fold, bounds, allow_negative)


def gather_slices(
    data: Any,
    index: Any,
    axis: int = 0,
    *,
    bounds: str = "raise",
    allow_negative: bool = True,
    fill: Any = 0,
) -> da.Array:
    """`strew.gather_slices` as a Dask array that is chunked like `index` and `data`."""
    index_is_known = not is_dask_collection(index)
    data, index = _chunks.as_dask(data, "data"), _chunks.as_index(index)
    probe = np.zeros((1,) * index.ndim, index.dtype)
    strew.gather_slices(_stand_in(data), probe, axis, bounds=bounds, allow_negative=allow_negative)
    axis = normalize_axis_index(axis, data.ndim)
    fill = strew.gather_slices(np.zeros(1, data.dtype), [1], bounds="drop", fill=fill).reshape(())
    rank = index.ndim
    data, index = _move_axes(data, 1, axis, 0), index if rank else index[None]
    rows = _chunks.rows_per_chunk(data.chunksize[1:], data.itemsize, _chunks.chunk_bytes(data))
    if np.prod(index.chunksize) > rows:
        index = _chunks.rechunked(index, _chunks.row_major_chunks(index.chunks, rows))
    addressing = _addressing(data, axis, bounds, allow_negative)
    out = _graph.gather_blocks(data, index, addressing, fill, index_is_known)
    return _move_axes(out, rank, 0, axis) if rank else out[0]


def segment_reduce(
    src: Any,
    index: Any,
    size: int,
    reduce: str = "add",
    axis: int = 0,
    fill: Any = 0,
    return_arg: bool = False,
    *,
    bounds: str = "raise",
    allow_negative: bool = True,
    order: str = "exact",
    dtype: Any = None,
    skip_nan: bool = False,
    ddof: int = 0,
) -> da.Array | tuple[da.Array, da.Array]:
    """`strew.segment_reduce` as a Dask array, in chunks of Dask's `array.chunk-size`."""
    if dtype is not None and _chunks.is_empty_list(src):
        src = np.empty(np.shape(src), strew.segment_reduce([], [], 0, "first", dtype=dtype).dtype)
    src, index = _chunks.as_dask(src, "src"), _chunks.as_index(index)
    if size is None:
        raise TypeError("size is required, since the index is not read until it is computed")
    size = operator.index(size)
    if size < 0:
        raise ValueError(f"size is {size}, which is negative")
    probe = strew.segment_reduce(
        _stand_in(src),
        np.zeros((1,) * index.ndim, index.dtype),
        2,
        reduce,
        axis,
        fill,
        return_arg,
        bounds=bounds,
        allow_negative=allow_negative,
        order=order,
        dtype=dtype,
        skip_nan=skip_nan,
        ddof=ddof,
    )
    empty_group = (probe[0] if return_arg else probe).reshape(-1)[1:].reshape(())
    axis = normalize_axis_index(axis, src.ndim)
    if index.shape != (src.shape[axis],):
        raise ValueError(f"index has shape {index.shape}, but src has {src.shape[axis]} slices")
    reduce, dtype = _REDUCTION_NAMES[reduce.lower()], empty_group.dtype
    if reduce != "count":
        src = _converted(src, dtype, index, axis, size, bounds, allow_negative)
    skip_nan = bool(skip_nan) and can_be_nan(src.dtype)
    slice_shape = src.chunksize[:axis] + src.chunksize[axis + 1 :]
    rows = _chunks.rows_per_chunk(slice_shape, dtype.itemsize, 0)
    shape = (*src.shape[:axis], size, *src.shape[axis + 1 :])
    chunks = (*src.chunks[:axis], rows, *src.chunks[axis + 1 :])

    def folded(data: da.Array, fold: _fold.Fold) -> da.Array:
        return _scatter(data, index, src, axis, fold, bounds, allow_negative)

    if reduce in _CENTRES:
        wide = _fold.wide_dtype(dtype)
        first_pass = _fold.choose_fold(wide, _CENTRES[reduce], False, "exact", index.size, skip_nan)
        centres = folded(da.zeros(shape, dtype=wide, chunks=chunks), first_pass)
        rules = (dtype, "add", False, "exact", wide, reduce, min(ddof, index.size), empty_group)
        return folded(centres, _fold.CentredFold(*rules, skip_nan=skip_nan))
    data = da.broadcast_to(empty_group, shape, chunks=chunks)
    if not return_arg:
        return folded(data, _fold.choose_fold(dtype, reduce, False, order, index.size, skip_nan))
    out = folded(data, _fold.ArgFold(dtype, reduce, False, order, skip_nan=skip_nan))
    return out["value"], out["position"]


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
) -> da.Array:
    """`strew.group_reduce` as a Dask array. `size` is required for labels that are lazy."""
    array, missing = _columns.as_column(values)
    how = Statistic.of(reduce, array.dtype, skip_nan, ddof, fill)
    codes, shapes, sizes = _columns.joined_labels(labels, size)
    axes = covered_axes(array.shape, shapes, axis)
    before, after = array.shape[: axes.start], array.shape[axes.stop :]
    array, missing = how.with_gaps(array, missing)
    members = array.map_blocks(how.members, meta=how.members(_stand_in(array)))
    options: dict[str, Any] = how.keywords | {"bounds": "drop", "allow_negative": False}
    total = math.prod(sizes)
    shape = (math.prod(before), codes.size, math.prod(after))
    if missing is None:
        members = _chunks.reshaped(members, *before, codes.size, *after)
        result = segment_reduce(members, codes, total, axis=axes.start, **options)
    else:
        cells = cell_codes(codes, missing.reshape(shape), total).reshape(-1)
        result = segment_reduce(members.reshape(-1), cells, shape[0] * total * shape[2], **options)
    if isinstance(result, tuple):
        result = result[1] if missing is None else cell_positions(result[1], shape)
    finished = result.map_blocks(how.finished, meta=np.empty((0,) * result.ndim, how.dtype))
    return _chunks.reshaped(finished, *before, *sizes, *after)


def _may_drop_misfits(dtype: np.dtype[Any], bounds: str) -> bool:
    return dtype.kind in "biu" and str(bounds).lower() == "drop"


def _converted(
    src: da.Array,
    dtype: np.dtype[Any],
    index: da.Array,
    axis: int,
    size: int,
    bounds: str,
    allow_negative: bool,
) -> da.Array:
    """The integer of a dropped update need not fit, so it gives way to 0 first."""
    if _may_drop_misfits(dtype, bounds) and src.size and not np.can_cast(src.dtype, dtype):
        kept = (index < size) & (index >= (-size if allow_negative else 0))
        src = src * kept[(..., *[None] * (src.ndim - axis - index.ndim))]
    return _chunks.as_type(src, dtype)


def _stand_in(array: da.Array) -> Any:
    """One element, on which the core checks types, axes and names before any task runs."""
    return np.zeros((1,) * array.ndim, array.dtype)


def _with_rank_of(src: da.Array, shape: tuple[int, ...]) -> da.Array:
    aligned: da.Array = src
    while aligned.ndim > len(shape) and aligned.shape[0] == 1:
        aligned = aligned[0]
    aligned = aligned[(None,) * (len(shape) - aligned.ndim)]
    if aligned.ndim > len(shape) or any(
        have not in (1, want) for have, want in zip(aligned.shape, shape, strict=True)
    ):
        raise ValueError(f"src has shape {src.shape}, which does not broadcast to {shape}")
    return aligned


def _move_axes(array: da.Array, count: int, source: int, destination: int) -> da.Array:
    if source == destination:
        return array
    moved: da.Array = da.moveaxis(
        array, tuple(range(source, source + count)), tuple(range(destination, destination + count))
    )
    return moved


def _addressing(data: da.Array, axis: int, bounds: str, allow_negative: bool) -> _route.Addressing:
    edges = np.cumsum([0, *data.chunks[0]])
    return _route.Addressing(axis, edges, bounds.lower(), bool(allow_negative))


def _scatter(
    data: da.Array,
    index: da.Array,
    src: da.Array,
    axis: int,
    fold: _fold.Fold,
    bounds: str,
    allow_negative: bool,
) -> da.Array:
    data, src = _move_axes(data, 1, axis, 0), _move_axes(src, index.ndim, axis, 0)
    if index.ndim == 0:
        index, src = index[None], src[None]
    index, src = _chunks.line_up(data, index, src)
    # As one block, a small target needs no routes, and each chunk is reduced where it lies.
    is_small = len(data) * _fold.UPDATES_PER_ROW <= math.prod(index.chunksize)
    blocks = data.rechunk({0: -1}) if is_small and fold.can_reduce_chunks else data
    out = _graph.scatter_blocks(
        blocks, index, src, _addressing(blocks, axis, bounds, allow_negative), fold
    )
    return _move_axes(out.rechunk(data.chunks), 1, 0, axis)
