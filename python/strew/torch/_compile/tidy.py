"""Frees a graph's tensors of the uses that need only their shape or type.

`messages.new_zeros(messages.size())` would otherwise keep the messages alive after their rewrite.
"""

from itertools import takewhile
from typing import Any

import torch
from torch.fx import Graph, Node

from strew.torch._compile.nodes import arguments, is_plain, name_of, shape_of, value_of

_FILLS = {"zeros": 0, "ones": 1}
_BY_EXAMPLE = {"expand_as": "expand", "view_as": "view", "reshape_as": "reshape"}


class Lengths:
    """Gives each symbolic length from the first node that has it."""

    def __init__(self, place: Node) -> None:
        self.graph, self.place = place.graph, place

    def of(self, length: Any) -> Any:
        """Raises a LookupError if no node before the place has the length."""
        if not isinstance(length, torch.SymInt):
            return length
        expression = length.node.expr
        if expression.is_number:
            return int(expression)
        for node in takewhile(lambda node: node is not self.place, self.graph.nodes):
            value = value_of(node)
            if isinstance(value, torch.SymInt) and value.node.expr == expression:
                return node
            for axis, own in enumerate(shape_of(node) if _is_dense(value) else ()):
                if isinstance(own, torch.SymInt) and own.node.expr == expression:
                    with self.graph.inserting_before(self.place):
                        size = self.graph.call_method("size", (node, axis))
                    size.meta["example_value"] = length
                    return size
        raise LookupError(f"no node has the length {length}")

    def shape(self, shape: tuple[Any, ...]) -> list[Any]:
        return [self.of(length) for length in shape]


def _is_dense(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_nested


def constant_of(node: Any) -> Any:
    """The one value that a new tensor is filled with, or None."""
    name = name_of(node).removeprefix("new_").removesuffix("_like")
    if name not in (*_FILLS, "full") or not node.kwargs.keys() <= {
        "dtype",
        "device",
        "size",
        "fill_value",
    }:
        return None
    fill = _FILLS.get(name, node.kwargs.get("fill_value", node.args[-1] if node.args else None))
    return fill if isinstance(fill, int | float) else None


def _replacement(node: Node, lengths: Lengths) -> Any:
    name, value, graph = name_of(node), value_of(node), lengths.graph
    source = node.args[0] if node.args else None
    if name == "size" or (name == "getitem" and name_of(source) == "size"):
        return lengths.of(value) if isinstance(value, int | torch.SymInt) else None
    if name in _BY_EXAMPLE and _is_dense(value) and arguments(node, "input", "other"):
        return graph.call_method(_BY_EXAMPLE[name], (source, lengths.shape(shape_of(node))))
    is_like = name.startswith("new_") or name.endswith("_like")
    if is_like and constant_of(node) is not None and is_plain(source) and value.is_contiguous():
        shape, options = (
            lengths.shape(shape_of(node)),
            {"dtype": value.dtype, "device": value.device},
        )
        return graph.call_function(torch.full, (shape, constant_of(node)), options)
    return None


def _respell(node: Node) -> None:
    """Gives PyTorch's functions their first argument by position, and `axis` as `dim`."""
    keywords = dict(node.kwargs)
    if name_of(node) == "sum" and "axis" in keywords:
        keywords["dim"] = keywords.pop("axis")
    if name_of(node) and not node.args and "input" in keywords:
        node.args = (keywords.pop("input"),)
    node.kwargs = keywords


def _substitute(old: Node, new: Any) -> None:
    """Unlike `replace_all_uses_with`, this takes a constant too."""
    for user in list(old.users):
        user.args, user.kwargs = torch.fx.map_arg(
            (user.args, user.kwargs), lambda argument: new if argument is old else argument
        )


def tidy(graph: Graph) -> None:
    for node in list(graph.nodes):
        _respell(node)
        try:
            with graph.inserting_before(node):
                new = _replacement(node, Lengths(node))
        except LookupError:  # The node is the first to have a length that depends on data.
            continue
        if new is None or new is node:
            continue
        if isinstance(new, Node):
            new.meta = new.meta or dict(node.meta)
        _substitute(node, new)
        graph.erase_node(node)
    for node in reversed(graph.nodes):
        if name_of(node) == "size" and not node.users:
            graph.erase_node(node)
