"""What runs on strew. TorchScript never compiles this file, and no recorded model depends on it.

An index is a vector, which labels slices, or has the rank of `src` and broadcasts off the axis.
"""

from typing import Any, SupportsIndex

import torch
from torch import Tensor

import strew
from strew import Plan, _core
from strew.torch import _aten, _modes
from strew.torch import _operators as operators
from strew.torch._graph import as_axis, as_size
from strew.torch._modes import is_immediate
from strew.torch_scatter import _linear
from strew.torch_scatter._linear import groups


def is_recorded() -> bool:
    """Whether the call is becoming part of a model that may run where strew is not installed."""
    return _modes.is_exporting() or torch.jit.is_tracing()


def checked_axis(dim: int, src: Tensor, index: Tensor, name: str) -> int:
    for label, tensor in (("src", src), (name, index)):
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{label} must be a torch.Tensor, not {type(tensor).__name__}")
    if _aten.is_inexact(index) or index.dtype == torch.bool:
        raise TypeError(f"{name} must have an integer type, not {index.dtype}")
    dim = as_axis(dim, src)
    if index.dim() > src.dim():
        raise ValueError(f"{name} must have a rank of at most {src.dim()}, not {index.dim()}")
    return dim


def check_out(out: Tensor, src: Tensor, dim: int, size: int) -> None:
    if out.dtype != src.dtype:
        raise TypeError(f"out must have the type of src, {src.dtype}, not {out.dtype}")
    shape = tuple(_aten.resized(src, dim, size))
    if not torch.jit.is_tracing() and out.shape != shape:
        raise ValueError(f"out must have shape {shape}, not {tuple(out.shape)}")


def size_for(index: Tensor, dim_size: SupportsIndex | None) -> Any:
    if dim_size is not None:
        return as_size(dim_size)
    if is_recorded() or _modes.is_in_make_fx():
        return length_in(_aten.default_size(index))
    return max(int(index.long().max()) + 1, 0) if index.numel() else 0


def length_in(number: Tensor) -> Any:
    length = operators.as_length(number)
    return length if torch.jit.is_tracing() else as_size(length)


def without_repeats(index: Tensor, src: Tensor, dim: int) -> Tensor:
    """Cuts each axis along which an index of the rank of `src` is broadcast, down to a vector."""
    index = index.expand(_aten.resized(src, dim, index.shape[dim]))
    for axis, length in enumerate(index.shape):
        if axis != dim and length > 1 and index.stride(axis) == 0:
            index = index.narrow(axis, 0, 1)
    is_vector = all(length == 1 for axis, length in enumerate(index.shape) if axis != dim)
    return index.reshape(index.shape[dim]) if is_vector else index


def reduce(src: Tensor, index: Tensor | Plan, dim: int, size: int, name: str) -> Tensor:
    if name in ("add", "mean"):
        return _linear.reduce(src, index, dim, size, name)
    # Keeping the positions spares the backward pass a second search, and `src` can be freed.
    if name in ("min", "max") and _modes.needs_gradient(src):
        return groups(index, dim, size).locate(src, name)[0]
    return groups(index, dim, size).reduce(src, name, int(name == "mul"))


def extremes(
    src: Tensor, index: Tensor | Plan, dim: int, size: int, name: str
) -> tuple[Tensor, Tensor]:
    values, positions = groups(index, dim, size).locate(src, name)
    return values, torch.where(positions < 0, src.shape[dim], positions)


def has_statistics(index: Tensor) -> bool:
    """Only an index of slices has kernels for them, and those have no plain form."""
    return index.dim() == 1 and not is_recorded() and not _modes.needs_plain()


def softmax(src: Tensor, index: Tensor, dim: int, size: int) -> Tensor:
    shares: Tensor = operators.segment_softmax(src, index, size, dim, False, 0, "raise", False)
    # The backward pass needs them, and torch_scatter lets the caller change its result in place.
    return shares.clone() if shares.requires_grad else shares


# ---- Updating `out` ----


def _write(out: Tensor, src: Tensor, index: Tensor, dim: int, name: str) -> None:
    function: Any = strew.scatter_slices
    if index.dim() > 1:
        function, index = strew.scatter, index.expand_as(src)
    _core._run_in_torch(function, None, out, index, src, dim, name, out=out, allow_negative=False)


