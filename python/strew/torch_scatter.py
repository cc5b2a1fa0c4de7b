"""The main functions of the torch_scatter package: `import strew.torch_scatter as torch_scatter`.

All are twice differentiable. An empty group gives 0 (1 for a product), and its position is the
length of `src` along `dim`. A given `out` takes part in the reduction, except in `segment_csr`.
"""

import math
from typing import Any

from numpy.exceptions import AxisError

from strew._extras import requires_extra

with requires_extra("torch"):
    import torch
    from torch import Tensor

from strew.torch import segment_reduce
from strew.torch._derivatives import keys_of
from strew.torch._graph import as_size

__all__ = [
    "scatter",
    "scatter_add",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_sum",
    "segment_coo",
    "segment_csr",
]

_SEGMENT_REDUCTIONS = ("sum", "add", "mean", "min", "max")


def _broadcast(index: Tensor, src: Tensor, dim: int) -> Tensor:
    """A 1-D index runs along `dim`; any other lines up with the leading axes of `src`."""
    leading = dim if index.dim() == 1 else 0
    trailing = src.dim() - leading - index.dim()
    return index[(None,) * leading + (...,) + (None,) * trailing].expand_as(src)


class _Groups:
    """An index that broadcasts to `src`, restated as a 1-D one for `segment_reduce`.

    The other axes along which it varies are the lanes. They are folded into axis `dim`, and each
    lane gets `size` groups of its own.
    """

    def __init__(
        self, src: Tensor, index: Tensor, dim: int, size: int | None, bounds: str = "raise"
    ) -> None:
        index = _broadcast(index, src, dim)
        lanes = []
        for axis, length in enumerate(src.shape):
            if axis != dim and length > 0 and (length == 1 or index.stride(axis) == 0):
                index = index.narrow(axis, 0, 1)
            elif axis != dim:
                lanes.append(axis)
        if size is None:
            size = max(int(index.max()) + 1, 0) if index.numel() else 0
        self.size = size
        self.bounds = bounds
        self.axis = 0 if lanes else dim
        self.folded = (dim, *lanes)
        self.adjacent = tuple(range(self.axis, self.axis + len(self.folded)))
        self.lane_shape = [src.shape[axis] for axis in lanes]
        self.lane_count = math.prod(self.lane_shape)
        if lanes:
            # Checked before folding, so that an error's position follows the caller's order.
            keys = keys_of(index.flatten(), size, bounds, False).view(index.shape)
            lane = torch.arange(self.lane_count, device=index.device).repeat(src.shape[dim])
            self.index = self.fold(keys).flatten() * self.lane_count + lane
        else:
            self.index = index.flatten()

    def fold(self, tensor: Tensor) -> Tensor:
        return tensor.movedim(self.folded, self.adjacent).flatten(self.axis, self.adjacent[-1])

    def unfold(self, tensor: Tensor) -> Tensor:
        if not self.lane_shape:
            return tensor
        unfolded: Tensor = tensor.unflatten(self.axis, (self.size, *self.lane_shape))
        return unfolded.movedim(self.adjacent, self.folded).contiguous()

    def reduce(
        self, src: Tensor, reduce: str, first: Tensor | None = None, return_arg: bool = False
    ) -> Any:
        """The folded result, in which each group starts with its element of `first`."""
        rows, index, count = self.fold(src), self.index, self.size * self.lane_count
        if first is not None:
            # Checked apart, so that an error gives a position in the caller's index.
            keys = keys_of(index, count, self.bounds, False)
            rows = torch.cat([self.fold(first), rows], self.axis)
            index = torch.cat([torch.arange(count, device=keys.device), keys])
        options: dict[str, Any] = {"bounds": self.bounds, "return_arg": return_arg}
        fill = 1 if reduce == "mul" else 0
        return segment_reduce(
            rows, index, count, reduce, self.axis, fill, allow_negative=False, **options
        )


def _check_out(out: Tensor, src: Tensor, dim: int, size: int) -> None:
    shape = (*src.shape[:dim], size, *src.shape[dim + 1 :])
    if out.shape != shape:
        raise ValueError(f"out must have shape {shape}, not {tuple(out.shape)}")
    if out.dtype != src.dtype:
        raise TypeError(f"out must have the type of src, {src.dtype}, not {out.dtype}")


