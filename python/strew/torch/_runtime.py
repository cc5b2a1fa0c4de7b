"""Runs strew calls from PyTorch's kernels: on its threads and streams, and into its memory.

These functions are for use below the dispatcher, which has dealt with gradients, versions and lazy
negation or conjugation.
"""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from strew import _core

# A lookup in PyTorch's extension module also searches the libraries that it depends on.
native = ctypes.CDLL(torch._C.__file__)


def address_of(name: str) -> int:
    return ctypes.cast(getattr(native, name), ctypes.c_void_p).value or 0


_core._use_torch_threads(address_of("torch_parallel_for"), address_of("torch_get_num_threads"))


def _on_huge_pages(tensor: Tensor) -> Tensor:
    if tensor.is_cpu:
        _core._advise_huge_pages(tensor.data_ptr(), tensor.nbytes)
    return tensor


def new_result(shape: Sequence[int], data: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    return _on_huge_pages(data.new_empty(shape, dtype=dtype))


def new_result_like(data: Tensor) -> Tensor:
    return _on_huge_pages(torch.empty_like(data))


def result_shape(
    function: Callable[..., Any], data: Tensor, *arguments: Any
) -> tuple[int, ...] | None:
    """The shape that the call would return, or None if strew refuses its shapes or types."""
    try:
        return _core._shape_in_torch(function, data, *arguments)
    except (IndexError, ValueError, TypeError):
        return None


def run_as_kernel(
    function: Callable[..., Any],
    data: Tensor,
    arguments: tuple[Any, ...],
    options: dict[str, Any],
    out: Tensor,
    is_new: bool,
) -> None:
    if data.is_cuda:
        options = options | {"bounds": "defer"}
    if is_new and out.is_contiguous():
        # strew need not protect a result that it has asked for from a failure, which saves a pass.
        _core._run_in_torch(function, lambda *_: out, data, *arguments, **options)
    else:
        if is_new and out.is_cuda:
            out.zero_()  # A bad index leaves it unwritten.
        _core._run_in_torch(function, None, data, *arguments, out=out, **options)


def run_into_new(
    function: Callable[..., Any], data: Tensor, /, *arguments: Any, **options: Any
) -> Any:
    """The function's results, in ordinary tensors on the device of `data`."""
    if type(data) is Tensor and data.is_cpu:
        return _core._run_in_torch(function, None, data, *arguments, **options)

    def allocate(shape: tuple[int, ...], is_int64: bool) -> Tensor:
        return new_result(shape, data, torch.int64 if is_int64 else None)

    return _core._run_in_torch(function, allocate, data, *arguments, **options)
