"""Reads the nodes of Dynamo's graph: what each computes, however it was spelled."""

import operator
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import guard_or_false, statically_known_true

_ALIASES = {"truediv": "div", "true_divide": "div", "divide": "div", "multiply": "mul"} | {
    "subtract": "sub"
}
# These keep the elements and their order.
RESHAPES = {"view", "reshape", "unsqueeze", "squeeze", "flatten", "unflatten", "contiguous"}
RESHAPES |= {"view_as", "reshape_as", "to"}
EXPANSIONS = {"expand", "expand_as", "broadcast_to"}


def name_of(node: Any) -> str:
    """The name of a method, or of PyTorch's or Python's operator. Anything else has none."""
    if not isinstance(node, Node):
        return ""
    name = node.target if node.op == "call_method" else getattr(node.target, "__name__", "")
    owners = (torch, operator) if node.op == "call_function" else ()
    if node.op != "call_method" and not any(
        getattr(o, str(name), None) is node.target for o in owners
    ):
        return ""
    return _ALIASES.get(str(name), str(name))


def value_of(node: Any) -> Any:
    """The fake tensor or symbolic number that Dynamo found for a node. A constant is itself."""
    return node.meta.get("example_value") if isinstance(node, Node) else node


def is_tensor(node: Any) -> bool:
    return isinstance(value_of(node), Tensor)


def shape_of(node: Any) -> tuple[Any, ...]:
    return tuple(getattr(value_of(node), "shape", ()))


def same(a: Any, b: Any) -> bool:
    """Whether two lengths or shapes are equal for every input that the graph may be given."""
    if isinstance(a, tuple):
        return len(a) == len(b) and all(map(same, a, b))
    return statically_known_true(a == b)


def made_same(a: tuple[Any, ...], b: tuple[Any, ...]) -> bool:
    """Whether two shapes are equal now. If so, the graph will be given no other inputs."""
    return len(a) == len(b) and all(guard_or_false(m == n) for m, n in zip(a, b, strict=True))


def arguments(node: Node, *names: str, **defaults: Any) -> list[Any] | None:
    """The arguments in this order, or None if one is missing or another is given."""
    order = [*names, *defaults]
    given = defaults | dict(zip(order, node.args, strict=False)) | dict(node.kwargs)
    if len(node.args) > len(order) or given.keys() != set(order):
        return None
    return [given[name] for name in order]


def operands(node: Any, name: str) -> list[Any] | None:
    """Both sides of a plain binary operation of this name."""
    return arguments(node, "input", "other") if name_of(node) == name else None


def subscript_of(node: Node) -> list[Any]:
    return list(node.args[1]) if isinstance(node.args[1], tuple) else [node.args[1]]


def is_whole(part: Any) -> bool:
    return part is Ellipsis or (isinstance(part, slice) and part == slice(None))


def reshaped(node: Any) -> Node | None:
    """The tensor of which this is only another shape."""
    name = name_of(node)
    if not name or not node.args or not is_tensor(node.args[0]) or not is_tensor(node):
        return None
    source: Node = node.args[0]
    adds_axes = name == "getitem" and all(p is None or is_whole(p) for p in subscript_of(node))
    keeps_type = (
        len({(value_of(each).dtype, value_of(each).device) for each in (source, node)}) == 1
    )
    return source if keeps_type and (name in RESHAPES or adds_axes) else None


def is_plain(node: Any) -> bool:
    """Whether it is an ordinary tensor of real floats, on a device that strew serves."""
    value = value_of(node)
    return (
        type(value).__name__ == "FakeTensor"
        and value.layout == torch.strided
        and not value.is_nested
        and value.dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64)
        and value.device.type in ("cpu", "cuda")
    )
