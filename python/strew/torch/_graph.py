"""segment_reduce and propagate, with derivatives."""

import operator
from typing import Any, Literal, SupportsIndex, cast, overload

import numpy as np
import torch
from numpy.exceptions import AxisError
from torch import Tensor
from torch.autograd import forward_ad

from strew._core import _REDUCTION_NAMES, _STATISTICS
from strew.torch import _derivatives  # noqa: F401  (Importing them registers them.)
from strew.torch import _operators as operators


def _reduction(name: str) -> str:
    """The derivatives know each reduction by one name. strew itself refuses an unknown one."""
    if name.lower() in _STATISTICS:
        raise ValueError(f"strew.torch has no derivative for {name!r}: use strew.segment_reduce")
    return _REDUCTION_NAMES.get(name.lower(), name)


def _check(**tensors: object) -> None:
    for name, tensor in tensors.items():
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name} must be a torch.Tensor, not {type(tensor).__name__}")
        # PyTorch would take a custom operator's tangent to be zero, without a word.
        if forward_ad.unpack_dual(tensor).tangent is not None:
            raise NotImplementedError(f"{name} has a tangent, but strew has no forward mode")


def as_size(size: SupportsIndex) -> int:
    """Takes NumPy integers and tensors too. A symbolic size stays symbolic."""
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
    index: Tensor,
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
    index: Tensor,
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
    index: Tensor,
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
    _check(src=src, index=index)
    size = None if size is None else as_size(size)
    if not -src.dim() <= axis < src.dim():
        raise AxisError(axis, src.dim())
    reduce = _reduction(reduce)
    options = (_as_scalar(fill), bounds, allow_negative and size is not None, order)
    arguments = (src, index, size, axis % src.dim(), reduce, *options)
    # Keeping the positions spares the backward pass a second search, and `src` can be freed.
    if return_arg or (reduce in ("min", "max") and src.requires_grad and torch.is_grad_enabled()):
        values, positions = operators.segment_reduce_arg(*arguments)
        return (values, positions) if return_arg else values
    result: Tensor = operators.segment_reduce(*arguments)
    return result


def propagate(
    x: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    size: SupportsIndex | None = None,
    weights: Tensor | None = None,
    reduce: str = "add",
    *,
    fill: float = 0,
    bounds: str = "raise",
    allow_negative: bool = True,
    order: str = "exact",
) -> Tensor:
    """`strew.propagate`, twice differentiable in `x` and `weights`.

    >>> x = torch.tensor([[1.0, 2.0], [10.0, 20.0]])
    >>> weights = torch.tensor([1.0, 0.5], requires_grad=True)
    >>> out = propagate(x, torch.tensor([0, 1]), torch.tensor([1, 1]), weights=weights)
    >>> out.sum().backward()
    >>> out.tolist(), weights.grad.tolist()
    ([[0.0, 0.0], [6.0, 12.0]], [3.0, 30.0])
    """
    _check(x=x, src_index=src_index, dst_index=dst_index)
    if x.dim() != 2:
        raise ValueError(f"x must have rank 2, not {x.dim()}")
    if weights is not None:
        _check(weights=weights)
        if x.is_floating_point() and not weights.is_complex():  # strew refuses the others.
            weights = weights.to(x.dtype)
    size = x.shape[0] if size is None else as_size(size)
    options = (_as_scalar(fill), bounds, allow_negative, order)
    result: Tensor = operators.propagate(
        x, src_index, dst_index, size, weights, _reduction(reduce), *options
    )
    return result
