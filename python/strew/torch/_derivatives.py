"""Derivatives of the custom operators. Each is built from operators that have derivatives too.

A backward pass uses the index of its forward pass, and so its Plan. Where it needs the positions
themselves it uses keys: indices resolved into range, with -1 for one that was dropped.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from strew import Plan
from strew.torch import _modes
from strew.torch import _operators as operators
from strew.torch._aten import along, widened
from strew.torch._operators import Index

Gradients = tuple[Tensor | None, ...]


class Groups(NamedTuple):
    """An index with all that decides its meaning. The defaults are those for keys.

    A vector or a Plan labels slices. Any other index labels elements: it has the rank of what it
    groups, and broadcasts off the axis.
    """

    labels: Index
    size: int
    axis: int = 0
    bounds: str = "drop"
    allow_negative: bool = False
    order: str = "exact"

    def labels_elements(self) -> bool:  # PyTorch 2.10 cannot compile a tuple's property.
        return isinstance(self.labels, Tensor) and self.labels.dim() > 1

    def reduce(self, src: Tensor, reduce: str = "add", fill: int = 0) -> Tensor:
        operator = operators.reduce_elements if self.labels_elements() else operators.segment_reduce
        result: Tensor = operator(src, *self[:3], reduce, fill, *self[3:])
        return result

    def locate(self, src: Tensor, reduce: str) -> tuple[Tensor, Tensor]:
        """The minima or maxima, and their positions."""
        operator = (
            operators.reduce_elements_arg
            if self.labels_elements()
            else operators.segment_reduce_arg
        )
        both: tuple[Tensor, Tensor] = operator(src, *self[:3], reduce, 0, *self[3:])
        return both

    def spread(self, groups: Tensor, fill: int = 0) -> Tensor:
        operator = operators.gather_elements if self.labels_elements() else operators.gather_slices
        result: Tensor = operator(groups, self.labels, self.axis, fill, *self[3:])
        return result

    def counts(self, length: int, like: Tensor, fill: int = 0) -> Tensor:
        """The size of each group, shaped to broadcast against a tensor of the rank of `like`."""
        if isinstance(self.labels, Tensor) and self.labels_elements():
            shape = list(self.labels.shape)
        else:
            shape = [length if axis == self.axis else 1 for axis in range(like.dim())]
        return self.reduce(torch.ones(shape, dtype=torch.int64, device=like.device), "add", fill)

    def keys(self, device: torch.device) -> Tensor:
        if isinstance(self.labels, Plan):
            return operators.keys_of_plan(self.labels, device)
        keys: Tensor = operators.resolve(self.labels, self.size, self.bounds, self.allow_negative)
        return keys

    def is_kept(self, like: Tensor) -> Tensor:
        is_kept = self.keys(like.device) >= 0
        return is_kept if self.labels_elements() else along(is_kept, self.axis, like.dim())


def _take(data: Tensor, keys: Tensor) -> Tensor:
    """Takes one element for each key, along the first axis. A key of -1 gives 0."""
    return Groups(keys, data.shape[0]).spread(data)


def aligned(weights: Tensor, rank: int) -> Tensor:
    return weights.view([*weights.shape, *[1] * (rank - weights.dim())])


def save_operands(ctx: Any, *items: Tensor | Plan | None) -> None:
    ctx.plans = None
    if Plan in map(type, items):
        ctx.plans = [item if type(item) is Plan else None for item in items]
        items = tuple([None if type(item) is Plan else item for item in items])
    ctx.save_for_backward(*items)


def saved_operands(ctx: Any) -> Sequence[Any]:
    if ctx.plans is None:
        return ctx.saved_tensors  # type: ignore[no-any-return]
    return [plan or tensor for plan, tensor in zip(ctx.plans, ctx.saved_tensors, strict=True)]


def per_member(grad: Tensor, counts: Tensor) -> Tensor:
    """No count is 0. One need not fit a half."""
    if grad.dtype in (torch.float32, torch.float64) and not counts.is_floating_point():
        return grad / counts
    wide = widened(grad)
    return (wide / counts.to(wide.dtype)).to(grad.dtype)


# ---- Reductions and gathers ----


def _can_divide(src: Tensor, groups: Groups) -> bool:
    """Whether a product's gradient is simply the product over each member."""
    drops = isinstance(groups.labels, Plan) or groups.bounds == "drop"
    # A GPU would have to wait for the answer.
    return (
        not drops
        and src.is_cpu
        and _modes.is_immediate(src)
        and bool(src.count_nonzero() == src.numel())
    )


