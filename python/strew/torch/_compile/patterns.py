"""Recognises gathers, scatters and the chains between them. Nothing here changes the graph.

Each match lists its `chain`: the nodes whose work it takes over.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.fx import Node

from strew.torch._compile.nodes import (
    EXPANSIONS,
    arguments,
    is_plain,
    is_tensor,
    is_whole,
    made_same,
    name_of,
    operands,
    reshaped,
    same,
    shape_of,
    subscript_of,
    value_of,
)
from strew.torch._compile.tidy import constant_of

SCATTERS = {"scatter_add", "scatter_reduce", "index_add", "index_reduce"}
_REDUCTIONS = {"sum": "add", "mean": "mean", "amax": "max", "amin": "min"}
_NUMBERS = int | float | torch.SymInt | torch.SymFloat
_IDENTITIES = {"max": -torch.inf, "min": torch.inf}


class MismatchError(Exception):
    """Its message tells the user why something was left as it is."""


def _is_index(node: Any) -> bool:
    return is_tensor(node) and value_of(node).dtype in (torch.int32, torch.int64)


def _is_exact(node: Any) -> bool:
    return _is_index(node) or (is_tensor(node) and value_of(node).dtype == torch.bool)


def _line_of(index: Node, axis: int, chain: list[Node]) -> Node | None:
    """The tensor with one value for each place along the axis, which the index only expands."""
    axis -= len(shape_of(index))
    length = shape_of(index)[axis]
    while name_of(index) in EXPANSIONS or (name_of(index) == "repeat" and is_tensor(index.args[0])):
        chain.append(index)
        index = index.args[0]  # type: ignore[assignment]
    shape = shape_of(index)
    if (
        len(shape) < -axis
        or not same(shape[axis], length)
        or not same(value_of(index).numel(), length)
    ):
        return None
    while (source := reshaped(index)) is not None:
        chain.append(index)
        index = source
    return index


def identity_of(index: Any) -> Hashable:
    """It is equal for two nodes that take the same row of the same tensor."""
    is_row = name_of(index) in ("getitem", "select") and not index.kwargs
    if is_row and all(type(argument) is int for argument in index.args[1:]):
        return (name_of(index), identity_of(index.args[0]), *index.args[1:])
    key: Hashable = index
    return key


@dataclass
class Gather:
    data: Node
    index: Node
    axis: int
    allows_negative: bool
    shape: tuple[Any, ...]  # The result may have been reshaped, but keeps its length on the axis.
    chain: list[Node]


def match_gather(node: Any) -> Gather | None:
    name, allows_negative, chain = name_of(node), False, [node]
    if name in ("index_select", "gather") and (given := arguments(node, "input", "dim", "index")):
        data, axis, index = given
    elif name == "getitem" and (parts := subscript_of(node)) and all(map(is_whole, parts[1:])):
        data, axis, index, allows_negative = node.args[0], 0, parts[0], True
    else:
        return None
    if (
        not is_plain(data)
        or not _is_index(index)
        or not isinstance(axis, int)
        or not shape_of(data)
    ):
        return None
    shape, axis = shape_of(data), axis % len(shape_of(data))
    if name == "gather":
        rest = [
            shape_of(node)[:axis] + shape_of(node)[axis + 1 :],
            shape[:axis] + shape[axis + 1 :],
        ]
        index = _line_of(index, axis, chain) if made_same(*rest) else None
    elif len(shape_of(index)) != 1:
        return None
    if index is None or value_of(index).device != value_of(data).device:
        return None
    return Gather(data, index, axis, allows_negative, shape_of(node), chain)


def _strip_reshapes(node: Any) -> tuple[Any, list[Node]]:
    """Goes back through the reshapes that keep the first axis."""
    passed = []
    while (source := reshaped(node)) is not None and same(shape_of(source)[:1], shape_of(node)[:1]):
        passed.append(node)
        node = source
    return node, passed


def _match_rows(node: Any, rank: int) -> Gather | None:
    source, passed = _strip_reshapes(node)
    gather = match_gather(source)
    if gather is None or gather.axis != 0 or len(shape_of(node)) != rank:
        return None
    return replace(gather, shape=shape_of(node), chain=[*gather.chain, *passed])


@dataclass
class Scatter:
    base: Node
    index: Node
    src: Node
    axis: int
    reduce: str
    fill: Any  # It is None if the base holds data of its own, which only a sum takes.
    chain: list[Node]


def is_scatter(node: Any) -> bool:
    return name_of(node).removesuffix("_") in SCATTERS


def match_scatter(node: Any) -> Scatter:
    name, common = name_of(node).removesuffix("_"), ("input", "dim", "index")
    source = "source" if name.startswith("index") else "src"
    if name.endswith("reduce"):
        given = arguments(node, *common, source, "reduce", include_self=True)
    else:
        given = arguments(node, *common, source, alpha=1)
        given = [*given[:4], "sum", True] if given and given[4] == 1 else None
    if given is None or not isinstance(given[1], int):
        raise MismatchError("it has an argument that strew does not take")
    base, axis, index, src, reduce, include_self = given
    if not is_plain(base) or not is_plain(src) or not _is_index(index) or not shape_of(src):
        raise MismatchError("its operands are not ordinary tensors of real floats")
    axis %= len(shape_of(src))
    rest = [shape[:axis] + shape[axis + 1 :] for shape in (shape_of(base), shape_of(src))]
    if len({value_of(each).dtype for each in (base, src, node)}) > 1:
        raise MismatchError("autocast changes the type of its operands")
    chain = [node]
    if name.startswith("scatter"):
        index = _line_of(index, axis, chain) if same(shape_of(index), shape_of(src)) else None
    if index is None or not made_same(*rest) or value_of(index).device != value_of(src).device:
        raise MismatchError("its index does not move whole slices")
    if reduce not in _REDUCTIONS:
        raise MismatchError(f"{reduce!r} is not among the reductions that are fused")
    reduce = _REDUCTIONS[reduce]
    fill = constant_of(base) if list(base.users) == [node] else None
    if include_self and fill != _IDENTITIES.get(reduce, 0 if reduce == "add" else None):
        fill = None
    if fill is None and not (reduce == "add" and include_self):
        raise MismatchError("the values that its target starts with are part of the result")
    return Scatter(base, index, src, axis, reduce, fill, chain if fill is None else [*chain, base])


@dataclass
class Messages:
    """Gathered rows, times factors that broadcast to `shape`."""

    rows: Gather
    factors: list[Any]
    shape: tuple[Any, ...]
    chain: list[Node]


def _match_product(node: Any, rank: int) -> Messages | None:
    if rows := _match_rows(node, rank):
        return Messages(rows, [], shape_of(node), rows.chain)
    sides = operands(node, "mul")
    if not sides or len(shape_of(node)) != rank:
        return None
    found = []
    for inner, factor in (sides, sides[::-1]):
        messages = _match_product(inner, rank)
        is_real = is_plain(node) and (
            is_plain(factor) or _is_exact(factor) or isinstance(value_of(factor), _NUMBERS)
        )
        if messages and is_real and same(shape_of(inner)[0], shape_of(node)[0]):
            chain = [*messages.chain, node]
            found.append(
                Messages(messages.rows, [*messages.factors, factor], shape_of(node), chain)
            )
    # The widest rows save the most.
    return max(found, key=lambda each: same(each.rows.shape, each.shape), default=None)


def match_messages(scatter: Scatter) -> Messages:
    if scatter.axis != 0:
        raise MismatchError("its edges do not run along the first axis")
    source, passed = _strip_reshapes(scatter.src)
    messages = _match_product(source, len(shape_of(source)))
    if messages is None:
        raise MismatchError(f"its messages come from {source.name}, not from scaled, gathered rows")
    return replace(messages, chain=[*messages.chain, *passed])


@dataclass
class Dot:
    x: Gather
    y: Gather
    chain: list[Node]


def match_dot(node: Node) -> Dot | None:
    given = arguments(node, "input", "dim", keepdim=False) if name_of(node) == "sum" else None
    if not given or not is_plain(node):
        return None
    product, axis, _ = given
    rank, sides = len(shape_of(product)), operands(product, "mul")
    if not sides or rank < 2 or axis not in (-1, rank - 1, (-1,), (rank - 1,), [-1], [rank - 1]):
        return None
    x, y = (_match_rows(side, rank) for side in sides)
    if not x or not y or not same(x.shape, y.shape):
        return None
    return Dot(x, y, [*x.chain, *y.chain, product, node])


@dataclass
class Softmax:
    src: Node
    total: Scatter
    chain: list[Node]


def _skip_detach(node: Any, chain: list[Node]) -> Any:
    while name_of(node) == "detach":
        chain.append(node)
        node = node.args[0]
    return node


def _skip_epsilon(node: Any, chain: list[Node], epsilons: list[float]) -> Any:
    limits = arguments(node, "input", "min") if name_of(node) in ("clamp", "clamp_min") else None
    if limits and isinstance(limits[1], int | float) and limits[1] < 1:
        chain.append(node)
        return limits[0]
    sides = operands(node, "add") or ()
    for term, other in zip(sides, reversed(sides), strict=True):
        if isinstance(other, int | float):
            chain.append(node)
            epsilons.append(abs(other))
            return term
    return node


def match_softmax(node: Node) -> Softmax | None:
    """exp(x - max[i]) / (sum[i] + epsilon), where the epsilon may be added before the gather."""
    sides = operands(node, "div")
    if not sides or name_of(sides[0]) != "exp" or not is_plain(node):
        return None
    chain, epsilons = [node, sides[0]], list[float]()
    sums = match_gather(_skip_epsilon(sides[1], chain, epsilons))
    total_node = _skip_epsilon(sums.data, chain, epsilons) if sums else None
    if not sums or not is_scatter(total_node):
        return None
    total = match_scatter(total_node)
    if total.src is not sides[0] or total.reduce != "add" or total.fill != 0:
        return None
    difference: Any = sides[0].args[0]
    src, centre = operands(difference, "sub") or (None, None)
    maxima = match_gather(_skip_detach(centre, chain))
    largest_node = _skip_detach(maxima.data, chain) if maxima else None
    if not maxima or not is_scatter(largest_node):
        raise MismatchError("it does not subtract each group's maximum")
    largest = match_scatter(largest_node)
    if largest.reduce != "max" or _skip_detach(largest.src, chain) is not src:
        raise MismatchError("it does not subtract each group's maximum")
    parts: list[Gather | Scatter] = [sums, total, maxima, largest]
    groupings = {(identity_of(part.index), part.axis) for part in parts}
    if len(groupings) > 1 or not same(shape_of(total.base), shape_of(largest.base)):
        raise MismatchError("its maxima and sums are not over the same groups")
    if value_of(src).dtype != value_of(node).dtype:
        raise MismatchError("its type changes on the way")
    # The sum holds exp(0), so it is at least 1.
    if sum(epsilons) > torch.finfo(value_of(node).dtype).eps / 2:
        raise MismatchError(f"its epsilon, {sum(epsilons)}, is large enough to matter")
    return Softmax(src, total, [*chain, difference, *(n for part in parts for n in part.chain)])
