"""segment_reduce and propagate, with derivatives."""

from typing import Literal, overload

import torch
from numpy.exceptions import AxisError
from torch import Tensor

from strew.torch import _derivatives  # noqa: F401  (registers them)
from strew.torch import _operators as operators

# The derivatives know each reduction by one name. strew itself refuses an unknown one.
_ALIASES = {
    "none": "assign",
    "update": "assign",
    "sum": "add",
    "multiply": "mul",
    "prod": "mul",
    "amin": "min",
    "amax": "max",
}


def _reduction(name: str) -> str:
    return _ALIASES.get(name.lower(), name.lower())


def _check(size: int | None, **tensors: object) -> None:
    for name, tensor in tensors.items():
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name} must be a torch.Tensor, not {type(tensor).__name__}")
    if size is not None:
        torch._check_value(size >= 0, lambda: "size must not be negative")


@overload
def segment_reduce(
    src: Tensor,
    index: Tensor,
    size: int | None = ...,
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
    size: int | None = ...,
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
    size: int | None = None,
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
    _check(size, src=src, index=index)
    if not -src.dim() <= axis < src.dim():
        raise AxisError(axis, src.dim())
    reduce = _reduction(reduce)
    options = (fill, bounds, allow_negative and size is not None, order)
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
    size: int | None = None,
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
    _check(size, x=x, src_index=src_index, dst_index=dst_index)
    if x.dim() != 2:
        raise ValueError(f"x must have rank 2, not {x.dim()}")
    if weights is not None:
        _check(None, weights=weights)
        if x.is_floating_point() and not weights.is_complex():  # strew refuses the others
            weights = weights.to(x.dtype)
    size = x.shape[0] if size is None else size
    options = (fill, bounds, allow_negative, order)
    result: Tensor = operators.propagate(
        x, src_index, dst_index, size, weights, _reduction(reduce), *options
    )
    return result
