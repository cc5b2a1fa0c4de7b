"""Turns the arguments of each ATen operator into a strew call.

Replacing a kernel bypasses PyTorch's argument checks. So each function here accepts only what
PyTorch certainly accepts too, and returns None for the rest, which then meets the original kernel
and its errors. What strew refuses by itself (axes, index values, most shapes) is not checked twice.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

import strew

_INTEGERS = frozenset({torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64})
_FLOATS = frozenset({torch.float16, torch.bfloat16, torch.float32, torch.float64})
_REALS = _INTEGERS | _FLOATS
_NUMBERS = _REALS | {torch.complex64, torch.complex128}
_ALL = _NUMBERS | {torch.bool}
_INDEX_TYPES = (torch.int64, torch.int32)

# The data types that each operator takes, by its names for the reductions.
_SCATTER_TYPES = {"add": _ALL, "multiply": _ALL}
_SCATTER_REDUCE_TYPES = {
    "sum": _ALL,
    "prod": _ALL,
    "mean": _NUMBERS,
    "amin": _REALS | {torch.bool},
    "amax": _REALS | {torch.bool},
}
_INDEX_REDUCE_TYPES = dict.fromkeys(("prod", "mean", "amin", "amax"), _REALS)

# From this many elements on, index_put and index_copy share colliding updates between threads.
_SERIAL_ELEMENTS = 3000


class Job(NamedTuple):
    """The call `function(target, *arguments, **options)`."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    shape: Sequence[int]  # of the result
    elements: int  # read or updated
    pytorch_agrees: bool  # its own kernel is certain to give the same bits


def _agrees(target: Tensor, reduce: str, *, in_order: bool = True, from_self: bool = True) -> bool:
    """Whether PyTorch's result has the spec's bits, given that its CPU loop runs `in_order`."""
    if not (target.is_floating_point() or target.is_complex()) and reduce not in ("assign", "mean"):
        return True
    if not (in_order and target.is_cpu):
        return False
    # Otherwise it rounds halves at each step, starts from an identity, and has -0 equal to +0.
    return reduce == "assign" or (
        from_self
        and target.dtype in (torch.float32, torch.float64)
        and reduce in ("add", "sum", "multiply", "prod")
    )


def _is_index(index: Tensor, target: Tensor) -> bool:
    return index.dtype in _INDEX_TYPES and index.is_cpu == target.is_cpu


def _is_source(source: Tensor, target: Tensor) -> bool:
    return source.dtype == target.dtype and source.is_cpu == target.is_cpu


def _element(value: complex, dtype: torch.dtype) -> Tensor | None:
    """`value` as PyTorch converts it, or None where its operators may refuse to."""
    if dtype not in _ALL:
        return None
    if isinstance(value, complex):
        fits = dtype.is_complex and abs(value) <= torch.finfo(dtype).max
    elif dtype == torch.uint8 and isinstance(value, int):
        fits = abs(value) <= torch.iinfo(dtype).max  # a negative one wraps
    elif dtype in _INTEGERS:
        fits = torch.iinfo(dtype).min <= value <= torch.iinfo(dtype).max
    else:
        fits = dtype == torch.bool or abs(value) <= torch.finfo(dtype).max
        fits = fits or not math.isfinite(value)
    return torch.scalar_tensor(value, dtype=dtype, device="cpu") if fits else None


# ---- One element per index ----


def _scatter_job(
    target: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool = True
) -> Job | None:
    if not _is_index(index, target) or index.dim() != target.dim() or target.dtype not in _ALL:
        return None
    return Job(
        strew.scatter,
        (index, src, dim, reduce),
        {"include_self": include_self, "allow_negative": False},
        target.shape,
        index.numel(),
        _agrees(target, reduce, from_self=include_self),
    )


def _scatter_tensor(
    target: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool = True
) -> Job | None:
    if not _is_source(src, target) or src.dim() != index.dim():
        return None
    return _scatter_job(target, dim, index, src, reduce, include_self)


def scatter(
    target: Tensor, dim: int, index: Tensor, src: Tensor | complex, reduce: str | None = None
) -> Job | None:
    if reduce is not None and target.dtype not in _SCATTER_TYPES.get(reduce, ()):
        return None
    if isinstance(src, Tensor):
        return _scatter_tensor(target, dim, index, src, reduce or "assign")
    value = _element(src, target.dtype)
    return None if value is None else _scatter_job(target, dim, index, value, reduce or "assign")


def scatter_add(target: Tensor, dim: int, index: Tensor, src: Tensor) -> Job | None:
    return _scatter_tensor(target, dim, index, src, "add")


def scatter_reduce(
    target: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool = True
) -> Job | None:
    if target.dtype not in _SCATTER_REDUCE_TYPES.get(reduce, ()):
        return None
    return _scatter_tensor(target, dim, index, src, reduce, include_self)


def gather(data: Tensor, dim: int, index: Tensor, sparse_grad: bool = False) -> Job | None:
    del sparse_grad  # it concerns only the backward pass
    if not _is_index(index, data) or index.dim() != data.dim() or data.dtype not in _ALL:
        return None
    options = {"allow_negative": False}
    return Job(strew.gather, (index, dim), options, index.shape, index.numel(), True)


# ---- One slice per index ----


def _slices_shape(data: Tensor, dim: int, index: Tensor) -> list[int] | None:
    """The shape of the slices that `index` addresses, taken together."""
    rank = data.dim()
    if not (-rank <= dim < rank and index.dim() <= 1 and _is_index(index, data)):
        return None
    shape = list(data.shape)
    shape[dim] = index.numel()
    return shape if data.dtype in _ALL else None


def _vector(index: Tensor) -> Tensor:
    return index if index.dim() else index.view(1)


