"""segment_reduce, propagate, edge_dot and segment_softmax, with derivatives."""

import operator
from typing import Any, Literal, SupportsIndex, cast, overload

import numpy as np
import torch
from numpy.exceptions import AxisError
from torch import Tensor

from strew._core import _REDUCTION_NAMES, _STATISTICS, Plan
from strew.torch import _operators as operators
from strew.torch._modes import needs_gradient
from strew.torch._operators import Index


def _reduction(name: str) -> str:
    """The derivatives know each reduction by one name. strew itself refuses an unknown one."""
    if name.lower() in _STATISTICS:
        raise ValueError(f"strew.torch has no derivative for {name!r}: use strew.segment_reduce")
    return _REDUCTION_NAMES.get(name.lower(), name)


def _check(**tensors: object) -> None:
    for name, tensor in tensors.items():
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name} must be a torch.Tensor, not {type(tensor).__name__}")


def _check_indices(**indices: object) -> None:
    _check(**{name: index for name, index in indices.items() if not isinstance(index, Plan)})


def as_axis(axis: int, src: Tensor) -> int:
    if not -src.dim() <= axis < src.dim():
        raise AxisError(axis, src.dim())
    return axis % src.dim()


def _check_positions(reduce: str, return_arg: bool) -> None:
    if return_arg and reduce not in ("min", "max"):
        raise ValueError("only min and max have positions")


def as_size(size: SupportsIndex) -> int:
    """Takes NumPy integers and tensors too. A symbolic size stays symbolic."""
    if type(size) is int and not torch.compiler.is_compiling() and size >= 0:
        return size
    if isinstance(size, Tensor) and torch.jit.is_tracing():
        return cast(int, size)
    length: Any = size if isinstance(size, int | torch.SymInt) else operator.index(size)
    # PyTorch 2.10 cannot compile the check that raises a ValueError.
    check = torch._check if torch.compiler.is_compiling() else torch._check_value
    check(length >= 0, lambda: "size must not be negative")
    return cast(int, length)


def _as_scalar(fill: Any) -> Any:
    return fill.item() if isinstance(fill, Tensor | np.generic) else fill


@overload
def segment_reduce(
    src: Tensor,
    index: Index,
    size: SupportsIndex | None = ...,
    reduce: str = ...,
    axis: int = ...,
    fill: complex = ...,
    return_arg: Literal[False] = ...,
    *,
    bounds: str = ...,
    allow_negative: bool = ...,
    order: str = ...,
) -> Tensor: ...
@overload
def segment_reduce(
    src: Tensor,
    index: Index,
    size: SupportsIndex | None = ...,
    reduce: str = ...,
    axis: int = ...,
    fill: complex = ...,
    *,
    return_arg: Literal[True],
    bounds: str = ...,
    allow_negative: bool = ...,
    order: str = ...,
) -> tuple[Tensor, Tensor]: ...
def segment_reduce(
    src: Tensor,
    index: Index,
    size: SupportsIndex | None = None,
    reduce: str = "add",
    axis: int = 0,
    fill: complex = 0,
    return_arg: bool = False,
    *,
    bounds: str = "raise",
    allow_negative: bool = True,
    order: str = "exact",
) -> Tensor | tuple[Tensor, Tensor]:
    """`strew.segment_reduce`, twice differentiable in `src`.

    Where several values tie for a minimum or maximum, the first gets the whole gradient.

    >>> src = torch.tensor([3.0, 3.0, 5.0], requires_grad=True)
    >>> segment_reduce(src, torch.tensor([0, 0, 2]), reduce="max").sum().backward()
    >>> src.grad
    tensor([1., 0., 1.])
    """
    _check(src=src)
    _check_indices(index=index)
    size = None if size is None else as_size(size)
    axis, reduce, fill = as_axis(axis, src), _reduction(reduce), _as_scalar(fill)
    rule = (bounds, allow_negative and size is not None)
    _check_positions(reduce, return_arg)
    arguments = (src, index, size, axis, reduce, fill, *rule, order)
    # Keeping the positions spares the backward pass a second search, and `src` can be freed.
    if return_arg or (reduce in ("min", "max") and needs_gradient(src)):
        values, positions = operators.segment_reduce_arg(*arguments)
        return (values, positions) if return_arg else values
    result: Tensor = operators.segment_reduce(*arguments)
    return result


