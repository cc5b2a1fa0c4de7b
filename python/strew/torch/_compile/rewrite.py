"""Replaces the chains that patterns.py recognises by calls to strew."""

import re
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import torch
from torch.fx import Graph, Node

from strew.torch._compile import calls, patterns
from strew.torch._compile.effects import Effects, reshapes_in_place
from strew.torch._compile.nodes import EXPANSIONS, is_tensor, name_of, reshaped, shape_of, value_of
from strew.torch._compile.patterns import Gather, MismatchError, Scatter
from strew.torch._compile.tidy import Lengths, constant_of, tidy

# Autograd restricts what may be done to a view, and the result that is replaced was none.
_RESHAPE = torch.ops.aten._unsafe_view.default


class Fusion(NamedTuple):
    """One indexing step of a compiled graph."""

    operation: str | None
    """The strew function that runs it, or None if PyTorch still does."""
    reason: str | None
    """Why it was not fused with its neighbours, or None if it was."""
    place: str
    """The file and line of its last operator."""


def _place_of(node: Node) -> str:
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    return ":".join(frames[-1]) if frames else node.name


def _follow_new_targets(graph: Graph) -> None:
    """After `out.index_add_(...)`, later nodes may still name `out` for the result."""
    places = {node: place for place, node in enumerate(graph.nodes)}
    for node in filter(patterns.is_scatter, graph.nodes):
        base = node.args[0] if node.args else None
        if isinstance(base, Node) and name_of(node).endswith("_"):
            base.replace_all_uses_with(node, lambda user, own=node: places[user] > places[own])  # type: ignore[misc]


