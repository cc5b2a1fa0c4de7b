"""Runs strew calls as a guest of PyTorch: on its threads and streams, and into its memory."""

import ctypes
import mmap
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C import _to_dlpack as to_dlpack

from strew import _core

_HUGE_PAGE_BYTES = 2 << 20

# A lookup in PyTorch's extension module also searches the libraries that it depends on.
_native = ctypes.CDLL(torch._C.__file__)
_madvise = _native.madvise
_madvise.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)


def _address(name: str) -> int:
    try:
        return ctypes.cast(getattr(_native, name), ctypes.c_void_p).value or 0
    except AttributeError:
        raise ImportError(f"strew needs PyTorch 2.10 or later, not {torch.__version__}") from None


_core._use_host_threads(_address("torch_parallel_for"), _address("torch_get_num_threads"))


def _on_huge_pages(tensor: Tensor) -> Tensor:
    """PyTorch's allocator hands out fresh small pages, whose faults cost more than the call."""
    if tensor.nbytes >= 2 * _HUGE_PAGE_BYTES and tensor.is_cpu:
        skipped = -tensor.data_ptr() % _HUGE_PAGE_BYTES
        length = (tensor.nbytes - skipped) // _HUGE_PAGE_BYTES * _HUGE_PAGE_BYTES
        _madvise(tensor.data_ptr() + skipped, length, mmap.MADV_HUGEPAGE)  # only advice
    return tensor


def new_result(shape: Sequence[int], data: Tensor) -> Tensor:
    return _on_huge_pages(data.new_empty(shape))


def new_result_like(data: Tensor) -> Tensor:
    return _on_huge_pages(torch.empty_like(data))


def _exported(argument: Any) -> Any:
    if isinstance(argument, Tensor):
        return to_dlpack(argument)
    return tuple(map(_exported, argument)) if type(argument) is tuple else argument


def run_as_kernel(
    function: Callable[..., Any],
    data: Tensor,
    arguments: tuple[Any, ...],
    options: dict[str, Any],
    out: Tensor,
    is_new: bool,
) -> None:
    """For use below the dispatcher, which has dealt with gradients, versions and lazy bits."""
    stream = torch.cuda.current_stream(data.device).cuda_stream if data.is_cuda else 0
    source = to_dlpack(data)
    target = source if out is data else to_dlpack(out)
    _core._on_host(stream, is_new, function, source, *_exported(arguments), out=target, **options)


def run_into_new(
    function: Callable[..., Any], shape: Sequence[int], *arguments: Any, **options: Any
) -> Any:
    """The function's result, in an ordinary tensor of `shape` that goes with its first argument."""
    detached = [a.detach() if isinstance(a, Tensor) else a for a in arguments]
    out = new_result(shape, detached[0])
    return _core._on_host(0, True, function, *detached, out=out, **options)
