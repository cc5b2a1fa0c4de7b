"""The custom operators in PyTorch's own, for where a custom operator would go wrong.

PyTorch takes a custom operator's tangent to be zero, without a word. torch.func cannot
differentiate one, and TorchScript and ONNX cannot hold one. These have every derivative, but
PyTorch's rounding and edge-sized temporaries.

A slot is a key plus one, so that whatever is dropped goes to a spare group, numbered 0.
"""

from typing import Any

import torch
from torch import Tensor

from strew import Plan, _core
from strew.torch import _aten, _modes
from strew.torch import _operators as operators
from strew.torch._aten import along, resized, widened
from strew.torch._derivatives import Groups, aligned
from strew.torch._operators import Index


def _check_shapes(function: Any, *arguments: Any) -> None:
    """PyTorch's operators would broadcast some bad shapes, and name others obscurely."""

    def stand_in(argument: Any) -> Any:
        if not isinstance(argument, Tensor):
            return argument
        return torch.empty((), dtype=argument.dtype, device=argument.device).expand(argument.shape)

    if not torch.jit.is_tracing() and _modes.is_unobserved(()):
        with torch._C._DisableFuncTorch():
            _core._shape_in_torch(function, *map(stand_in, arguments))


def _size(index: Index, size: int | None) -> Any:
    if size is not None:
        return size
    return index.size if isinstance(index, Plan) else operators.as_length(_aten.default_size(index))


def _resolve(index: Tensor, size: int, bounds: str, allow_negative: bool) -> Any:
    """Where a bad index is an error, its key is `size`, which its first use refuses."""
    if not _modes.is_leaving_python():
        return operators.resolve.custom(index, size, bounds, allow_negative)
    _core._resolve([], 1, bounds=bounds)
    if index.is_floating_point() or index.dtype == torch.bool:
        raise TypeError(f"an index must have an integer type, not {index.dtype}")
    keys = index.long()
    zeros = torch.zeros_like(keys)  # ONNX takes a size that follows the input only as a tensor.
    if bounds == "wrap":
        return keys.remainder(zeros + size)
    if allow_negative:
        keys = torch.where(keys < 0, keys + size, keys)
    if bounds == "clip":
        return keys.maximum(zeros).minimum(zeros + size - 1)
    return torch.where(
        (keys >= 0) & (keys < size), keys, zeros + (-1 if bounds == "drop" else size)
    )


def _slots(groups: Groups, like: Tensor) -> Tensor:
    slots = groups.keys(like.device) + 1
    return along(slots, groups.axis, like.dim()) if slots.dim() == 1 else slots


def _read(data: Tensor, slots: Tensor, axis: int, fill: complex = 0) -> Tensor:
    padded = torch.cat([data.new_full(resized(data, axis, 1), fill), data], axis)
    return _aten.spread(padded, slots, axis)


