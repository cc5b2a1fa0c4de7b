"""The same functions in PyTorch's own operators, for where a custom operator would go wrong.

PyTorch takes a custom operator's tangent to be zero, without a word, and torch.func cannot
differentiate one. These have every derivative, but PyTorch's rounding and edge-sized temporaries.
"""

import torch
from torch import Tensor
from torch.autograd import forward_ad

from strew import Plan
from strew.torch import _operators as operators
from strew.torch._derivatives import aligned, along, keys_of, widened
from strew.torch._operators import Index


def is_needed() -> bool:
    return forward_ad._current_level >= 0 or torch._C._are_functorch_transforms_active()


def keys_for(index: Index, size: int, bounds: str, allow_negative: bool, like: Tensor) -> Tensor:
    if not isinstance(index, Plan):
        return keys_of(index, size, bounds, allow_negative)
    with torch._C._DisableFuncTorch():  # A transform would wrap the tensors that strew must read.
        positions = torch.arange(size, device=like.device)
        keys: Tensor = operators.gather_slices.kernel(positions, index, 0, -1, bounds)
    return keys


def _rows(data: Tensor, keys: Tensor, fill: float = 0) -> Tensor:
    """A key of -1 reads a spare row."""
    return torch.cat([data.new_full((1, *data.shape[1:]), fill), data]).index_select(0, keys + 1)


def _scatter(src: Tensor, keys: Tensor, size: int, reduce: str) -> Tensor:
    """A key of -1 writes to a spare row. An empty group gives 0."""
    zeros = src.new_zeros((size + 1, *src.shape[1:]))
    index = along(keys + 1, 0, src.dim()).expand_as(src)
    if reduce == "sum":
        return zeros.scatter_add(0, index, src)[1:]
    return zeros.scatter_reduce(0, index, src, reduce, include_self=False)[1:]


def _last_positions(is_candidate: Tensor, keys: Tensor, size: int) -> Tensor:
    ordinals = along(torch.arange(1, keys.shape[0] + 1, device=keys.device), 0, is_candidate.dim())
    return _scatter(ordinals * is_candidate, keys, size, "amax") - 1


def _extreme_positions(src: Tensor, keys: Tensor, size: int, reduce: str) -> Tensor:
    values = src.detach()
    is_best = (values == _rows(_scatter(values, keys, size, f"a{reduce}"), keys)) | values.isnan()
    from_end = _last_positions(is_best.flip(0), keys.flip(0), size)
    return torch.where(from_end < 0, -1, keys.shape[0] - 1 - from_end)


def _running_products(src: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    """Sorts by key, and then doubles the reach of each product until it spans its group."""
    keys, order = keys.sort(stable=True)
    products, reach = src.index_select(0, order), 1
    while reach < keys.shape[0]:
        is_joined = along(keys[reach:] == keys[:-reach], 0, src.dim())
        earlier = torch.where(is_joined, products[:-reach], 1)
        products = torch.cat([products[:reach], earlier * products[reach:]])
        reach *= 2
    return products, keys


def segment_reduce(
    src: Tensor, keys: Tensor, size: int, axis: int, reduce: str, fill: complex
) -> tuple[Tensor, Tensor]:
    """The positions are those of the results, where the reduction selects a member."""
    is_inexact = src.is_floating_point() or src.is_complex()
    members = (widened(src) if is_inexact else src).movedim(axis, 0)
    counts = along(_scatter(torch.ones_like(keys), keys, size, "sum"), 0, src.dim())
    if reduce in ("add", "mean"):
        values, positions = _scatter(members, keys, size, "sum"), counts
        if reduce == "mean":
            values = values.div(counts.clamp(min=1), rounding_mode=None if is_inexact else "floor")
    else:
        if reduce == "mul":
            members, keys = _running_products(members, keys)
        if reduce in ("min", "max"):
            positions = _extreme_positions(members, keys, size, reduce)
        else:
            positions = _last_positions(torch.ones_like(members, dtype=torch.bool), keys, size)
        spare = members.new_zeros((1, *members.shape[1:]))
        values = torch.cat([spare, members]).gather(0, positions + 1)
    values = torch.where(counts > 0, values, fill).to(src.dtype)
    return values.movedim(0, axis), positions.movedim(0, axis)


def propagate(
    x: Tensor,
    sources: Tensor,
    destinations: Tensor,
    size: int,
    weights: Tensor | None,
    reduce: str,
    fill: float,
) -> tuple[Tensor, Tensor]:
    is_kept = (sources >= 0) & (destinations >= 0)
    destinations = torch.where(is_kept, destinations, -1)
    messages = _rows(widened(x), torch.where(is_kept, sources, -1))
    if weights is not None:
        is_used, factors = along(is_kept, 0, x.dim()), aligned(weights, x.dim())
        products = (messages * factors).detach()
        if reduce in ("min", "max", "assign"):
            _, winners = segment_reduce(products, destinations, size, 0, reduce, 0)
            edges = along(torch.arange(sources.shape[0], device=x.device), 0, x.dim())
            is_used = edges == _rows(winners, destinations, -1)
        # An unused edge must not bring an infinity into a product with its gradient of 0.
        used = torch.where(is_used, messages, 0) * torch.where(is_used, factors, 0)
        messages = torch.where(is_used, used, products)
    values, positions = segment_reduce(messages, destinations, size, 0, reduce, fill)
    return values.to(x.dtype), positions


def edge_dot(x: Tensor, y: Tensor, sources: Tensor, destinations: Tensor, fill: float) -> Tensor:
    is_kept = (sources >= 0) & (destinations >= 0)
    products = _rows(widened(x), torch.where(is_kept, sources, -1)) * _rows(
        widened(y), torch.where(is_kept, destinations, -1)
    )
    return torch.where(along(is_kept, 0, x.dim() - 1), products.sum(-1), fill).to(x.dtype)


def segment_softmax(
    src: Tensor, keys: Tensor, size: int, axis: int, log: bool, fill: float
) -> Tensor:
    is_kept = along(keys >= 0, 0, src.dim())
    members = torch.where(is_kept, widened(src).movedim(axis, 0), 0)
    distances = members - _rows(_scatter(members.detach(), keys, size, "amax"), keys)
    sums = _rows(_scatter(distances.exp(), keys, size, "sum"), keys, 1)
    shares = distances - sums.log() if log else distances.exp() / sums
    return torch.where(is_kept, shares, fill).to(src.dtype).movedim(0, axis)