def _groups(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> _Groups:
    if not -src.dim() <= dim < src.dim():
        raise AxisError(dim, src.dim())
    dim %= src.dim()
    if out is not None:
        dim_size = out.size(dim)
        _check_out(out, src, dim, dim_size)
    elif dim_size is not None:
        dim_size = as_size(dim_size)
    return _Groups(src, index, dim, dim_size)


def _scatter(
    reduce: str, src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> Tensor:
    groups = _groups(src, index, dim, out, dim_size)
    if out is None:
        return groups.unfold(groups.reduce(src, reduce))
    if reduce != "mean":
        return out.copy_(groups.unfold(groups.reduce(src, reduce, out)))
    # `out` adds to the sum, but not to the count.
    ones = src.new_ones((), dtype=torch.int64).expand_as(src)
    counts = groups.reduce(ones, "add").clamp(min=1)
    exact = not (src.is_floating_point() or src.is_complex())
    wide = torch.promote_types(src.dtype, torch.int64 if exact else torch.float32)
    total = groups.reduce(src.to(wide), "add", out.to(wide))
    return out.copy_(groups.unfold(total.div(counts, rounding_mode="floor" if exact else None)))


def _scatter_arg(
    reduce: str, src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> tuple[Tensor, Tensor]:
    groups = _groups(src, index, dim, out, dim_size)
    values, rows = map(groups.unfold, groups.reduce(src, reduce, out, return_arg=True))
    positions = rows // max(groups.lane_count, 1) - (0 if out is None else groups.size)
    positions.masked_fill_(positions < 0, src.shape[dim])
    return values if out is None else out.copy_(values), positions


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The sum of each group."""
    return _scatter("add", src, index, dim, out, dim_size)


scatter_add = scatter_sum


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The product of each group."""
    return _scatter("mul", src, index, dim, out, dim_size)


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The mean of each group, rounded down for integers."""
    return _scatter("mean", src, index, dim, out, dim_size)


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The minimum of each group, and its first position along `dim`."""
    return _scatter_arg("min", src, index, dim, out, dim_size)


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The maximum of each group, and its first position along `dim`."""
    return _scatter_arg("max", src, index, dim, out, dim_size)


def _check_reduction(reduce: str, names: tuple[str, ...]) -> None:
    if reduce not in names:
        raise ValueError(f"reduce must be one of {', '.join(names)}, not {reduce!r}")


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduces the elements of `src` that share a value of `index`, along `dim`.

    >>> scatter(torch.tensor([1, 2, 4]), torch.tensor([2, 0, 2]), reduce="max")
    tensor([2, 0, 4])
    """
    _check_reduction(reduce, (*_SEGMENT_REDUCTIONS, "mul"))
    return _scatter(reduce, src, index, dim, out, dim_size)


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """`scatter` along the last axis of `index`, which need not be sorted."""
    _check_reduction(reduce, _SEGMENT_REDUCTIONS)
    return _scatter(reduce, src, index, index.dim() - 1, out, dim_size)


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduces the ranges between neighbouring offsets, along the last axis of `indptr`.

    >>> segment_csr(torch.tensor([1, 2, 4]), torch.tensor([0, 2, 2, 3]))
    tensor([3, 0, 4])
    """
    _check_reduction(reduce, _SEGMENT_REDUCTIONS)
    if not 0 < indptr.dim() <= src.dim():
        raise ValueError(f"indptr must have a rank from 1 to {src.dim()}, not {indptr.dim()}")
    if indptr.is_floating_point():
        raise TypeError(f"indptr must have an integer type, not {indptr.dtype}")
    dim, offsets = indptr.dim() - 1, indptr.long()
    length, size = src.shape[dim], max(offsets.shape[-1] - 1, 0)
    if ((offsets < 0) | (offsets > length)).any() or (offsets[..., 1:] < offsets[..., :-1]).any():
        raise ValueError(f"indptr must be non-decreasing, and from 0 to {length}")
    # Counting the offsets up to each position gives its group: -1 or `size` outside all of them.
    starts = offsets.new_zeros(*offsets.shape[:-1], length + 1)
    index = starts.scatter_add_(-1, offsets, torch.ones_like(offsets))[..., :-1].cumsum(-1) - 1
    groups = _Groups(src, index, dim, size, "drop")
    result = groups.unfold(groups.reduce(src, reduce))
    if out is None:
        return result
    _check_out(out, src, dim, size)
    return out.copy_(result)