def _products_at_ends(src: Tensor, slots: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """Sorts by slot, and multiplies in pairs until each group's last place holds its product.

    PyTorch's own product has no forward mode, and no second derivative at repeated zeros.
    """
    slots, order = slots.movedim(axis, 0).sort(dim=0, stable=True)
    products, reach = _aten.spread(src.movedim(axis, 0), order, 0), 1
    places = _aten.ordinals(slots.shape[0], 0, slots)
    ends = torch.where(slots != slots.roll(-1, 0), places, slots.shape[0] - 1)
    to_end = ends.flip(0).cummin(0).values.flip(0) - places
    while reach < slots.shape[0]:
        # A product that nothing needs would multiply its gradient of 0 by an infinity.
        is_joined = (
            (to_end % (2 * reach) == 0) & (places >= reach) & (slots == slots.roll(reach, 0))
        )
        earlier = torch.where(is_joined, products.roll(reach, 0), 1)
        products = torch.where(is_joined, earlier * torch.where(is_joined, products, 1), products)
        reach *= 2
    return products.movedim(0, axis), slots.movedim(0, axis)


def _without_overflow(src: Tensor, slots: Tensor, size: int, axis: int) -> Tensor:
    """Beside a zero, factors whose product overflows would bring 0 * inf into the derivatives."""
    values = src.detach()
    is_zero = values == 0
    zeros = _aten.spread(_aten.sums(is_zero.long(), slots, axis, size), slots, axis)
    products = _aten.reduce(torch.where(is_zero, 1, values), slots, axis, size, "mul")
    overflows = ~is_zero & ~_aten.spread(products, slots, axis).isfinite()
    # The product is a lone zero's derivative. Beside two, only its sign matters.
    constants = torch.where((zeros > 1) & values.isfinite(), values.sgn(), values)
    return torch.where(overflows & (zeros > 0), constants, src)


def _reduce(
    src: Tensor, slots: Tensor, size: int, axis: int, reduce: str, fill: complex
) -> tuple[Tensor, Tensor]:
    """The positions are those of the results, where the reduction selects a member."""
    counts = positions = _aten.counts(slots, axis, size + 1)
    members = src
    if reduce == "mul" and _modes.is_transformed():
        if _aten.is_inexact(src):
            members = _without_overflow(widened(src), slots, size + 1, axis)
        members, slots = _products_at_ends(members, slots, axis)
        reduce = "assign"
    if reduce in ("min", "max"):
        values, positions = _aten.extremes(members, slots, axis, size + 1, reduce)
    elif reduce == "assign":
        places = _aten.ordinals(src.shape[axis], axis, slots).expand_as(slots)
        positions = torch.zeros_like(counts).scatter_reduce(axis, slots, places, "amax")
        positions = positions.expand(resized(src, axis, size + 1))
        values = _aten.pick(members, positions, axis)
    else:
        values = _aten.reduce(members, slots, axis, size + 1, reduce)
    is_hit = counts.narrow(axis, 1, size) > 0
    values = torch.where(is_hit, values.narrow(axis, 1, size).to(src.dtype), src.new_full((), fill))
    return values, torch.where(is_hit, positions.narrow(axis, 1, size), -1)


def _reduce_elements(
    src: Tensor, index: Index, size: int, axis: int, reduce: str, fill: complex, *options: Any
) -> tuple[Tensor, Tensor]:
    slots = _slots(Groups(index, size, axis, *options[:2]), src)
    return _reduce(src, slots, size, axis, reduce, fill)


def _segment_reduce(
    src: Tensor, index: Index, size: int | None, axis: int, reduce: str, *options: Any
) -> tuple[Tensor, Tensor]:
    length = _size(index, size)
    _check_shapes(_core.segment_reduce, src, index, length, reduce, axis)
    return _reduce_elements(src, index, length, axis, reduce, *options)


def _gather(data: Tensor, index: Index, axis: int, fill: complex, *options: Any) -> Tensor:
    return _read(
        data, _slots(Groups(index, data.shape[axis], axis, *options[:2]), data), axis, fill
    )


def _ends(x: Tensor, sources: Groups, destinations: Groups) -> tuple[Tensor, Tensor, Tensor]:
    """The slots of each edge's two ends, and whether it is kept."""
    first, second = _slots(sources, x), _slots(destinations, x)
    is_kept = (first > 0) & (second > 0)
    return torch.where(is_kept, first, 0), torch.where(is_kept, second, 0), is_kept


def _propagate(
    x: Tensor,
    src_index: Index,
    dst_index: Index,
    size: int,
    weights: Tensor | None,
    reduce: str,
    fill: float,
    *options: Any,
) -> tuple[Tensor, Tensor]:
    _check_shapes(_core.propagate, x, src_index, dst_index, size, weights, reduce)
    rule = options[:2]
    sources, destinations, is_used = _ends(
        x, Groups(src_index, x.shape[0], 0, *rule), Groups(dst_index, size, 0, *rule)
    )
    messages = _read(widened(x), sources, 0)
    if weights is not None:
        factors = aligned(weights, x.dim())
        products = messages.new_zeros(())  # Those of dropped edges go to the spare group.
        if reduce in ("min", "max", "assign"):
            products = (messages * factors).detach()
            _, winners = _reduce(products, destinations, size, 0, reduce, 0)
            is_used = _aten.ordinals(sources.shape[0], 0, x) == _read(winners, destinations, 0, -1)
        # An unused edge must not bring an infinity into a product with its gradient of 0.
        used = torch.where(is_used, messages, 0) * torch.where(is_used, factors, 0)
        messages = torch.where(is_used, used, products)
    values, positions = _reduce(messages, destinations, size, 0, reduce, fill)
    return values.to(x.dtype), positions


def _edge_dot(
    x: Tensor, y: Tensor, src_index: Index, dst_index: Index, fill: float, *rule: Any
) -> Tensor:
    _check_shapes(_core.edge_dot, x, y, src_index, dst_index)
    sources, destinations, is_kept = _ends(
        x, Groups(src_index, x.shape[0], 0, *rule), Groups(dst_index, y.shape[0], 0, *rule)
    )
    products = _read(widened(x), sources, 0) * _read(widened(y), destinations, 0)
    return torch.where(is_kept.squeeze(-1), products.sum(-1), fill).to(x.dtype)


def _segment_softmax(
    src: Tensor, index: Index, size: int | None, axis: int, log: bool, fill: float, *rule: Any
) -> Tensor:
    length = _size(index, size)
    _check_shapes(_core.segment_softmax, src, index, length, axis)
    slots = _slots(Groups(index, length, axis, *rule), src)
    members = torch.where(slots > 0, widened(src), 0)
    tops = _aten.reduce(members.detach(), slots, axis, length + 1, "max")
    distances = members - _aten.spread(tops, slots, axis)
    sums = _aten.spread(_aten.sums(distances.exp(), slots, axis, length + 1), slots, axis)
    shares = distances - sums.log() if log else distances.exp() / sums
    return torch.where(slots > 0, shares, fill).to(src.dtype)


def _values(both: Any) -> Any:
    return lambda *arguments: both(*arguments)[0]


operators.resolve.plain = _resolve
operators.segment_reduce.plain = _values(_segment_reduce)
operators.segment_reduce_arg.plain = _segment_reduce
operators.reduce_elements.plain = _values(_reduce_elements)
operators.reduce_elements_arg.plain = _reduce_elements
operators.gather_slices.plain = operators.gather_elements.plain = _gather
operators.propagate.plain = _values(_propagate)
operators.propagate_arg.plain = _propagate
operators.edge_dot.plain = _edge_dot
operators.segment_softmax.plain = _segment_softmax
