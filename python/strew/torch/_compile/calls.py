"""The functions that a rewritten graph calls. Their indices come from `group`."""

from collections.abc import Sequence
from functools import reduce as fold
from operator import mul
from typing import Any, TypedDict

import torch
import torch.utils.checkpoint
from torch import Tensor

from strew import Plan
from strew.torch import _graph, _modes
from strew.torch import _operators as operators
from strew.torch._operators import Index


class _Rule(TypedDict):
    bounds: str
    allow_negative: bool


# As in PyTorch's own kernels, a GPU reports a bad index later. On the CPU this raises at once.
_RULE = _Rule(bounds="defer", allow_negative=False)


def group(index: Tensor, size: int, allows_negative: bool, uses_plans: bool) -> Index:
    """A GPU sorts for every sum, so a Plan saves it all but one sort. The CPU needs none."""
    line = index.reshape(-1)
    if uses_plans and line.is_cuda and not _modes.needs_plain():
        return Plan(line, size, bounds="defer", allow_negative=allows_negative)
    return operators.resolve(line, size, "defer", True) if allows_negative else line


def _rows(data: Tensor, shape: Sequence[int], dtype: torch.dtype, copies: bool) -> Tensor:
    """PyTorch would have saved the gathered copy, which no later change of the data reaches."""
    return data.to(dtype, copy=copies and torch.is_grad_enabled()).reshape(data.shape[0], *shape)


def propagate(
    data: Tensor,
    ends: tuple[Index, Index],
    size: int,
    shapes: tuple[Sequence[int], Sequence[int]],
    factors: Sequence[Any],
    dtype: torch.dtype,
    reduce: str,
    fill: float,
    copies: bool,
) -> Tensor:
    """The shapes are those of one gathered row, and of one message."""
    x = _rows(data, shapes[0], dtype, copies)
    tensors = [factor.to(x) for factor in factors if isinstance(factor, Tensor)]
    x = fold(mul, (factor for factor in factors if not isinstance(factor, Tensor)), x)
    weights = fold(mul, tensors) if tensors else None
    if weights is not None:
        weights = weights.view([*[1] * (x.dim() - weights.dim()), *weights.shape])
    x = x.expand(x.shape[0], *shapes[1])
    return _graph.propagate(x, *ends, size, weights, reduce, fill=fill, **_RULE)


def edge_dot(
    x: Tensor,
    y: Tensor,
    ends: tuple[Index, Index],
    shape: Sequence[int],
    dtype: torch.dtype,
    copies: tuple[bool, bool],
) -> Tensor:
    rows = _rows(x, shape, dtype, copies[0]), _rows(y, shape, dtype, copies[1])
    return _graph.edge_dot(*rows, *ends, **_RULE)


def segment_softmax(src: Tensor, index: Index, size: int, axis: int, copies: bool) -> Tensor:
    """Its derivative needs the result, which PyTorch's division would not have saved."""
    shares = _graph.segment_softmax(src, index, size, axis, **_RULE)
    return shares.clone() if copies and shares.requires_grad else shares


def segment_reduce(
    src: Tensor, index: Index, size: int, axis: int, reduce: str, fill: float
) -> Tensor:
    return _graph.segment_reduce(src, index, size, reduce, axis, fill, **_RULE)


def gather_slices(data: Tensor, index: Index, axis: int) -> Tensor:
    rows: Tensor = operators.gather_slices(data, index, axis, 0, *_RULE.values(), "exact")
    return rows


def checkpoint(module: torch.fx.GraphModule, *inputs: Any, **_: Any) -> Any:
    """Run eagerly, Dynamo's own node would draw new random numbers for the backward pass."""
    contexts = module.meta.get("_checkpoint_context_fn", torch.utils.checkpoint.noop_context_fn)
    return torch.utils.checkpoint.checkpoint(
        module, *inputs, use_reentrant=False, context_fn=contexts
    )
