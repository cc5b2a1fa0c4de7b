"""Turns the arguments of each ATen operator into a strew call.

Replacing a kernel bypasses PyTorch's argument checks. So each function here accepts only what
PyTorch certainly accepts too, and returns None for the rest, which then meets the original kernel
and its errors. What strew refuses by itself (axes, index values, most shapes) is not checked twice.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

import strew
from strew.torch._runtime import result_shape

_INTEGERS = frozenset({torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64})
FLOATS = frozenset({torch.float16, torch.bfloat16, torch.float32, torch.float64})
_REALS = _INTEGERS | FLOATS
_NUMBERS = _REALS | {torch.complex64, torch.complex128}
_ALL = _NUMBERS | {torch.bool}
INDEX_TYPES = (torch.int64, torch.int32)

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


class Job(NamedTuple):
    """The call `function(data, *arguments, **options)`."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    shape: Sequence[int]  # This is the result's shape.
    elements: int  # This many are read or updated.
    data: Tensor | None = None  # By default it is the operator's first argument.


def _is_index(index: Tensor, data: Tensor) -> bool:
    return index.dtype in INDEX_TYPES and index.is_cpu == data.is_cpu


def _are_values(values: Tensor, data: Tensor) -> bool:
    return values.dtype == data.dtype and values.is_cpu == data.is_cpu


def _element(value: complex, dtype: torch.dtype) -> Tensor | None:
    """`value` as PyTorch converts it, or None where its operators may refuse to."""
    if dtype not in _ALL:
        return None
    if isinstance(value, complex):
        fits = dtype.is_complex and abs(value) <= torch.finfo(dtype).max
    elif dtype == torch.uint8 and isinstance(value, int):
        fits = abs(value) <= torch.iinfo(dtype).max  # A negative one wraps.
    elif dtype in _INTEGERS:
        fits = torch.iinfo(dtype).min <= value <= torch.iinfo(dtype).max
    else:
        fits = dtype == torch.bool or abs(value) <= torch.finfo(dtype).max
        fits = fits or not math.isfinite(value)
    return torch.scalar_tensor(value, dtype=dtype, device="cpu") if fits else None


# ---- One element per index ----


def _scatter_job(
    data: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool = True
) -> Job | None:
    if not _is_index(index, data) or index.dim() != data.dim() or data.dtype not in _ALL:
        return None
    return Job(
        strew.scatter,
        (index, src, dim, reduce),
        {"include_self": include_self, "allow_negative": False},
        data.shape,
        index.numel(),
    )


def _scatter_tensor(
    data: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool = True
) -> Job | None:
    if not _are_values(src, data) or src.dim() != index.dim():
        return None
    return _scatter_job(data, dim, index, src, reduce, include_self)


def scatter(
    data: Tensor, dim: int, index: Tensor, src: Tensor | complex, reduce: str | None = None
) -> Job | None:
    if reduce is not None and data.dtype not in _SCATTER_TYPES.get(reduce, ()):
        return None
    if isinstance(src, Tensor):
        return _scatter_tensor(data, dim, index, src, reduce or "assign")
    value = _element(src, data.dtype)
    return None if value is None else _scatter_job(data, dim, index, value, reduce or "assign")


def scatter_add(data: Tensor, dim: int, index: Tensor, src: Tensor) -> Job | None:
    return _scatter_tensor(data, dim, index, src, "add")


def scatter_reduce(
    data: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool = True
) -> Job | None:
    if data.dtype not in _SCATTER_REDUCE_TYPES.get(reduce, ()):
        return None
    return _scatter_tensor(data, dim, index, src, reduce, include_self)


def gather(data: Tensor, dim: int, index: Tensor, sparse_grad: bool = False) -> Job | None:
    del sparse_grad  # It concerns only the backward pass.
    if not _is_index(index, data) or index.dim() != data.dim() or data.dtype not in _ALL:
        return None
    options = {"allow_negative": False}
    return Job(strew.gather, (index, dim), options, index.shape, index.numel())


# ---- One slice per index ----


def _slices_shape(data: Tensor, dim: int, index: Tensor) -> tuple[int, ...] | None:
    """The shape of the slices that `index` addresses, taken together."""
    if index.dim() > 1 or not _is_index(index, data) or data.dtype not in _ALL:
        return None
    return result_shape(strew.gather_slices, data, _vector(index), dim)