def _scatter_slices(
    target: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool = True
) -> Job | None:
    if not _is_source(source, target) or list(source.shape) != _slices_shape(target, dim, index):
        return None
    elements = source.numel()
    in_order = reduce != "assign" or elements < _SERIAL_ELEMENTS
    return Job(
        strew.scatter_slices,
        (_vector(index), source, dim, reduce),
        {"include_self": include_self, "allow_negative": False},
        target.shape,
        elements,
        _agrees(target, reduce, in_order=in_order, from_self=include_self),
    )


def index_add(
    target: Tensor, dim: int, index: Tensor, source: Tensor, alpha: complex = 1
) -> Job | None:
    if alpha == 1:
        return _scatter_slices(target, dim, index, source, "add")
    factor = _element(alpha, target.dtype)
    if factor is None or source.dtype != target.dtype:
        return None
    job = _scatter_slices(target, dim, index, source * factor, "add")
    # PyTorch may fuse the multiplication with the addition.
    return job and job._replace(pytorch_agrees=target.dtype in _INTEGERS)


def index_reduce(
    target: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool = True
) -> Job | None:
    if target.dtype not in _INDEX_REDUCE_TYPES.get(reduce, ()):
        return None
    return _scatter_slices(target, dim, index, source, reduce, include_self)


def index_copy(target: Tensor, dim: int, index: Tensor, source: Tensor) -> Job | None:
    if index.dtype != torch.int64:
        return None
    return _scatter_slices(target, dim, index, source, "assign")


def index_fill(target: Tensor, dim: int, index: Tensor, value: Tensor | complex) -> Job | None:
    shape = _slices_shape(target, dim, index)
    if shape is None or index.dtype != torch.int64 or (isinstance(value, Tensor) and value.dim()):
        return None
    element = _element(value.item() if isinstance(value, Tensor) else value, target.dtype)
    if element is None:
        return None
    return Job(
        strew.scatter_slices,
        (_vector(index), element, dim),
        {},
        target.shape,
        math.prod(shape),
        True,
    )


def index_select(data: Tensor, dim: int, index: Tensor) -> Job | None:
    shape = _slices_shape(data, dim, index)
    if shape is None:
        return None
    options = {"allow_negative": False}
    return Job(strew.gather_slices, (_vector(index), dim), options, shape, math.prod(shape), True)


# ---- Subscripts ----

Indices = Sequence[Tensor | None]


def _selection_shape(data: Tensor, indices: Indices) -> list[int] | None:
    """The shape of `data[indices]`."""
    if data.dtype not in _ALL:
        return None
    index_shapes: list[Sequence[int]] = []
    places = []  # for each index, how many whole axes come before it
    whole_axes: list[int] = []
    axis = 0
    for index in indices:
        if index is None:
            whole_axes.extend(data.shape[axis : axis + 1])
            axis += 1
            continue
        places.append(len(whole_axes))
        if index.dtype in _INDEX_TYPES:
            index_shapes.append(index.shape)
            axis += 1
        elif index.dtype == torch.bool and index.dim() > 0:
            index_shapes.append((int(torch.count_nonzero(index)),))
            axis += index.dim()
        else:
            return None
        if data.is_cpu and not index.is_cpu:
            return None
    if not places or axis > data.dim():
        return None
    try:
        indexed = np.broadcast_shapes(*index_shapes) if len(places) > 1 else index_shapes[0]
    except (ValueError, RuntimeError):  # the latter above rank 32
        return None
    whole_axes.extend(data.shape[axis:])
    place = places[0] if places[0] == places[-1] else 0
    return [*whole_axes[:place], *indexed, *whole_axes[place:]]


def _subscript(data: Tensor, indices: Indices) -> tuple[Tensor | slice, ...]:
    # PyTorch lets indices on the CPU address a tensor on a device.
    return tuple(slice(None) if index is None else index.to(data.device) for index in indices)


def _is_row_major(tensor: Tensor) -> bool:
    """Whether the axes lie in memory in their own order, broadcast ones aside."""
    span = 0
    for length, stride in zip(reversed(tensor.shape), reversed(tensor.stride()), strict=True):
        if stride:
            if stride < span:
                return False
            span = length * stride
    return True


def index_get(data: Tensor, indices: Indices) -> Job | None:
    # PyTorch lays the result out like its operands. Reading never changes bits, so the rare
    # permuted ones can be left to it.
    arrays = (index for index in indices if index is not None and index.dtype != torch.bool)
    if not (_is_row_major(data) and all(map(_is_row_major, arrays))):
        return None
    shape = _selection_shape(data, indices)
    if shape is None:
        return None
    return Job(strew.index_get, (_subscript(data, indices),), {}, shape, math.prod(shape), True)


def index_put(
    target: Tensor, indices: Indices, values: Tensor, accumulate: bool = False, unsafe: bool = False
) -> Job | None:
    del unsafe  # strew checks every index anyway
    shape = _selection_shape(target, indices)
    if shape is None or values.dtype != target.dtype or values.dim() > len(shape):
        return None
    if values.is_cpu != target.is_cpu and (target.is_cpu or values.dim() > 0):
        return None
    elements = math.prod(shape)
    reduce = "add" if accumulate else "assign"
    # PyTorch walks an index of several axes in the order of its operands' strides.
    in_order = elements < _SERIAL_ELEMENTS and all(
        index is None or index.dim() <= 1 or index.dtype == torch.bool for index in indices
    )
    return Job(
        strew.index_put,
        (_subscript(target, indices), values, reduce),
        {},
        target.shape,
        elements,
        (not accumulate and values.numel() == 1) or _agrees(target, reduce, in_order=in_order),
    )