def _product_of_others(src: Tensor, groups: Groups) -> Tensor:
    is_zero = src == 0
    nonzero = torch.where(is_zero, 1, src)
    product = groups.spread(groups.reduce(nonzero, "mul")) / nonzero

    def sum_of_others(terms: Tensor) -> Tensor:
        return groups.spread(groups.reduce(terms)) - terms

    # A lone zero stays in as a factor, since the second derivative along it is not zero.
    zero_count = sum_of_others(is_zero.long())
    factor = torch.where(zero_count == 1, sum_of_others(torch.where(is_zero, src, 0)), 1)
    is_needed = (zero_count == 0) | ((zero_count == 1) & product.isfinite())
    return torch.where(is_needed, product, 0) * factor


def _src_grad(grad: Tensor, src: Any, groups: Groups, length: int, reduce: str) -> Tensor:
    """The gradient of a reduction. A sum, a mean and an assignment do not need `src`."""
    if reduce == "add":
        return groups.spread(grad)
    if reduce == "mean":
        return groups.spread(per_member(grad, groups.counts(length, grad, 1)))
    if reduce == "var":
        factors = groups.spread(per_member(2 * grad, groups.counts(length, grad, 1)))
        return factors.mul_(groups.spread(-groups.reduce(src, "mean")).add_(src))
    if reduce == "assign":
        lines, ordinals = groups._replace(axis=0), torch.arange(1, length + 1, device=grad.device)
        is_last = lines.spread(lines.reduce(ordinals, "assign")) == ordinals
        return torch.where(along(is_last, groups.axis, grad.dim()), groups.spread(grad), 0)
    if reduce == "mul":
        members = widened(src).conj().resolve_conj()
        if _can_divide(members, groups):
            return (
                groups.spread(grad * groups.reduce(members, "mul", 1)).div_(members).to(grad.dtype)
            )
        others = _product_of_others(members, groups)
        return (groups.spread(grad) * torch.where(groups.is_kept(grad), others, 0)).to(grad.dtype)
    return Groups(groups.locate(src, reduce)[1], length, groups.axis).reduce(grad)


