"""The functions that take offsets. As in _groups.py, TorchScript skips what goes to strew."""

import torch
from torch import Tensor

from strew.torch import _aten, _modes
from strew.torch_scatter import _eager, _groups
from strew.torch_scatter._indices import reduction_named


def _axis_of(src: Tensor, indptr: Tensor) -> int:
    if indptr.dim() == 0 or indptr.dim() > src.dim():
        raise ValueError(f"indptr must have a rank from 1 to {src.dim()}, not {indptr.dim()}")
    return _groups.axis_of(indptr.dim() - 1, src, indptr, "indptr")


def _size_of(indptr: Tensor) -> int:
    return indptr[..., 1:].size(-1)


def _slots(src: Tensor, indptr: Tensor, length: int) -> Tensor:
    """How many offsets each position has reached. That is its group plus one, if it has a group."""
    offsets = indptr.long()
    if not torch.jit.is_scripting():
        if _modes.is_immediate(offsets):
            _eager.check_offsets(offsets, length)
    # Where values cannot be looked at, an offset that decreases fails as one out of range.
    earlier = torch.cat([offsets[..., :1], offsets[..., :-1]], -1)
    offsets = torch.where(offsets < earlier, length + 1, offsets)
    dim = indptr.dim() - 1
    slots = _aten.counts(offsets, dim, length + 1).narrow(dim, 0, length).cumsum(dim)
    return _groups.fitted(slots, src, dim, length)


def _stored(result: Tensor, out: Tensor | None, dim: int) -> Tensor:
    if out is None:
        return result.contiguous()
    _groups.check_out(out, result, dim, result.size(dim))
    return out.copy_(result)


def _reduce(src: Tensor, indptr: Tensor, out: Tensor | None, name: str) -> Tensor:
    dim = _axis_of(src, indptr)
    if not torch.jit.is_scripting():
        found = _eager.reduce_ranges(src, indptr, name, False)
        if found is not None:
            return _stored(found[0], out, dim)
    size = _size_of(indptr)
    values = _groups.reduce(src, _slots(src, indptr, src.size(dim)), dim, size + 2, name)
    return _stored(values.narrow(dim, 1, size), out, dim)


def _locate(src: Tensor, indptr: Tensor, out: Tensor | None, name: str) -> tuple[Tensor, Tensor]:
    dim = _axis_of(src, indptr)
    if not torch.jit.is_scripting():
        found = _eager.reduce_ranges(src, indptr, name, True)
        if found is not None:
            return _stored(found[0], out, dim), found[1]
    size = _size_of(indptr)
    values, places = _groups.extremes(src, _slots(src, indptr, src.size(dim)), dim, size + 2, name)
    return _stored(values.narrow(dim, 1, size), out, dim), places.narrow(dim, 1, size).contiguous()


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduces the ranges between neighbouring offsets, along the last axis of `indptr`.

    >>> segment_csr(torch.tensor([1, 2, 4]), torch.tensor([0, 2, 2, 3]))
    tensor([3, 0, 4])
    """
    return _reduce(src, indptr, out, reduction_named(reduce, False))


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """The sum of each range."""
    return _reduce(src, indptr, out, "add")


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """The mean of each range, rounded down for integers."""
    return _reduce(src, indptr, out, "mean")


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The minimum of each range, and its first position."""
    return _locate(src, indptr, out, "min")


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The maximum of each range, and its first position."""
    return _locate(src, indptr, out, "max")


def _last_offset(indptr: Tensor) -> int:
    last = torch.cat([indptr.new_zeros([1]), indptr.reshape(-1)[-1:]]).long().max()
    if not torch.jit.is_scripting():
        return _eager.length_in(last)  # type: ignore[no-any-return]
    return int(last)


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Gives each position the value of its range. One in no range is 0, or stays as in `out`.

    >>> gather_csr(torch.tensor([5, 6, 7]), torch.tensor([0, 2, 2, 3]))
    tensor([5, 5, 7])
    """
    dim = _axis_of(src, indptr)
    if not torch.jit.is_scripting():
        _eager.check_ranges(src, indptr)
        found = _eager.spread_ranges(src, indptr, out)
        if found is not None:
            return _stored(found, out, dim)
    length = _last_offset(indptr) if out is None else out.size(dim)
    slots, spare = _slots(src, indptr, length), src.new_zeros(_aten.resized(src, dim, 1))
    members = _groups.spread(torch.cat([spare, src, spare], dim), slots, dim)
    if out is None:
        return members
    _groups.check_out(out, src, dim, length)
    is_inside = _groups.with_rank_of(src, (slots > 0) & (slots <= src.size(dim)), dim)
    return out.copy_(torch.where(is_inside, members, out))