class _AddInPlace(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, out: Tensor, src: Tensor, index: Tensor, dim: int) -> Tensor:
        _write(out, src, index, dim, "add")
        ctx.mark_dirty(out)
        ctx.save_for_backward(index)
        ctx.dim = dim
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        members = groups(ctx.saved_tensors[0], ctx.dim, grad.shape[ctx.dim])
        return grad, members.spread(grad) if ctx.needs_input_grad[1] else None, None, None


def update_in_place(out: Tensor, src: Tensor, index: Tensor, dim: int, name: str) -> bool:
    """Returns False, with nothing done, unless one strew call can do all of it."""
    if name in ("mean", "logsumexp") or not is_immediate(out, src, index):
        return False
    if not _modes.needs_gradient(out, src):
        _write(out, src, index, dim, name)
        torch._C._increment_version((out,))
        return True
    # Autograd may refuse to change a leaf or a view, and must do so before anything is written.
    if name != "add" or out._is_view() or (out.is_leaf and out.requires_grad):
        return False
    _AddInPlace.apply(out, src, index, dim)
    return True


def touched_groups(
    out: Tensor, src: Tensor, index: Tensor, dim: int
) -> tuple[Tensor, Tensor] | None:
    """The groups that have members and an index into those, if they are a small part of `out`."""
    if not is_immediate(out, src, index) or 4 * index.numel() >= out.shape[dim]:
        return None
    keys = groups(index, dim, out.shape[dim]).keys(out.device)
    both: tuple[Tensor, Tensor] = keys.unique(return_inverse=True)
    return both


# ---- Offsets ----


def check_offsets(indptr: Tensor, length: int) -> None:
    if ((indptr < 0) | (indptr > length)).any() or (indptr[..., 1:] < indptr[..., :-1]).any():
        raise _bad_offsets(length)


def check_ranges(src: Tensor, indptr: Tensor) -> None:
    dim = indptr.dim() - 1
    if not torch.jit.is_tracing() and src.shape[dim] != max(indptr.shape[dim] - 1, 0):
        raise ValueError(
            f"src has length {src.shape[dim]} along axis {dim}, which needs one offset more, "
            f"not {indptr.shape[dim]}"
        )


def _bad_offsets(length: int) -> ValueError:
    return ValueError(f"indptr must be non-decreasing, and from 0 to {length}")


def ranges(src: Tensor, indptr: Tensor, length: int | None) -> tuple[Plan, int, int] | None:
    """A Plan for the positions from the first offset to the last, if one serves every lane.

    The default `length` is the last offset.
    """
    if not is_immediate(src, indptr) or indptr.numel() == 0:
        return None
    offsets = (
        indptr
        if indptr.dim() == 1
        else without_repeats(_padded(indptr, src), src, indptr.dim() - 1)
    )
    if offsets.dim() > 1:
        return None
    ends = offsets[:: max(offsets.shape[0] - 1, 1)].tolist()
    start, stop = ends[0], ends[-1]
    length = max(stop, 0) if length is None else length
    if start < 0 or stop > length:
        raise _bad_offsets(length)
    try:
        return Plan.from_offsets(offsets.long() - start if start else offsets), start, stop
    except ValueError:
        raise _bad_offsets(length) from None


def _padded(index: Tensor, src: Tensor) -> Tensor:
    return index[(..., *[None] * (src.dim() - index.dim()))]


def reduce_ranges(
    src: Tensor, indptr: Tensor, name: str, locates: bool
) -> tuple[Tensor, Tensor] | None:
    """The results and, if it `locates`, their positions. None means that no Plan serves."""
    dim = indptr.dim() - 1
    length = src.shape[dim]
    if (found := ranges(src, indptr, length)) is None:
        return None
    plan, start, stop = found
    members = src if stop - start == length else src.narrow(dim, start, stop - start)
    if not locates:
        return reduce(members, plan, dim, plan.size, name), indptr
    values, positions = groups(plan, dim, plan.size).locate(members, name)
    return values, torch.where(positions < 0, length, positions + start if start else positions)


def spread_ranges(src: Tensor, indptr: Tensor, out: Tensor | None) -> Tensor | None:
    """None means that no Plan covers all the positions."""
    length = None if out is None else out.shape[indptr.dim() - 1]
    found = ranges(src, indptr, length)
    if found is None or found[1] or length not in (None, found[2]):
        return None
    return _linear.spread(src, found[0], indptr.dim() - 1)