def _save_segments(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    src, index, _, ctx.axis, ctx.reduce, _, *ctx.rule, _ = inputs
    ctx.length = src.shape[ctx.axis]
    save_operands(ctx, None if ctx.reduce in ("add", "mean", "assign") else src, index)


def _segments_backward(ctx: Any, grad: Tensor) -> Gradients:
    src, index = saved_operands(ctx)
    groups = Groups(index, grad.shape[ctx.axis], ctx.axis, *ctx.rule)
    return _src_grad(grad, src, groups, ctx.length, ctx.reduce), *[None] * 8


def _save_positions(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    src, _, _, ctx.axis, *_ = inputs
    ctx.length = src.shape[ctx.axis]
    ctx.save_for_backward(output[1])


def _positions_backward(ctx: Any, grad: Tensor, _: Tensor) -> Gradients:
    return Groups(ctx.saved_tensors[0], ctx.length, ctx.axis).reduce(grad), *[None] * 8


def _save_gather(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    data, index, ctx.axis, _, *ctx.options = inputs
    ctx.size = data.shape[ctx.axis]
    save_operands(ctx, index)


def _gather_backward(ctx: Any, grad: Tensor) -> Gradients:
    (index,) = saved_operands(ctx)
    return Groups(index, ctx.size, ctx.axis, *ctx.options).reduce(grad), *[None] * 6


# ---- segment_softmax ----


def _save_softmax(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, index, ctx.size, ctx.axis, ctx.log, _, *ctx.rule = inputs
    save_operands(ctx, output, index)


def _softmax_backward(ctx: Any, grad: Tensor) -> Gradients:
    output, index = saved_operands(ctx)
    shares, wide = widened(output), widened(grad)
    groups = Groups(index, ctx.size, ctx.axis, *ctx.rule)
    if isinstance(index, Plan) or groups.bounds == "drop":
        is_kept = groups.is_kept(grad)
        shares = torch.where(is_kept, shares, -torch.inf if ctx.log else 0)
        wide = torch.where(is_kept, wide, 0)
    if ctx.log:
        shares = shares.exp()
    else:
        wide = wide * shares
    result = torch.addcmul(wide, shares, groups.spread(groups.reduce(wide)), value=-1)
    return result.to(grad.dtype), *[None] * 7


# ---- propagate and edge_dot ----


class _Edges(NamedTuple):
    sources: Index
    destinations: Index
    rows: int  # The sources choose among this many.
    size: int
    bounds: str
    allow_negative: bool

    def reversed(self) -> "_Edges":
        return _Edges(self.destinations, self.sources, self.size, self.rows, *self[4:])

    def add_up(self, x: Tensor, weights: Tensor | None = None) -> Tensor:
        result: Tensor = operators.propagate(
            x, *self[:2], self.size, weights, "add", 0, *self[4:], "exact"
        )
        return result

    def counts(self, like: Tensor) -> Tensor:
        """A sum of float32 ones would stop growing at 2**24."""
        return self.add_up(like.new_ones(self.rows, dtype=torch.float64))

    def source_keys(self, device: torch.device) -> Tensor:
        return Groups(self.sources, self.rows, 0, *self[4:]).keys(device)


def _summed_axes(weights: Tensor) -> list[int]:
    """The axes, after the first, along which aligned weights are broadcast."""
    return [axis for axis in range(1, weights.dim()) if weights.shape[axis] == 1]


def _merged(tensor: Tensor, axes: Sequence[int], last: bool) -> Tensor:
    """Joins the axes into a new last one, or else into the first."""
    kept = [axis for axis in range(1, tensor.dim()) if axis not in axes]
    lengths = [tensor.shape[axis] for axis in kept]
    joined = math.prod([tensor.shape[axis] for axis in axes])
    # A Jacobian with vectorize=True has no rule for flatten.
    if last:
        return tensor.permute(0, *kept, *axes).reshape(tensor.shape[0], *lengths, joined)
    return tensor.permute(0, *axes, *kept).reshape(tensor.shape[0] * joined, *lengths)


def _sum_gradients(
    grad: Tensor, x: Tensor, weights: Any, edges: _Edges, needs: tuple[bool, bool]
) -> Gradients:
    x_grad = edges.reversed().add_up(grad, weights) if needs[0] else None
    if not needs[1]:
        return x_grad, None
    if weights.shape[0] == 1:  # All edges share them.
        is_hit = along(edges.counts(grad) > 0, 0, grad.dim())
        return x_grad, (edges.add_up(x) * torch.where(is_hit, grad, 0)).sum_to_size(weights.shape)
    rows = [_merged(tensor, _summed_axes(weights), last=True) for tensor in (x, grad)]
    return x_grad, operators.edge_dot(*rows, *edges[:2], 0, *edges[4:])


def _message_gradients(
    grad: Tensor, x: Tensor, weights: Any, edges: _Edges, reduce: str
) -> Gradients:
    """Here each edge has a gradient of its own."""
    ends = [edges.source_keys(x.device), edges.reversed().source_keys(x.device)]
    is_dropped = (ends[0] < 0) | (ends[1] < 0)
    sources = Groups(ends[0].masked_fill(is_dropped, -1), edges.rows)
    destinations = Groups(ends[1].masked_fill(is_dropped, -1), edges.size)
    rows = widened(sources.spread(x))
    messages = rows if weights is None else rows * weights
    each = _src_grad(widened(grad), messages, destinations, rows.shape[0], reduce)
    if weights is None:
        return sources.reduce(each).to(x.dtype), None
    is_used = along(~is_dropped, 0, x.dim())
    if reduce == "assign":
        is_used = _src_grad(torch.ones_like(grad), None, destinations, rows.shape[0], reduce) != 0
    x_grad = sources.reduce(each * torch.where(is_used, weights, 0))
    weights_grad = (each * torch.where(is_used, rows, 0)).sum_to_size(weights.shape)
    return x_grad.to(x.dtype), weights_grad.to(x.dtype)


def _winner_gradients(
    grad: Tensor,
    x: Tensor,
    weights: Any,
    edges: _Edges,
    positions: Tensor,
    needs: tuple[bool, bool],
) -> Gradients:
    sources = edges.source_keys(grad.device)
    rows = Groups(positions.flatten(), sources.shape[0]).spread(sources, -1).view_as(positions)
    x_grad = weights_grad = None
    if needs[0]:
        shares = grad
        if weights is not None:
            every = weights.expand(sources.shape[0], *grad.shape[1:])
            shares = grad * _take(every, positions)
        x_grad = Groups(rows, edges.rows).reduce(shares)
    if needs[1]:
        products = grad * _take(x, rows)
        places = positions.clamp(max=0) if weights.shape[0] == 1 else positions
        terms, keys = (_merged(each, _summed_axes(weights), False) for each in (products, places))
        weights_grad = Groups(keys, weights.shape[0]).reduce(terms)
    return x_grad, weights_grad


def _save_propagate(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    x, src_index, dst_index, _, weights, ctx.reduce, _, *ctx.rule, _ = inputs
    ctx.rows = x.shape[0]
    positions = output[1] if isinstance(output, tuple) else None
    is_linear = ctx.reduce in ("add", "mean") or positions is not None
    needs_x = not is_linear or (weights is not None and weights.requires_grad)
    ctx.weights_shape = None if weights is None else weights.shape
    kept = x if needs_x else None, weights if x.requires_grad or not is_linear else None
    save_operands(ctx, *kept, src_index, dst_index, positions)


def _propagate_backward(ctx: Any, grad: Tensor, *_: Any) -> Gradients:
    x, given, src_index, dst_index, positions = saved_operands(ctx)
    if given is None and ctx.weights_shape is not None:
        given = grad.new_empty(()).expand(ctx.weights_shape)  # Only their shape is needed.
    edges = _Edges(src_index, dst_index, ctx.rows, grad.shape[0], *ctx.rule)
    weights = None if given is None else aligned(given, grad.dim())
    needs = (ctx.needs_input_grad[0], given is not None and ctx.needs_input_grad[4])
    if ctx.reduce == "mean":
        grad = per_member(grad, along(edges.counts(grad).clamp(min=1), 0, grad.dim()))
    if positions is not None:
        x_grad, weights_grad = _winner_gradients(grad, x, weights, edges, positions, needs)
    elif ctx.reduce in ("add", "mean"):
        x_grad, weights_grad = _sum_gradients(grad, x, weights, edges, needs)
    else:
        x_grad, weights_grad = _message_gradients(grad, x, weights, edges, ctx.reduce)
    if weights_grad is not None:
        weights_grad = weights_grad.reshape(given.shape)
    return x_grad, None, None, None, weights_grad, *[None] * 5


def _save_edge_dot(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, y, src_index, dst_index, _, *ctx.rule = inputs
    ctx.lengths = x.shape[0], y.shape[0]
    save_operands(
        ctx, x if y.requires_grad else None, y if x.requires_grad else None, src_index, dst_index
    )


def _edge_dot_backward(ctx: Any, grad: Tensor) -> Gradients:
    x, y, src_index, dst_index = saved_operands(ctx)
    edges = _Edges(src_index, dst_index, *ctx.lengths, *ctx.rule)
    x_grad = edges.reversed().add_up(y, grad) if ctx.needs_input_grad[0] else None
    y_grad = edges.add_up(x, grad) if ctx.needs_input_grad[1] else None
    return x_grad, y_grad, *[None] * 5


operators.segment_reduce.differentiate(_save_segments, _segments_backward)
operators.segment_reduce_arg.differentiate(_save_positions, _positions_backward)
operators.segment_softmax.differentiate(_save_softmax, _softmax_backward)
operators.gather_slices.differentiate(_save_gather, _gather_backward)
operators.reduce_elements.differentiate(_save_segments, _segments_backward)
operators.reduce_elements_arg.differentiate(_save_positions, _positions_backward)
operators.gather_elements.differentiate(_save_gather, _gather_backward)
operators.propagate.differentiate(_save_propagate, _propagate_backward)
operators.propagate_arg.differentiate(_save_propagate, _propagate_backward)
operators.edge_dot.differentiate(_save_edge_dot, _edge_dot_backward)
