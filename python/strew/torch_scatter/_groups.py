"""Reductions over an index, for every function of the package.

TorchScript compiles this file, but skips each block under `if not torch.jit.is_scripting()`. Those
blocks go to strew, and what follows them is the same step in PyTorch's own operators.
"""

import torch
from torch import Tensor

from strew.torch import _aten
from strew.torch_scatter import _eager, _linear


def axis_of(dim: int, src: Tensor, index: Tensor, name: str = "index") -> int:
    if not torch.jit.is_scripting():
        return _eager.checked_axis(dim, src, index, name)
    return dim + src.dim() if dim < 0 else dim


def with_rank_of(src: Tensor, index: Tensor, dim: int) -> Tensor:
    """A 1-D index runs along `dim`; any other lines up with the leading axes of `src`."""
    if index.dim() == 1:
        return _aten.along(index, dim, src.dim())
    for _ in range(index.dim(), src.dim()):
        index = index.unsqueeze(-1)
    return index


def fitted(index: Tensor, src: Tensor, dim: int, length: int) -> Tensor:
    """The index as the functions below take it, with `length` labels along `dim`."""
    if not torch.jit.is_scripting():
        if not _eager.is_recorded():
            if index.dim() == 1:
                return index if index.shape[0] == length else index.expand(length)
            every = with_rank_of(src, index, dim).expand(_aten.resized(src, dim, length))
            return _eager.without_repeats(every, src, dim)
    index = with_rank_of(src, index.long(), dim)
    return index.expand(_aten.resized(index, dim, length))


def size_of(src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None) -> int:
    if out is not None:
        check_out(out, src, dim, out.size(dim))
        return out.size(dim)
    if not torch.jit.is_scripting():
        return _eager.size_for(index, dim_size)  # type: ignore[no-any-return]
    return int(_aten.default_size(index)) if dim_size is None else dim_size


def check_out(out: Tensor, src: Tensor, dim: int, size: int) -> None:
    if not torch.jit.is_scripting():
        _eager.check_out(out, src, dim, size)


def reduce(src: Tensor, index: Tensor, dim: int, size: int, name: str) -> Tensor:
    if not torch.jit.is_scripting():
        if not _eager.is_recorded():
            return _eager.reduce(src, index, dim, size, name)
    return _aten.reduce(src, index, dim, size, name)


def extremes(src: Tensor, index: Tensor, dim: int, size: int, name: str) -> tuple[Tensor, Tensor]:
    if not torch.jit.is_scripting():
        if not _eager.is_recorded():
            return _eager.extremes(src, index, dim, size, name)
    return _aten.extremes(src, index, dim, size, name)


def spread(groups: Tensor, index: Tensor, dim: int) -> Tensor:
    if not torch.jit.is_scripting():
        if not _eager.is_recorded():
            return _linear.spread(groups, index, dim)
    return _aten.spread(groups, index, dim)


def counts(src: Tensor, index: Tensor, dim: int, size: int) -> Tensor:
    if not torch.jit.is_scripting():
        if not _eager.is_recorded():
            return _linear.groups(index, dim, size).counts(src.shape[dim], src)
    return _aten.counts(index, dim, size)


def _logarithms(sums: Tensor) -> Tensor:
    """That of 0, for a group that is empty or has only -inf, would make the gradient NaN."""
    return (sums + (sums == 0).to(sums.dtype)).log()


# strew's kernels for the two logarithms are slower than these steps, which also keep the powers for
# the backward pass.


def softmax(src: Tensor, index: Tensor, dim: int, size: int, log: bool) -> Tensor:
    if not torch.jit.is_scripting():
        if _eager.has_statistics(index) and not log:
            return _eager.softmax(src, index, dim, size)
    wide = _aten.widened(src)
    distances = spread(-reduce(wide.detach(), index, dim, size, "max"), index, dim).add_(wide)
    powers = distances.exp()
    sums = reduce(powers, index, dim, size, "add")
    if log:
        return spread(-_logarithms(sums), index, dim).add_(distances).to(src.dtype)
    return (powers / spread(sums, index, dim)).to(src.dtype)


def logsumexp(src: Tensor, index: Tensor, dim: int, size: int) -> Tensor:
    wide = _aten.widened(src)
    tops = reduce(wide.detach(), index, dim, size, "max")
    powers = spread(-tops.nan_to_num(0.0, 0.0, 0.0), index, dim).add_(wide).exp_()
    return (tops + _logarithms(reduce(powers, index, dim, size, "add"))).to(src.dtype)


def variance(src: Tensor, index: Tensor, dim: int, size: int) -> Tensor:
    if not torch.jit.is_scripting():
        if _eager.has_statistics(index):
            return _eager.reduce(src, index, dim, size, "var")
    deviations = src - spread(reduce(src, index, dim, size, "mean"), index, dim)
    return reduce(deviations * deviations, index, dim, size, "mean")


# ---- With an `out` that takes part ----


def _led_by(first: Tensor, src: Tensor, index: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """The members and their index, with each element of `first` ahead of its group."""
    size, axis = first.size(dim), 0 if index.dim() == 1 else dim
    if not torch.jit.is_scripting():
        if not _eager.is_recorded():  # An error must give a position in the caller's index.
            index = _linear.groups(index, dim, size).keys(src.device)
    own = _aten.ordinals(size, axis, index).expand(_aten.resized(index, axis, size))
    return torch.cat([first, src], dim), torch.cat([own, index], axis)


def _updated(first: Tensor, src: Tensor, index: Tensor, dim: int, name: str) -> Tensor:
    size = first.size(dim)
    members, labels = _led_by(first, src, index, dim)
    if name == "logsumexp":
        return logsumexp(members, labels, dim, size)
    if name != "mean":
        return reduce(members, labels, dim, size, name)
    # `first` adds to the sum, but not to the count.
    wide = _aten.widened(members) if _aten.is_inexact(src) else members.long()
    totals = reduce(wide, labels, dim, size, "add")
    return _aten.divided(totals, counts(src, index, dim, size)).to(src.dtype)


def update(out: Tensor, src: Tensor, index: Tensor, dim: int, name: str) -> Tensor:
    if not torch.jit.is_scripting():
        if _eager.update_in_place(out, src, index, dim, name):
            return out
        touched = _eager.touched_groups(out, src, index, dim)
        if touched is not None:
            part = _updated(out.index_select(dim, touched[0]), src, touched[1], dim, name)
            return out.index_copy_(dim, touched[0], part)
    return out.copy_(_updated(out, src, index, dim, name))


def _updated_extremes(
    first: Tensor, src: Tensor, index: Tensor, dim: int, name: str
) -> tuple[Tensor, Tensor]:
    size = first.size(dim)
    members, labels = _led_by(first, src, index, dim)
    values, positions = extremes(members, labels, dim, size, name)
    return values, torch.where(positions < size, src.size(dim), positions - size)


def update_extremes(
    out: Tensor, src: Tensor, index: Tensor, dim: int, name: str
) -> tuple[Tensor, Tensor]:
    if not torch.jit.is_scripting():
        touched = _eager.touched_groups(out, src, index, dim)
        if touched is not None:
            part = _updated_extremes(out.index_select(dim, touched[0]), src, touched[1], dim, name)
            none = part[1].new_full(out.shape, src.shape[dim])
            places = none.index_copy_(dim, touched[0], part[1])
            return out.index_copy_(dim, touched[0], part[0]), places
    values, positions = _updated_extremes(out, src, index, dim, name)
    return out.copy_(values), positions
