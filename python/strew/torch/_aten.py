"""Reductions in PyTorch's own operators, written so that TorchScript and ONNX can hold them.

An `index` is int64 and has the rank of `src`, against which it broadcasts off the axis `dim`. Under
torch.jit.trace every length is a tensor, so nothing here may branch on one.
"""

import torch
from torch import Tensor


def widened(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def is_inexact(tensor: Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def resized(tensor: Tensor, dim: int, length: int) -> list[int]:
    shape = list(tensor.shape)
    shape[dim] = length
    return shape


def along(vector: Tensor, axis: int, rank: int) -> Tensor:
    """A view of rank `rank`, in which the vector runs along `axis`."""
    for _ in range(axis):
        vector = vector.unsqueeze(0)
    for _ in range(axis + 1, rank):
        vector = vector.unsqueeze(-1)
    return vector


def ordinals(length: int, dim: int, like: Tensor) -> Tensor:
    return along(torch.arange(length, device=like.device), dim, like.dim())


def default_size(index: Tensor) -> Tensor:
    """The largest index plus one."""
    line = index.reshape(-1).long()
    return torch.cat([line, line.new_full([1], -1)]).max() + 1


def spread(groups: Tensor, index: Tensor, dim: int) -> Tensor:
    return groups.gather(dim, index.expand(resized(groups, dim, index.size(dim))))


def sums(src: Tensor, index: Tensor, dim: int, size: int) -> Tensor:
    return src.new_zeros(resized(src, dim, size)).scatter_add(dim, index.expand_as(src), src)


def counts(index: Tensor, dim: int, size: int) -> Tensor:
    return sums(torch.ones_like(index), index, dim, size)


def divided(totals: Tensor, count: Tensor) -> Tensor:
    """An empty group keeps its total, and an integer is rounded down."""
    if is_inexact(totals):
        return totals / count.clamp(min=1).to(totals.dtype)
    return totals.div(count.clamp(min=1), rounding_mode="floor")


def first_positions(is_candidate: Tensor, index: Tensor, dim: int, size: int) -> Tensor:
    """A group with no candidate gets the length of the axis."""
    length = is_candidate.size(dim)
    none = index.new_zeros(resized(is_candidate, dim, size)) + length
    places = ordinals(length, dim, index)
    places = torch.where(is_candidate, places, torch.zeros_like(places) + length)
    return none.scatter_reduce(dim, index.expand_as(is_candidate), places, "amin")


def pick(src: Tensor, positions: Tensor, dim: int) -> Tensor:
    """A position just past the end gives 0."""
    return torch.cat([src, src.new_zeros(resized(src, dim, 1))], dim).gather(dim, positions)


def extremes(src: Tensor, index: Tensor, dim: int, size: int, name: str) -> tuple[Tensor, Tensor]:
    """Picking the results by position gives the first of a tie the whole gradient."""
    values, every = src.detach(), index.expand_as(src)
    # ONNX has no way to leave out the target, so that starts at a value which changes nothing.
    start = values.new_zeros(resized(src, dim, size))
    if src.is_floating_point():
        start = start + float("inf" if name == "min" else "-inf")
    else:
        start = start.scatter(dim, every, values)
    best = start.scatter_reduce(dim, every, values, "amin" if name == "min" else "amax")
    is_best = (values == best.gather(dim, every)) | (values != values)
    positions = first_positions(is_best, index, dim, size)
    return pick(src, positions, dim), positions


def reduce(src: Tensor, index: Tensor, dim: int, size: int, name: str) -> Tensor:
    """An empty group gives 0, or 1 for a product."""
    if name == "min" or name == "max":
        return extremes(src, index, dim, size, name)[0]
    wide = widened(src) if is_inexact(src) else src.long()
    if name == "mul":
        ones = wide.new_ones(resized(src, dim, size))
        return ones.scatter_reduce(dim, index.expand_as(src), wide, "prod").to(src.dtype)
    totals = sums(wide, index, dim, size)
    return (divided(totals, counts(index, dim, size)) if name == "mean" else totals).to(src.dtype)
