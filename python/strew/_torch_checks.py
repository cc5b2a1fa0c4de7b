"""Refuses the PyTorch tensors for which a plain read of their memory would go wrong."""

import sys
from typing import Any


def _has_memory(tensor: Any) -> bool:
    try:
        storage = tensor.untyped_storage()
        return storage.device.type != "meta" and bool(storage.data_ptr() or not tensor.numel())
    except RuntimeError:  # A wrapper has no storage, or one that cannot be asked.
        return False


def _recorder(torch: Any) -> str | None:
    """The tracer that would miss the call. Both take a custom operator as a whole."""
    # A trace also keeps an autograd.Function whole, inside which forward mode is off.
    is_in_function = not (torch._C._is_fwd_grad_enabled() or torch.is_inference_mode_enabled())
    if torch._C._is_tracing() and not is_in_function:
        return "torch.jit.trace"
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    return "make_fx" if proxies and proxies.get_proxy_mode() is not None else None


def check_tensor(tensor: Any, name: str) -> None:
    torch = sys.modules["torch"]
    if tensor.requires_grad:
        raise TypeError(
            f"{name} requires a gradient, which this call would not record: "
            "detach it, or use strew.torch"
        )
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
        raise TypeError(f"{name} is sparse, nested or quantized, not a dense strided tensor")
    if not (tensor.is_cuda or tensor.is_cpu):
        raise TypeError(f"{name} is on {tensor.device}, which is neither CPU nor CUDA")
    if recorder := _recorder(torch):
        raise TypeError(
            f"{name} is being recorded by {recorder}, which would miss this call: use strew.torch"
        )
    if not _has_memory(tensor):
        if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
            cause = f"is a {type(tensor).__name__}, and this subclass has no memory of its own"
        elif torch._C._are_functorch_transforms_active():
            cause = "is wrapped by a torch.func transform, and has no memory of its own"
        else:
            cause = "has no memory of its own, as happens once its storage is freed"
        raise TypeError(f"{name} {cause}: pass an ordinary tensor, or use strew.torch")
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise TypeError(
            f"{name} has a forward-mode tangent, which this call would lose: "
            "detach it, or use strew.torch"
        )