class Rewriter:
    effects: Effects  # It is rebuilt whenever the graph changes.

    def __init__(self, graph: Graph, uses_plans: bool) -> None:
        self.graph, self.uses_plans = graph, uses_plans
        self.fusions: list[Fusion] = []
        self.groupings: dict[Hashable, Node] = {}

    def run(self) -> list[Fusion]:
        scatters = list(filter(patterns.is_scatter, self.graph.nodes))
        if not scatters and not any(map(patterns.match_gather, self.graph.nodes)):
            return []
        if reshapes_in_place(self.graph):
            return [
                Fusion(None, "the graph reshapes a tensor in place", _place_of(n)) for n in scatters
            ]
        tidy(self.graph)
        _follow_new_targets(self.graph)
        self.effects = Effects(self.graph)
        for step in (self.fuse_softmax, self.fuse_dot, self.fuse_scatter, self.take_gather):
            for node in list(self.graph.nodes):
                try:
                    with self.graph.inserting_before(node):
                        if not node._erased:
                            step(node)
                except MismatchError as mismatch:
                    what = "a softmax: " if step == self.fuse_softmax else ""
                    self.fusions.append(Fusion(None, f"{what}{mismatch}", _place_of(node)))
        self.graph.lint()
        return self.fusions

    def require_free_way(self, node: Node, chain: list[Node], *inputs: Any) -> None:
        if not value_of(node).is_contiguous() and constant_of(node.args[0]) is not None:
            raise MismatchError("its result is not contiguous")
        if reason := self.effects.obstacle(chain, [n for n in inputs if isinstance(n, Node)], node):
            raise MismatchError(reason)

    def grouping(self, node: Node, index: Node, size: Any, allows_negative: bool = False) -> Node:
        """Shares one `group` among the uses of an index, for as long as nothing writes to it."""
        key = (patterns.identity_of(index), str(size), allows_negative)
        places, known = self.effects.places, self.groupings.get(key)
        if known is not None and known in places:
            first, last = sorted((known, node), key=places.__getitem__)
            if self.effects.writer([index], self.effects.between(first, last)):
                known = None
            elif last is known:
                node.prepend(known)
                known.args = (index, Lengths(known).of(size), *known.args[2:])
        if known is None:
            given = (index, Lengths(node).of(size), allows_negative, self.uses_plans)
            known = self.groupings[key] = self.graph.call_function(calls.group, given)
        return known

    def sources(self, node: Node, gather: Gather) -> Node:
        size = shape_of(gather.data)[gather.axis]
        return self.grouping(node, gather.index, size, gather.allows_negative)

    def groups(self, node: Node, scatter: Scatter) -> tuple[Node, Any]:
        size = shape_of(scatter.base)[scatter.axis]
        return self.grouping(node, scatter.index, size), Lengths(node).of(size)

    def replace(
        self,
        node: Node,
        chain: list[Node],
        function: Callable[..., Any],
        *arguments: Any,
        base: Node | None = None,
        reason: str | None = None,
    ) -> None:
        """With a `base`, the node added the function's result to that."""
        new = self.graph.call_function(function, arguments)
        if function in (calls.propagate, calls.edge_dot):
            new = self.graph.call_function(_RESHAPE, (new, Lengths(node).shape(shape_of(node))))
        if base is not None:
            new = self.graph.call_method(
                "add_" if name_of(node).endswith("_") else "add", (base, new)
            )
            if value_of(node).is_contiguous():
                new = self.graph.call_method("contiguous", (new,))
        new.meta = dict(node.meta)
        self.fusions.append(Fusion(function.__name__, reason, _place_of(node)))
        node.replace_all_uses_with(new)
        self.erase_unused(node, set(chain))
        self.effects = Effects(self.graph)

    def erase_unused(self, node: Node, chain: set[Node]) -> None:
        is_view = reshaped(node) is not None or name_of(node) in (*EXPANSIONS, "repeat")
        if node.users or node._erased or not (node in chain or (is_view and is_tensor(node))):
            return
        inputs = node.all_input_nodes
        self.graph.erase_node(node)
        for each in inputs:
            self.erase_unused(each, chain)

    def must_copy(self, node: Node, saved: Node, others: list[Any]) -> bool:
        """The gradient of each of the others needs the saved tensor."""
        is_saved = any(is_tensor(other) and value_of(other).requires_grad for other in others)
        return is_saved and self.effects.may_change_after(saved, node)

    def fuse_softmax(self, node: Node) -> None:
        if softmax := patterns.match_softmax(node):
            total = softmax.total
            if not value_of(node).is_contiguous():  # Dropout's numbers follow the layout.
                raise MismatchError("its result is not contiguous")
            self.require_free_way(node, softmax.chain, softmax.src, total.index)
            copies = self.effects.may_change_after(node, node)
            given = (softmax.src, *self.groups(node, total), total.axis, copies)
            self.replace(node, softmax.chain, calls.segment_softmax, *given)

    def fuse_dot(self, node: Node) -> None:
        if dot := patterns.match_dot(node):
            x, y = dot.x, dot.y
            self.require_free_way(node, dot.chain, x.data, x.index, y.data, y.index)
            copies = self.must_copy(node, x.data, [y.data]), self.must_copy(node, y.data, [x.data])
            ends = self.sources(node, x), self.sources(node, y)
            given = (ends, Lengths(node).shape(x.shape[1:]), value_of(node).dtype, copies)
            self.replace(node, dot.chain, calls.edge_dot, x.data, y.data, *given)

    def fuse_scatter(self, node: Node) -> None:
        if not patterns.is_scatter(node):
            return
        scatter = patterns.match_scatter(node)
        self.require_free_way(node, scatter.chain, scatter.index)
        base, fill = (scatter.base, 0) if scatter.fill is None else (None, scatter.fill)
        try:
            messages = patterns.match_messages(scatter)
            rows, chain = messages.rows, [*scatter.chain, *messages.chain]
            self.require_free_way(node, chain, rows.data, rows.index, *messages.factors)
        except MismatchError as mismatch:
            given = (scatter.src, *self.groups(node, scatter), scatter.axis, scatter.reduce, fill)
            self.replace(
                node, scatter.chain, calls.segment_reduce, *given, base=base, reason=str(mismatch)
            )
            return
        destinations, size = self.groups(node, scatter)
        self.replace(
            node,
            chain,
            calls.propagate,
            rows.data,
            (self.sources(node, rows), destinations),
            size,
            (Lengths(node).shape(rows.shape[1:]), Lengths(node).shape(messages.shape[1:])),
            messages.factors,
            value_of(node).dtype,
            scatter.reduce,
            fill,
            self.must_copy(node, rows.data, messages.factors),
            base=base,
        )

    def take_gather(self, node: Node) -> None:
        gather = patterns.match_gather(node)
        if gather and value_of(node).is_contiguous():
            self.require_free_way(node, gather.chain, gather.index)
            users = ", ".join(user.name for user in node.users) or "nothing"
            given = (gather.data, self.sources(node, gather), gather.axis)
            reason = f"its rows are needed by {users}"
            self.replace(node, gather.chain, calls.gather_slices, *given, reason=reason)
