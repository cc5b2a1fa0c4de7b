"""Sums, means and gathers of slices, by the shortest route to their kernels.

On a graph of a few thousand nodes, the general operators spend a tenth of a step in Python.
"""

from typing import Any

import torch
from torch import Tensor

import strew
from strew import Plan
from strew.torch._derivatives import Groups, per_member, save_operands, saved_operands
from strew.torch._modes import is_immediate, needs_gradient
from strew.torch._operators import Index
from strew.torch._runtime import run_into_new


def groups(index: Index, dim: int, size: int) -> Groups:
    return Groups(index, size, dim, "raise", False)


def _serves(values: Tensor, index: Index) -> bool:
    if isinstance(index, Plan):
        return is_immediate(values)
    return index.dim() == 1 and is_immediate(values, index)


def _reduced(src: Tensor, index: Index, dim: int, size: int, name: str) -> Any:
    return run_into_new(strew.segment_reduce, src, index, size, name, dim, allow_negative=False)


def _gathered(values: Tensor, index: Index, dim: int) -> Any:
    return run_into_new(strew.gather_slices, values, index, dim, allow_negative=False)


class _Reduce(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, src: Tensor, index: Index, dim: int, size: int, name: str) -> Any:
        save_operands(ctx, index)
        ctx.dim, ctx.mean_of = dim, src.shape[dim] if name == "mean" else None
        return _reduced(src, index, dim, size, name)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        index, dim = saved_operands(ctx)[0], ctx.dim
        if ctx.mean_of is not None:
            counts = groups(index, dim, grad.shape[dim]).counts(ctx.mean_of, grad, 1)
            grad = per_member(grad, counts)
        return spread(grad, index, dim), None, None, None, None


class _Spread(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, index: Index, dim: int) -> Any:
        save_operands(ctx, index)
        ctx.dim, ctx.size = dim, values.shape[dim]
        return _gathered(values, index, dim)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return reduce(grad, saved_operands(ctx)[0], ctx.dim, ctx.size, "add"), None, None


def reduce(src: Tensor, index: Index, dim: int, size: int, name: str) -> Tensor:
    """`name` is "add" or "mean"."""
    if not _serves(src, index):
        return groups(index, dim, size).reduce(src, name)
    result: Tensor = (_Reduce.apply if needs_gradient(src) else _reduced)(
        src, index, dim, size, name
    )
    return result


def spread(values: Tensor, index: Index, dim: int) -> Tensor:
    if not _serves(values, index):
        return groups(index, dim, values.shape[dim]).spread(values)
    result: Tensor = (_Spread.apply if needs_gradient(values) else _gathered)(values, index, dim)
    return result
