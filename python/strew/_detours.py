"""Calls that no view can express, rewritten as several that the core can run.

Each writes to the caller's memory only in its last step, so a failure still changes nothing.
"""

import contextlib
import math
import mmap
from collections.abc import Callable
from typing import Any

import numpy as np

from strew import _core
from strew._convert import Array, with_byte_order
from strew._inputs import as_index, refuse_masked
from strew._libraries import wrap
from strew._probe import probe

Arguments = dict[str, Any]

# For each writing function: its reverse, and its names for the data and the values.
_WRITERS: dict[str, tuple[Callable[..., Any], str, str]] = {
    "scatter": (_core.gather, "data", "src"),
    "scatter_slices": (_core.gather_slices, "data", "src"),
    "index_put": (_core.index_get, "data", "values"),
    "scatter_nd": (_core.gather_nd, "data", "updates"),
    "put_along_axis": (_core.take_along_axis, "arr", "values"),
}

# Moving only the touched elements takes five indexed passes; moving all takes a few plain ones.
_ELEMENTS_PER_UPDATE = 32


def _same_view(data: object, out: Array) -> bool:
    return isinstance(data, np.ndarray) and data.__array_interface__ == out.__array_interface__


def _sparse_like(array: Array) -> Array:
    """An array whose pages exist only once touched. NumPy's own would be huge pages, of 2 MiB."""
    try:
        memory = mmap.mmap(-1, array.nbytes, flags=mmap.MAP_PRIVATE)
    except OSError as error:
        raise MemoryError(f"no address space for {array.nbytes} bytes of scratch") from error
    with contextlib.suppress(OSError):  # a kernel without huge pages refuses the advice
        memory.madvise(mmap.MADV_NOHUGEPAGE)
    # In the array's own order of axes, so that neighbours share pages here as they do there.
    order = np.argsort([-abs(stride) for stride in array.strides], kind="stable")
    shape = [array.shape[axis] for axis in order]
    return np.ndarray(shape, array.dtype, memory).transpose(np.argsort(order))


def _update_touched(name: str, arguments: Arguments, raw: Array) -> bool:
    """If the updates are few, apply them to the swapped bits `raw` at a cost that follows them."""
    write = getattr(_core, name)
    read, data, values = _WRITERS[name]
    how = probe(lambda: write(**arguments | {data: raw, "out": raw}), dry_run=True)[1]
    if how.strategy == "none":
        write(**arguments | {data: raw, "out": raw})  # changes nothing, but checks the index
        return True
    if math.prod(count for _, count in how.loops) * _ELEMENTS_PER_UPDATE > raw.size:
        return False
    not_for_reading = (data, values, "out", "reduce", "include_self", "order")
    where = {key: value for key, value in arguments.items() if key not in not_for_reading}
    swapped = arguments["out"].dtype
    work = _sparse_like(raw)
    before = with_byte_order(read(raw, **where).view(swapped), raw.dtype)
    write(work, **where, **{values: before}, out=work)
    write(**arguments | {data: work, "out": work})
    after = with_byte_order(read(work, **where), swapped).view(raw.dtype)
    write(raw, **where, **{values: after}, out=raw)
    return True


def write_byte_swapped(name: str, arguments: Arguments, dry_run: bool) -> Any:
    """Run a call whose `out` is not in native byte order."""
    out = arguments["out"]
    refuse_masked(out, "out")
    raw = np.asarray(out).view(out.dtype.newbyteorder("="))
    if name in _WRITERS and _same_view(data := arguments[_WRITERS[name][1]], out):
        refuse_masked(data, "data")
        if dry_run:
            return getattr(_core, name)(**arguments | {_WRITERS[name][1]: raw, "out": raw})
        if _update_touched(name, arguments, raw):
            return out
    work = np.empty(raw.shape, raw.dtype)
    result = getattr(_core, name)(**arguments | {"out": work})
    if not dry_run:
        _core.index_put(raw, (), with_byte_order(work, out.dtype).view(raw.dtype), out=raw)
    return (out, result[1]) if isinstance(result, tuple) else out


def _resolve(index: Array, size: int, bounds: str, allow_negative: bool) -> Array:
    """Each index as a position in [0, size), or as -1 or `size` if it is dropped."""
    if index.dtype == np.uint64:
        index = index % size if bounds == "wrap" else np.minimum(index, size)
    keys = np.array(index, dtype=np.int64)
    if bounds == "wrap":
        return np.asarray(keys % size)
    if allow_negative:
        keys = np.where(keys < 0, keys + size, keys)
    return np.asarray(keys.clip(0, size - 1) if bounds == "clip" else keys.clip(-1, size))


def along_flattened(name: str, arguments: Arguments, shape: tuple[int, ...]) -> Any:
    """Run `axis=None` on an array that has no flat view, by turning positions into coordinates."""
    arr, given = arguments.pop("arr"), arguments.pop("indices")
    broadcast = arguments.pop("broadcast", True)
    del arguments["axis"]
    bounds = arguments.get("bounds", "raise")
    allow_negative = arguments.get("allow_negative", True)
    if isinstance(given, _core.Plan):
        raise TypeError("with axis=None, a Plan needs an arr and an out that have flat views")
    tensor = wrap(given, "indices")
    index = tensor.on_host() if tensor else as_index(given, "indices", bounds in ("drop", "clip"))

    # The core refuses a bad index here just as it would for the flat array.
    size = math.prod(shape)
    line = np.broadcast_to(np.False_, (size,))
    _core.take_along_axis(line, index, 0, broadcast, bounds=bounds, allow_negative=allow_negative)

    rest, coordinates = _resolve(index, max(size, 1), bounds, allow_negative), []
    for length in shape[:0:-1]:
        rest, coordinate = np.divmod(rest, max(length, 1))
        coordinates.append(np.asarray(coordinate))
    subscript: list[Any] = [np.asarray(rest), *coordinates[::-1]]
    if tensor and tensor.on_gpu:
        subscript = [tensor.upload(coordinate) for coordinate in subscript]

    arguments |= {"bounds": "drop", "allow_negative": False}
    if name == "take_along_axis":
        return _core.index_get(arr, tuple(subscript), **arguments)
    values = arguments.pop("values")
    lengths = () if broadcast else np.shape(values)  # index_put checks what is to broadcast
    if len(lengths) > 1 or (lengths and lengths[0] < index.size):
        raise ValueError(f"values of shape {lengths} do not fit indices of shape {index.shape}")
    if lengths:
        values = values[: index.size]
    return _core.index_put(arr, tuple(subscript), values, **arguments)
