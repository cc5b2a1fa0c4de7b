"""The seeded cases of the GPU benchmark, as tensors on the host."""

import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch
from bench.peers import with_torch
from bench.workloads import Work, even, shrunk, shuffled, zipf
from torch import Tensor

import strew
import strew.torch

Call = Callable[[], Any]
Operands = dict[str, Any]


@dataclass
class Case:
    """One call of strew's `function`. `pytorch` takes the operands too, and lists its own ways."""

    function: Callable[..., Any]
    operands: Operands
    options: dict[str, Any]
    pytorch: Callable[..., Iterable[Call]]
    width: int  # This many elements move with each index.
    plan_sizes: dict[str, int] = field(default_factory=dict)  # These operands may be plans.
    in_place: bool = False

    @property
    def may_reorder(self) -> bool:
        return self.options.get("reduce") in ("add", "mean")

    def with_strew(self, operands: Operands, **options: Any) -> Call:
        if self.in_place:
            options["data"] = options["out"] = operands["data"].clone()
        return partial(self.function, **{**operands, **self.options, **options})

    def with_pytorch(self, operands: Operands) -> list[Call]:
        target = {"data": operands["data"].clone()} if self.in_place else {}
        return list(self.pytorch(**{**operands, **target}))


class Numbers:
    """Hands out views of one array for each type, since filling gigabytes would take seconds."""

    PERIOD = 500_009  # It is prime, so rows do not repeat with it.

    def __init__(self) -> None:
        self.cycle = 3 * torch.randn(self.PERIOD, generator=torch.Generator().manual_seed(7))
        self.arrays: dict[torch.dtype, Tensor] = {}

    def __call__(self, *shape: int, dtype: torch.dtype = torch.float32, skip: int = 0) -> Tensor:
        end = skip + math.prod(shape)
        if len(self.arrays.get(dtype, ())) < end:
            self.arrays[dtype] = self.cycle.to(dtype).repeat(end // self.PERIOD + 1)
        return self.arrays[dtype][skip:end].view(shape)


numbers = Numbers()


def indexing(function: str, reduce: str | None, axis: int, **operands: Any) -> Case:
    """A scatter in place, or a gather if `reduce` is None."""
    operands["index"] = torch.as_tensor(operands["index"])
    options: dict[str, Any] = {"axis": axis}
    if reduce:
        # A repeated maximum that included the target would find nothing to change.
        options.update(reduce=reduce, include_self=reduce in ("add", "assign"))

    def pytorch(**tensors: Any) -> Iterable[Call]:
        work = Work(function, **tensors, **options)
        return with_torch(work, work.data, torch.get_num_threads())

    has_rows, shape = function.endswith("_slices"), operands["data"].shape
    width, plan_sizes = (math.prod(shape[1:]), {"index": shape[0]}) if has_rows else (1, {})
    return Case(
        getattr(strew, function), operands, options, pytorch, width, plan_sizes, bool(reduce)
    )


def rows(size: int, index: Any, width: int, reduce: str, dtype: Any = torch.float32) -> Case:
    data, src = numbers(size, width, dtype=dtype, skip=64), numbers(len(index), width, dtype=dtype)
    return indexing("scatter_slices", reduce, 0, data=data, index=index, src=src)


def elements(shape: tuple[int, ...], index: Any, axis: int, reduce: str) -> Case:
    data, src = numbers(*shape, skip=64), numbers(*index.shape)
    return indexing("scatter", reduce, axis, data=data, index=index, src=src)


def read(function: str, shape: tuple[int, ...], index: Any, axis: int) -> Case:
    return indexing(function, None, axis, data=numbers(*shape), index=index)


def maxima_with_positions(size: int, index: Any, width: int) -> Case:
    def in_two_passes(src: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
        full = index[:, None].expand_as(src)
        most = src.new_zeros(size, width).scatter_reduce_(0, full, src, "amax", include_self=False)
        positions = torch.arange(len(src), device=src.device)[:, None]
        hits = torch.where(src == most.index_select(0, index), positions, len(src))
        first = index.new_full((size, width), -1)
        return most, first.scatter_reduce_(0, full, hits, "amin", include_self=False)

    return Case(
        strew.segment_reduce,
        {"src": numbers(len(index), width), "index": torch.from_numpy(index)},
        {"size": size, "reduce": "max", "return_arg": True},
        lambda **operands: [partial(in_two_passes, **operands)],
        width,
        {"index": size},
    )


def unfused(x: Tensor, src_index: Tensor, dst_index: Tensor, weights: Tensor) -> Tensor:
    messages = x.index_select(0, src_index) * weights[..., None]
    return torch.zeros_like(x).index_add_(0, dst_index, messages)


def weighted_graph(nodes: int, destinations: Any, width: int) -> Operands:
    return {
        "x": numbers(nodes, width),
        "src_index": torch.from_numpy(even(nodes, len(destinations))),
        "dst_index": torch.from_numpy(destinations),
        "weights": numbers(len(destinations), skip=64),
    }


def propagation(nodes: int, destinations: Any, width: int) -> Case:
    return Case(
        strew.propagate,
        weighted_graph(nodes, destinations, width),
        {"reduce": "add"},
        lambda **operands: [partial(unfused, **operands)],
        width,
        {"src_index": nodes, "dst_index": nodes},
    )


def layer_step(
    propagate: Callable[..., Tensor], x: Tensor, matrix: Tensor, grad: Tensor, **arguments: Any
) -> tuple[Tensor, Tensor]:
    """Runs a graph convolution forward and backward, and returns what `propagate` computed."""
    x, matrix = x.detach().requires_grad_(), matrix.detach().requires_grad_()
    sums = propagate(x, **arguments)
    x_grad, _ = torch.autograd.grad(sums @ matrix, (x, matrix), grad)
    return sums.detach(), x_grad


def training(nodes: int, destinations: Any, width: int) -> Case:
    # The product of these two is exact in any order, so the gradient of x has the CPU's bits too.
    whole = {"matrix": numbers(width, width).sign(), "grad": numbers(nodes, width, skip=64).sign()}
    return Case(
        partial(layer_step, strew.torch.propagate),
        weighted_graph(nodes, destinations, width) | whole,
        {"reduce": "add"},
        lambda **operands: [partial(layer_step, unfused, **operands)],
        width,
    )


def unfused_dots(x: Tensor, y: Tensor, src_index: Tensor, dst_index: Tensor) -> Tensor:
    return (x.index_select(0, src_index) * y.index_select(0, dst_index)).sum(-1)


def unfused_softmax(src: Tensor, index: Tensor, size: int) -> Tensor:
    zeros, full = src.new_zeros(size, src.shape[1]), index[:, None].expand_as(src)
    most = zeros.scatter_reduce(0, full, src, "amax", include_self=False)
    powers = (src - most.index_select(0, index)).exp()
    return powers / zeros.index_add(0, index, powers).index_select(0, index)


def with_heads(nodes: int, destinations: Any, heads: int, channels: int) -> Operands:
    operands = weighted_graph(nodes, destinations, heads * channels)
    weights = numbers(len(destinations), heads, skip=64)
    return operands | {"x": operands["x"].view(nodes, heads, channels), "weights": weights}


def propagation_by_head(nodes: int, destinations: Any) -> Case:
    case = propagation(nodes, destinations, 128)
    return replace(case, operands=with_heads(nodes, destinations, 4, 32))


def dots(nodes: int, destinations: Any) -> Case:
    operands = with_heads(nodes, destinations, 4, 32)
    del operands["weights"]
    return Case(
        strew.edge_dot,
        operands | {"y": numbers(nodes, 4, 32, skip=64)},
        {},
        lambda **operands: [partial(unfused_dots, **operands)],
        128,
    )


def softmax(nodes: int, index: Any) -> Case:
    return Case(
        strew.segment_softmax,
        {"src": numbers(len(index), 4), "index": torch.from_numpy(index)},
        {"size": nodes},
        lambda **operands: [partial(unfused_softmax, **operands, size=nodes)],
        4,
        {"index": nodes},
    )


def statistic(nodes: int, index: Any, width: int) -> Case:
    def variance(src: Tensor, index: Tensor) -> Tensor:
        zeros = src.new_zeros(nodes, width)
        means = zeros.index_reduce(0, index, src, "mean", include_self=False)
        squares = (src - means.index_select(0, index)).square()
        return zeros.index_reduce(0, index, squares, "mean", include_self=False)

    return Case(
        strew.segment_reduce,
        {"src": numbers(len(index), width), "index": torch.from_numpy(index)},
        {"size": nodes, "reduce": "var"},
        lambda **operands: [partial(variance, **operands)],
        width,
        {"index": nodes},
    )


def attention_step(
    x: Tensor, grad: Tensor, src_index: Tensor, dst_index: Tensor, *, fused: bool, **options: Any
) -> tuple[Tensor, ...]:
    """Returns only the forward pass, since PyTorch's part of the other may fuse a multiply-add."""
    x, ends = x.detach().requires_grad_(), (src_index, dst_index)
    if fused:
        scores = strew.torch.edge_dot(x, x, *ends, **options)
        shares = strew.torch.segment_softmax(scores, dst_index, len(x), **options)
        out = strew.torch.propagate(x, *ends, weights=shares, **options)
    else:
        out = unfused(x, *ends, unfused_softmax(unfused_dots(x, x, *ends), dst_index, len(x)))
    torch.autograd.grad(out, x, grad)
    return (out.detach(),)


def attention(nodes: int, destinations: Any) -> Case:
    operands = with_heads(nodes, destinations, 4, 32)
    del operands["weights"]
    return Case(
        partial(attention_step, fused=True),
        operands | {"grad": numbers(nodes, 4, 32, skip=64)},
        {},
        lambda **operands: [partial(attention_step, **operands, fused=False)],
        128,
    )


def cases(shrink: int = 1) -> dict[str, Callable[[], Case]]:
    """The cases by name. `shrink` divides their sizes, for a rehearsal."""
    n = partial(shrunk, shrink)
    nodes, edges, many, square = n(169_343), n(1_166_243), n(2**24), (n(4096), 4096)
    tokens, words, half = n(8192), n(128_256), torch.bfloat16

    @functools.cache
    def graph() -> Any:
        return zipf(nodes, edges, 0.7)

    def half_on_one_row() -> Any:
        index = even(nodes, n(2_000_000))
        return index * (index % 2)

    def permutations() -> Any:
        """PyTorch's result is defined only if no index repeats within a row."""
        return (shuffled(4096) + even(4096, (square[0], 1))) % 4096

    return {
        "graph_add_512": lambda: rows(nodes, graph(), 512, "add"),
        **{
            f"graph_{reduce}_{width}": lambda r=reduce, w=width: rows(nodes, graph(), w, r)
            for width in (128, 8)
            for reduce in ("add", "mean", "max")
        },
        "even_add_128": lambda: rows(nodes, even(nodes, edges), 128, "add"),
        "pool_add_128": lambda: rows(256, torch.arange(edges) * 256 // edges, 128, "add"),
        "hot_row_add_128": lambda: rows(nodes, half_on_one_row(), 128, "add"),
        "hot_row_max_128": lambda: rows(nodes, half_on_one_row(), 128, "max"),
        "experts_bf16": lambda: rows(tokens, shuffled(8 * tokens) // 8, 4096, "add", half),
        "embedding_bf16": lambda: rows(words, zipf(words, 4 * tokens, 1), 1024, "add", half),
        "small_graph_add_64": lambda: rows(2708, even(2708, n(10_556)), 64, "add"),
        "fifty_updates": lambda: elements((20,), even(20, 50), 0, "add"),
        "bins_1k": lambda: elements((1024,), even(1024, many), 0, "add"),
        "bins_32m": lambda: elements((2 * many,), even(2 * many, many), 0, "add"),
        "last_axis_assign": lambda: elements(square, permutations(), 1, "assign"),
        "last_axis_add": lambda: elements(square, even(square[1], square), 1, "add"),
        "first_axis_add": lambda: elements(square, even(square[0], square), 0, "add"),
        "gather_rows_128": lambda: read("gather_slices", (nodes, 128), even(nodes, edges), 0),
        "gather_last_axis": lambda: read("gather", square, even(square[1], square), 1),
        "segment_argmax_128": lambda: maxima_with_positions(nodes, graph(), 128),
        "propagate_128": lambda: propagation(nodes, graph(), 128),
        "propagate_heads_128": lambda: propagation_by_head(nodes, graph()),
        "edge_dot_128": lambda: dots(nodes, graph()),
        "softmax_4": lambda: softmax(nodes, graph()),
        "segment_var_128": lambda: statistic(nodes, graph(), 128),
        "attention_step_128": lambda: attention(nodes, graph()),
        "training_step_128": lambda: training(nodes, graph(), 128),
    }
