"""Derivatives of the custom operators. Each is built from operators that have derivatives too.

They work on keys: indices resolved into range, with -1 for one that was dropped.
"""

from typing import Any

import torch
from torch import Tensor

from strew.torch import _operators as operators

# The options (bounds, allow_negative, order) under which a key of -1 is skipped.
_KEYS = ("drop", False, "exact")


def keys_of(index: Tensor, size: int, bounds: str, allow_negative: bool) -> Tensor:
    keys: Tensor = operators.resolve(index, size, bounds, allow_negative)
    return keys


def _reduce(src: Tensor, keys: Tensor, size: int, axis: int, reduce: str = "add") -> Tensor:
    result: Tensor = operators.segment_reduce(src, keys, size, axis, reduce, 0, *_KEYS)
    return result


def _spread(groups: Tensor, keys: Tensor, axis: int) -> Tensor:
    result: Tensor = operators.gather_slices(groups, keys, axis, 0, *_KEYS)
    return result


def _along(vector: Tensor, axis: int, rank: int) -> Tensor:
    return vector.view(-1, *[1] * (rank - axis - 1))


def _per_member(grad: Tensor, keys: Tensor, axis: int) -> Tensor:
    counts = _reduce(torch.ones_like(keys), keys, grad.shape[axis], 0).clamp(min=1)
    # A count need not fit a half.
    wide = grad.to(torch.promote_types(grad.dtype, torch.float32))
    return (wide / _along(counts, axis, grad.dim())).to(grad.dtype)


def _to_positions(grad: Tensor, positions: Tensor, length: int, axis: int) -> Tensor:
    shape = list(grad.shape)
    shape[axis] = length + 1  # Empty groups write to the spare slice in front.
    return grad.new_zeros(shape).scatter(axis, positions + 1, grad).narrow(axis, 1, length)


def _product_of_others(src: Tensor, keys: Tensor, size: int, axis: int) -> Tensor:
    is_zero = src == 0
    nonzero = torch.where(is_zero, 1, src)
    product = _spread(_reduce(nonzero, keys, size, axis, "mul"), keys, axis) / nonzero

    def sum_of_others(terms: Tensor) -> Tensor:
        return _spread(_reduce(terms, keys, size, axis), keys, axis) - terms

    # A lone zero stays in as a factor, since the second derivative along it is not zero.
    zero_count = sum_of_others(is_zero.long())
    lone_zero = sum_of_others(torch.where(is_zero, src, 0))
    return product * torch.where(zero_count == 1, lone_zero, (zero_count == 0).to(src.dtype))


def _src_grad(grad: Tensor, src: Tensor | None, keys: Tensor, axis: int, reduce: str) -> Tensor:
    """The gradient of a segment reduction. Only mul, min and max need `src`."""
    size, length = grad.shape[axis], keys.shape[0]
    if reduce == "add":
        return _spread(grad, keys, axis)
    if reduce == "mean":
        return _spread(_per_member(grad, keys, axis), keys, axis)
    if reduce == "assign":
        ordinals = torch.arange(1, length + 1, device=keys.device)
        is_last = _spread(_reduce(ordinals, keys, size, 0, "assign"), keys, 0) == ordinals
        return _spread(grad, torch.where(is_last, keys, -1), axis)
    assert src is not None
    if reduce == "mul":
        return _spread(grad, keys, axis) * _product_of_others(src, keys, size, axis).conj()
    _, positions = operators.segment_reduce_arg(src, keys, size, axis, reduce, 0, *_KEYS)
    return _to_positions(grad, positions, length, axis)


def _save_segments(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    src, index, _, ctx.axis, ctx.reduce, _, ctx.bounds, ctx.allow_negative, _ = inputs
    ctx.save_for_backward(src if ctx.reduce in ("mul", "min", "max") else None, index)


def _segments_backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    src, index = ctx.saved_tensors
    keys = keys_of(index, grad.shape[ctx.axis], ctx.bounds, ctx.allow_negative)
    return _src_grad(grad, src, keys, ctx.axis, ctx.reduce), *[None] * 8


def _save_positions(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    src, _, _, ctx.axis, *_ = inputs
    ctx.length = src.shape[ctx.axis]
    ctx.save_for_backward(output[1])


def _positions_backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    return _to_positions(grad, ctx.saved_tensors[0], ctx.length, ctx.axis), *[None] * 8


def _save_gather(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    data, index, ctx.axis, _, *ctx.options = inputs
    ctx.size = data.shape[ctx.axis]
    ctx.save_for_backward(index)


def _gather_backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    (index,) = ctx.saved_tensors
    total = operators.segment_reduce(grad, index, ctx.size, ctx.axis, "add", 0, *ctx.options)
    return total, *[None] * 6


def _weighted_sum(
    x: Tensor, sources: Tensor, destinations: Tensor, size: int, weights: Tensor | None
) -> Tensor:
    result: Tensor = operators.propagate(x, sources, destinations, size, weights, "add", 0, *_KEYS)
    return result


def _save_propagate(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, src_index, dst_index, _, weights, ctx.reduce, _, ctx.bounds, ctx.allow_negative, _ = inputs
    ctx.rows = x.shape[0]
    needs_x = ctx.reduce not in ("add", "mean") or (weights is not None and weights.requires_grad)
    ctx.save_for_backward(x if needs_x else None, src_index, dst_index, weights)


def _propagate_backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    x, src_index, dst_index, weights = ctx.saved_tensors
    sources = keys_of(src_index, ctx.rows, ctx.bounds, ctx.allow_negative)
    destinations = keys_of(dst_index, grad.shape[0], ctx.bounds, ctx.allow_negative)
    if ctx.bounds == "drop":
        dropped = (sources < 0) | (destinations < 0)
        sources, destinations = (keys.masked_fill(dropped, -1) for keys in (sources, destinations))

    if ctx.reduce == "mean":
        grad = _per_member(grad, destinations, 0)
    elif ctx.reduce != "add":
        # Here each edge has a gradient of its own, so it becomes its own destination.
        messages = _spread(x, sources, 0)
        if weights is not None:
            messages = messages * weights[:, None]
        grad = _src_grad(grad, messages, destinations, 0, ctx.reduce)
        edges = torch.arange(sources.shape[0], device=sources.device)
        destinations = edges.masked_fill(sources < 0, -1)

    x_grad = weights_grad = None
    if ctx.needs_input_grad[0]:
        x_grad = _weighted_sum(grad, destinations, sources, ctx.rows, weights)
    if ctx.needs_input_grad[4]:
        weights_grad = operators.edge_dot(x, grad, sources, destinations)
    return x_grad, None, None, None, weights_grad, *[None] * 5


def _save_edge_dot(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


def _edge_dot_backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    x, y, sources, destinations = ctx.saved_tensors
    x_grad = _weighted_sum(y, destinations, sources, x.shape[0], grad)
    y_grad = _weighted_sum(x, sources, destinations, y.shape[0], grad)
    return x_grad, y_grad, None, None


operators.segment_reduce.register_autograd(_segments_backward, setup_context=_save_segments)
operators.segment_reduce_arg.register_autograd(_positions_backward, setup_context=_save_positions)
operators.gather_slices.register_autograd(_gather_backward, setup_context=_save_gather)
operators.propagate.register_autograd(_propagate_backward, setup_context=_save_propagate)
operators.edge_dot.register_autograd(_edge_dot_backward, setup_context=_save_edge_dot)
