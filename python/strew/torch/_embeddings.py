"""The dense backward passes of Embedding and EmbeddingBag as strew calls, by _jobs.py's rules."""

import torch
from torch import Tensor

import strew
from strew.torch._jobs import FLOATS, INDEX_TYPES, Job
from strew.torch._runtime import run_into_new

_SUM, _MEAN = 0, 1  # These are ATen's numbers for a bag's modes.

# The forward pass has checked every token, so only padding is out of range.
_SKIP_PADDING = {"bounds": "drop", "allow_negative": False}


def _tokens(indices: Tensor, padding_idx: int) -> Tensor:
    line = indices.reshape(-1)
    return line if padding_idx < 0 else torch.where(line == padding_idx, -1, line)


def _is_served(grad: Tensor, indices: Tensor, words: int, scale_grad_by_freq: bool) -> bool:
    is_typed = grad.dtype in FLOATS and indices.dtype in INDEX_TYPES
    return is_typed and words > 0 and not scale_grad_by_freq


def embedding_backward(
    grad: Tensor, indices: Tensor, words: int, padding_idx: int, scale_grad_by_freq: bool
) -> Job | None:
    if not _is_served(grad, indices, words, scale_grad_by_freq):
        return None
    if grad.dim() == 0 or grad.shape[:-1] != indices.shape:
        return None
    width = grad.shape[-1]
    zeros = grad.new_zeros(width).expand(words, width)
    arguments = (_tokens(indices, padding_idx), grad.reshape(indices.numel(), width), 0, "add")
    return Job(strew.scatter_slices, arguments, _SKIP_PADDING, zeros.shape, grad.numel(), zeros)


def embedding_bag_backward(
    grad: Tensor,
    indices: Tensor,
    bags: Tensor,
    bag_sizes: Tensor,
    maximum_indices: Tensor,
    words: int,
    scale_grad_by_freq: bool,
    mode: int,
    weights: Tensor | None,
    padding_idx: int = -1,
) -> Job | None:
    del maximum_indices
    if not _is_served(grad, indices, words, scale_grad_by_freq) or mode not in (_SUM, _MEAN):
        return None
    if grad.dim() != 2 or indices.dim() != 1:
        return None
    if weights is not None and (mode != _SUM or weights.dtype != grad.dtype):
        return None
    if mode == _MEAN:
        if bag_sizes.dim() != 1 or bags.dim() != 1 or bags.dtype not in INDEX_TYPES:
            return None
        shares = bag_sizes.double().reciprocal().to(grad.dtype)
        weights = run_into_new(strew.gather, shares, bags, **_SKIP_PADDING)
    arguments = (bags, _tokens(indices, padding_idx), words, weights)
    shape = (words, grad.shape[1])
    return Job(strew.propagate, arguments, _SKIP_PADDING, shape, len(indices) * shape[1], grad)
