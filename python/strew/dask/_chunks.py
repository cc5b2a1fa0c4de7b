"""Turns arguments into Dask arrays whose chunks line up."""

import math
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from dask.utils import parse_bytes

import strew
from strew._groups import converted
from strew._inputs import as_array

if da.Array is not da.core.Array:
    raise ImportError(
        "strew.dask builds task graphs, which Dask's query planning for arrays does not take: "
        "set 'array.query-planning' to False before dask.array is imported"
    )

Chunks = tuple[tuple[int, ...], ...]

# Keeps a chunk's sum of 32-bit digits within 64 bits.
_MAX_ROWS = 2**30


def _check_chunk_type(chunk: object, name: str) -> None:
    if isinstance(chunk, np.matrix) or not isinstance(chunk, np.ndarray | np.generic):
        kind = type(chunk)
        raise TypeError(
            f"{name} has chunks of type {kind.__module__}.{kind.__name__}: "
            "strew.dask takes only NumPy arrays, so convert them with map_blocks"
        )


def _check_sizes_known(array: da.Array, name: str) -> None:
    if any(map(math.isnan, array.shape)):
        raise ValueError(f"{name} has chunks of unknown size; call compute_chunk_sizes() first")


def as_dask(value: Any, name: str, list_dtype: np.dtype[Any] | None = None) -> da.Array:
    """Lists and scalars become `list_dtype`, if there is one."""
    if isinstance(value, strew.Plan):
        raise TypeError("a Plan serves one machine; pass the index itself")
    if isinstance(getattr(value, "_meta", value), np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array; fill it first")
    if not is_dask_collection(value) and not isinstance(getattr(value, "dtype", 0), np.dtype):
        value = as_array(value, name) if list_dtype is None else converted(value, list_dtype)
    if getattr(value, "dtype", None) == np.object_:
        raise TypeError(f"{name} holds Python objects")
    array: da.Array = da.asarray(value)
    # Dask itself turns the chunks of any other array into NumPy's.
    if is_dask_collection(value) or hasattr(value, "__array_function__"):
        _check_chunk_type(array._meta, name)
    _check_sizes_known(array, name)
    return array


def without_empty_chunks(array: da.Array, name: str) -> da.Array:
    """Dask reshapes and broadcasts wrongly where an array with elements has a chunk with none."""
    _check_sizes_known(array, name)
    if array.size == 0:
        return array
    return rechunked(array, tuple(tuple(filter(None, cuts)) for cuts in array.chunks))


def as_type(array: da.Array, dtype: np.dtype[Any]) -> da.Array:
    meta = np.empty((0,) * array.ndim, dtype)
    return array if array.dtype == dtype else array.map_blocks(converted, dtype, meta=meta)


def is_empty_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) and np.size(value) == 0


def as_index(value: Any) -> da.Array:
    return as_dask(value, "index", np.dtype(np.int64) if is_empty_list(value) else None)


def rows_per_chunk(slice_shape: tuple[int, ...], itemsize: int, existing_bytes: int) -> int:
    """How many slices fit Dask's chunk size, or a larger one that the caller has chosen."""
    budget = max(parse_bytes(dask.config.get("array.chunk-size")), existing_bytes)
    return min(max(budget // max(math.prod(slice_shape) * itemsize, 1), 1), _MAX_ROWS)


def row_major_chunks(chunks: Chunks, max_rows: int) -> Chunks:
    """Chunks of a similar size, at most `max_rows`, each an unbroken run in row-major order."""
    shape = tuple(map(sum, chunks))
    if 0 in shape:
        return tuple((length,) for length in shape)
    rows = math.prod(map(max, chunks))
    last_cut = max((axis for axis, cuts in enumerate(chunks) if len(cuts) > 1), default=0)
    if rows <= max_rows and all(max(cuts) == 1 for cuts in chunks[:last_cut]):
        return chunks
    rows = min(rows, max_rows)
    steps = [min(max(rows // math.prod(shape[a + 1 :]), 1), n) for a, n in enumerate(shape)]
    result: Chunks = da.core.normalize_chunks(tuple(steps), shape)
    return result


def chunk_bytes(array: da.Array) -> int:
    return int(math.prod(array.chunksize) * array.itemsize)


def line_up(data: da.Array, index: da.Array, src: da.Array) -> tuple[da.Array, da.Array]:
    """Cuts `index` as `src` is, the heavier of the two, and the slices of `src` as `data` is."""
    rank = index.ndim
    preferred = tuple(
        src.chunks[axis] if src.shape[axis] == length else index.chunks[axis]
        for axis, length in enumerate(index.shape)
    )
    slices = _unless_broadcast(data.chunks[1:], src.shape[rank:])
    slice_shape = () if src.shape[:rank] == (1,) * rank else tuple(map(max, slices))
    max_rows = rows_per_chunk(slice_shape, src.itemsize, chunk_bytes(src))
    chunks = row_major_chunks(preferred, max_rows)
    src_chunks = _unless_broadcast(chunks, src.shape[:rank]) + slices
    return rechunked(index, chunks), rechunked(src, src_chunks)


def _unless_broadcast(chunks: Chunks, shape: tuple[int, ...]) -> Chunks:
    return tuple(cuts if sum(cuts) == n else (1,) for cuts, n in zip(chunks, shape, strict=True))


def reshaped(array: da.Array, *shape: int) -> da.Array:
    result: da.Array
    if array.size == 0:  # Dask cannot reshape an empty array of several chunks.
        result = da.empty(shape, dtype=array.dtype, chunks=tuple((n,) for n in shape))
    else:
        result = array.reshape(shape)
    return result


def rechunked(array: da.Array, chunks: Chunks) -> da.Array:
    result: da.Array
    if array.size == 0:  # Dask leaves the chunks of an empty array as they are.
        result = da.empty(array.shape, dtype=array.dtype, chunks=chunks)
    else:
        result = array.rechunk(chunks)
    return result
