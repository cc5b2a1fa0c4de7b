"""What the nodes of a graph do besides giving a value, which decides whether a read can move."""

import inspect
from collections.abc import Hashable, Iterable
from typing import Any

import torch
from torch.fx import Graph, Node

from strew.torch._compile.nodes import is_tensor, name_of, value_of

_ASSIGNMENTS = {"setitem", "iadd", "isub", "imul", "itruediv", "ifloordiv", "imod", "ipow"}
_ASSIGNMENTS |= {"iand", "ior", "ixor", "ilshift", "irshift", "imatmul"}
# Dynamo's fake tensors show only their last shapes, so these would mislead every rewrite.
_RESHAPES_IN_PLACE = {"squeeze_", "unsqueeze_", "t_", "transpose_", "swapaxes_", "swapdims_"}
_RESHAPES_IN_PLACE |= {"resize_", "resize_as_", "as_strided_", "set_"}
_MODE_WORDS = ("grad_enabled", "autocast", "inference_mode", "stream", "nesting", "dual_level")
# The inputs may be views of each other, and no guard would notice.
_OUTSIDE = "outside"


def _tensors(arguments: Any) -> list[Node]:
    found: list[Node] = []
    torch.fx.map_arg(arguments, found.append)
    return [node for node in found if is_tensor(node)]


def _is_in_place(node: Node) -> bool:
    name = str(getattr(node.target, "__name__", node.target))
    if name in _ASSIGNMENTS or name.startswith("__i") or name == "__setitem__":
        return True
    if name.endswith("_") and not name.endswith("__") and name not in ("and_", "or_"):
        return True
    if not inspect.isfunction(node.target):
        return False
    given = dict(zip(inspect.signature(node.target).parameters, node.args, strict=False))
    return bool((given | dict(node.kwargs)).get("inplace"))


def _written_by(node: Node) -> list[Node]:
    if not node.op.startswith("call"):
        return []
    module = getattr(node.target, "__module__", None) or ""
    if isinstance(node.target, torch._ops.OpOverload):
        is_opaque = node.target._schema.is_mutable
    else:
        is_known = module.partition(".")[0] in ("torch", "_operator", "strew")
        is_opaque = not (node.op == "call_method" or is_known) or isinstance(
            node.target, torch._ops.OperatorBase | torch._ops.OpOverloadPacket
        )
    if is_opaque:
        return _tensors((node.args, node.kwargs))
    first = [*node.args, *node.kwargs.values()][:1]
    return _tensors((first if _is_in_place(node) else (), node.kwargs.get("out")))


def _storage_of(node: Node) -> Hashable:
    try:
        return int(value_of(node).untyped_storage()._cdata)
    except (RuntimeError, NotImplementedError):  # A sparse or wrapped tensor has none.
        return _OUTSIDE


def reshapes_in_place(graph: Graph) -> bool:
    return any(name_of(node) in _RESHAPES_IN_PLACE for node in graph.nodes)


class Effects:
    """It holds for the graph as it was given, so make a new one after a rewrite."""

    def __init__(self, graph: Graph) -> None:
        self.nodes = list(graph.nodes)
        self.places = {node: place for place, node in enumerate(self.nodes)}
        inputs = [n for n in self.nodes if n.op in ("placeholder", "get_attr") and is_tensor(n)]
        self.outside = set(map(_storage_of, inputs))
        self.returned = {self._memory(node) for node in _tensors(self.nodes[-1].args)}

    def _memory(self, node: Node) -> Hashable:
        storage = _storage_of(node)
        return _OUTSIDE if storage in self.outside else storage

    def writer(self, tensors: Iterable[Node], among: Iterable[Node]) -> Node | None:
        memories = {self._memory(node) for node in tensors if is_tensor(node)}
        return next(
            (node for node in among if memories & set(map(self._memory, _written_by(node)))), None
        )

    def between(self, first: Node, last: Node) -> list[Node]:
        return self.nodes[self.places[first] + 1 : self.places[last]]

    def obstacle(self, chain: list[Node], inputs: list[Node], last: Node) -> str | None:
        """Why `last` cannot take over the chain that leads to it, if there is a reason."""
        members = [node for node in chain if node is not last]
        if any(
            is_tensor(node) and self._is_observed(node)
            for node in members
            if value_of(node).requires_grad
        ):
            return "an intermediate is returned or hooked, so its own gradient may be asked for"
        first = min([last, *chain], key=self.places.__getitem__)
        others = [node for node in self.between(first, last) if node not in chain]
        if any(word in str(node.target) for node in others for word in _MODE_WORDS):
            return "the gradient mode, autocast or the stream changes on the way"
        if writer := self.writer([*members, *inputs], others):
            return f"{writer.name} changes an operand or an intermediate in place"
        return None

    def _is_observed(self, node: Node) -> bool:
        words = ("output", "hook", "retain_grad")
        return any(word in str(user.target) for user in node.users for word in words) or any(
            user.target is torch.autograd.grad for user in node.users
        )

    def may_change_after(self, node: Node, place: Node) -> bool:
        """Whether the tensor could change before a backward pass that has saved it."""
        memory = self._memory(node)
        later = self.nodes[self.places[place] :]
        return memory == _OUTSIDE or memory in self.returned or bool(self.writer([node], later))