def _vector(index: Tensor) -> Tensor:
    return index if index.dim() else index.view(1)


def _scatter_slices(
    data: Tensor, dim: int, index: Tensor, values: Tensor, reduce: str, include_self: bool = True
) -> Job | None:
    if not _are_values(values, data) or values.shape != _slices_shape(data, dim, index):
        return None
    return Job(
        strew.scatter_slices,
        (_vector(index), values, dim, reduce),
        {"include_self": include_self, "allow_negative": False},
        data.shape,
        values.numel(),
    )


def index_add(
    data: Tensor, dim: int, index: Tensor, values: Tensor, alpha: complex = 1
) -> Job | None:
    if alpha == 1:
        return _scatter_slices(data, dim, index, values, "add")
    factor = _element(alpha, data.dtype)
    if factor is None or values.dtype != data.dtype:
        return None
    return _scatter_slices(data, dim, index, values * factor, "add")


def index_reduce(
    data: Tensor, dim: int, index: Tensor, values: Tensor, reduce: str, include_self: bool = True
) -> Job | None:
    if data.dtype not in _INDEX_REDUCE_TYPES.get(reduce, ()):
        return None
    return _scatter_slices(data, dim, index, values, reduce, include_self)


def index_copy(data: Tensor, dim: int, index: Tensor, values: Tensor) -> Job | None:
    if index.dtype != torch.int64:
        return None
    return _scatter_slices(data, dim, index, values, "assign")


def index_fill(data: Tensor, dim: int, index: Tensor, value: Tensor | complex) -> Job | None:
    shape = _slices_shape(data, dim, index)
    if shape is None or index.dtype != torch.int64 or (isinstance(value, Tensor) and value.dim()):
        return None
    element = _element(value.item() if isinstance(value, Tensor) else value, data.dtype)
    if element is None:
        return None
    arguments = (_vector(index), element, dim)
    return Job(strew.scatter_slices, arguments, {}, data.shape, math.prod(shape))


def index_select(data: Tensor, dim: int, index: Tensor) -> Job | None:
    shape = _slices_shape(data, dim, index)
    if shape is None:
        return None
    options = {"allow_negative": False}
    return Job(strew.gather_slices, (_vector(index), dim), options, shape, math.prod(shape))


# ---- Subscripts ----

Indices = Sequence[Tensor | None]


class _Selection(NamedTuple):
    """`data[indices]`, as strew takes it."""

    subscript: tuple[Tensor | slice, ...]
    shape: tuple[int, ...]


def _selection(data: Tensor, indices: Indices) -> _Selection | None:
    tensors = [index for index in indices if index is not None]
    if not tensors or data.dtype not in _ALL:
        return None
    for index in tensors:
        is_mask = index.dtype == torch.bool and index.dim() > 0
        if not (is_mask or index.dtype in INDEX_TYPES) or (data.is_cpu and not index.is_cpu):
            return None
    # strew waits to count a mask, where PyTorch can assign one value through it without a wait.
    waits = data.is_cuda and any(index.dtype == torch.bool or index.is_cpu for index in tensors)
    if waits and torch.cuda.is_current_stream_capturing():
        return None
    # PyTorch lets indices on the CPU address a tensor on a device.
    subscript = tuple(slice(None) if index is None else index.to(data.device) for index in indices)
    shape = result_shape(strew.index_get, data, subscript)
    return None if shape is None else _Selection(subscript, shape)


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
    selection = _selection(data, indices)
    if selection is None:
        return None
    subscript, shape = selection
    return Job(strew.index_get, (subscript,), {}, shape, math.prod(shape))


def index_put(
    data: Tensor, indices: Indices, values: Tensor, accumulate: bool = False, unsafe: bool = False
) -> Job | None:
    del unsafe  # strew checks every index anyway.
    selection = _selection(data, indices)
    if selection is None or values.dtype != data.dtype or values.dim() > len(selection.shape):
        return None
    if values.is_cpu != data.is_cpu and (data.is_cpu or values.dim() > 0):
        return None
    arguments = (selection.subscript, values, "add" if accumulate else "assign")
    return Job(strew.index_put, arguments, {}, data.shape, math.prod(selection.shape))
