"""What is watching a call, which decides whether strew's kernels may serve it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import get_proxy_mode

_Key = torch._C.DispatchKey
_keys_of = torch._C._dispatch_keys


def _ordinary_key_sets() -> frozenset[int]:
    """Those of a dense tensor on the CPU or a GPU, made in inference mode or outside it."""
    found = set()
    for device in ("CPU", "CUDA"):
        keys = torch._C.DispatchKeySet(getattr(_Key, device)).add(
            getattr(_Key, f"Autocast{device}")
        )
        tracked = keys.add(_Key.ADInplaceOrView).add(getattr(_Key, f"Autograd{device}"))
        found |= {keys.raw_repr(), tracked.raw_repr()}
    return frozenset(found)


_ORDINARY = _ordinary_key_sets()


def is_transformed() -> bool:
    """Whether forward mode or one of torch.func's transforms is active."""
    return forward_ad._current_level >= 0 or torch._C._are_functorch_transforms_active()


def is_exporting() -> bool:
    # Under PyTorch 2.10 the function is true for torch.compile too, and only its flag can tell.
    return torch.compiler.is_exporting() and getattr(torch.compiler, "_is_exporting_flag", True)


def is_leaving_python() -> bool:
    """Whether the call is being recorded for TorchScript or ONNX, which have no strew operators."""
    return torch.jit.is_tracing() or (is_exporting() and torch.onnx.is_in_onnx_export())


def is_in_make_fx() -> bool:
    return not torch.compiler.is_compiling() and get_proxy_mode() is not None


def needs_plain() -> bool:
    """Whether only PyTorch's own operators would do the right thing."""
    return is_transformed() or is_leaving_python()


def are_ordinary(arguments: Sequence[Any]) -> bool:
    """Whether each tensor's memory holds its values."""
    for argument in arguments:
        if isinstance(argument, Tensor) and _keys_of(argument).raw_repr() not in _ORDINARY:
            return False
    return True


def is_unobserved(arguments: Sequence[Any]) -> bool:
    """Whether no compiler, mode or subclass would miss a call that skipped the dispatcher."""
    return not (
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch.overrides.has_torch_function(arguments)
    ) and are_ordinary(arguments)


def is_immediate(*tensors: Tensor) -> bool:
    """Whether the call may look at these tensors' values, and act on what it finds."""
    return not needs_plain() and is_unobserved(tensors)


def needs_gradient(*arguments: Any) -> bool:
    if torch.is_grad_enabled():
        for argument in arguments:
            if isinstance(argument, Tensor) and argument.requires_grad:
                return True
    return False