@overload
def propagate(
    x: Tensor,
    src_index: Index,
    dst_index: Index,
    size: SupportsIndex | None = ...,
    weights: Tensor | None = ...,
    reduce: str = ...,
    *,
    fill: float = ...,
    return_arg: Literal[False] = ...,
    bounds: str = ...,
    allow_negative: bool = ...,
    order: str = ...,
) -> Tensor: ...
@overload
def propagate(
    x: Tensor,
    src_index: Index,
    dst_index: Index,
    size: SupportsIndex | None = ...,
    weights: Tensor | None = ...,
    reduce: str = ...,
    *,
    fill: float = ...,
    return_arg: Literal[True],
    bounds: str = ...,
    allow_negative: bool = ...,
    order: str = ...,
) -> tuple[Tensor, Tensor]: ...
def propagate(
    x: Tensor,
    src_index: Index,
    dst_index: Index,
    size: SupportsIndex | None = None,
    weights: Tensor | None = None,
    reduce: str = "add",
    *,
    fill: float = 0,
    return_arg: bool = False,
    bounds: str = "raise",
    allow_negative: bool = True,
    order: str = "exact",
) -> Tensor | tuple[Tensor, Tensor]:
    """`strew.propagate`, twice differentiable in `x` and `weights`.

    >>> x = torch.tensor([[1.0, 2.0], [10.0, 20.0]])
    >>> weights = torch.tensor([1.0, 0.5], requires_grad=True)
    >>> out = propagate(x, torch.tensor([0, 1]), torch.tensor([1, 1]), weights=weights)
    >>> out.sum().backward()
    >>> out.tolist(), weights.grad.tolist()
    ([[0.0, 0.0], [6.0, 12.0]], [3.0, 30.0])
    """
    _check(x=x)
    _check_indices(src_index=src_index, dst_index=dst_index)
    if x.dim() == 0:
        raise ValueError("x must have rank 1 or more")
    if weights is not None:
        _check(weights=weights)
        if x.is_floating_point() and not weights.is_complex():  # strew refuses the others.
            weights = weights.to(x.dtype)
    if size is None:
        size = dst_index.size if isinstance(dst_index, Plan) else x.shape[0]
    size, reduce, fill = as_size(size), _reduction(reduce), _as_scalar(fill)
    _check_positions(reduce, return_arg)
    arguments = (x, src_index, dst_index, size, weights, reduce)
    options = (fill, bounds, allow_negative, order)
    if return_arg or (reduce in ("min", "max") and needs_gradient(x, weights)):
        values, positions = operators.propagate_arg(*arguments, *options)
        return (values, positions) if return_arg else values
    return cast(Tensor, operators.propagate(*arguments, *options))


def edge_dot(
    x: Tensor,
    y: Tensor,
    src_index: Index,
    dst_index: Index,
    *,
    fill: float = 0,
    bounds: str = "raise",
    allow_negative: bool = True,
) -> Tensor:
    """`strew.edge_dot`, twice differentiable in `x` and `y`.

    >>> x = torch.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True)
    >>> edges = torch.tensor([[1, 1], [0, 0]])
    >>> scores = edge_dot(x, torch.tensor([[10.0, 1.0]]), *edges)
    >>> scores.sum().backward()
    >>> scores.tolist(), x.grad.tolist()
    ([34.0, 34.0], [[0.0, 0.0], [20.0, 2.0]])
    """
    _check(x=x, y=y)
    _check_indices(src_index=src_index, dst_index=dst_index)
    if x.dtype != y.dtype and torch.is_autocast_enabled(x.device.type):
        common = torch.promote_types(x.dtype, y.dtype)  # Only one may have met a linear layer.
        x, y = x.to(common), y.to(common)
    options = (_as_scalar(fill), bounds, allow_negative)
    return cast(Tensor, operators.edge_dot(x, y, src_index, dst_index, *options))


def segment_softmax(
    src: Tensor,
    index: Index,
    size: SupportsIndex | None = None,
    axis: int = 0,
    *,
    log: bool = False,
    fill: float = 0,
    bounds: str = "raise",
    allow_negative: bool = True,
) -> Tensor:
    """`strew.segment_softmax`, twice differentiable in `src`.

    >>> segment_softmax(torch.tensor([2.0, 7.0, 2.0]), torch.tensor([0, 1, 0]))
    tensor([0.5000, 1.0000, 0.5000])
    """
    _check(src=src)
    _check_indices(index=index)
    axis, fill = as_axis(axis, src), _as_scalar(fill)
    rule = (bounds, allow_negative and size is not None)
    size = None if size is None else as_size(size)
    return cast(Tensor, operators.segment_softmax(src, index, size, axis, log, fill, *rule))
