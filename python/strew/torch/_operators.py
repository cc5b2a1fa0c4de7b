"""The custom operators behind the differentiable functions. torch.compile keeps them whole."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import strew
from strew import Plan, _core
from strew.torch._runtime import run_into_new

Index = Tensor | Plan

_RULE = "Scalar fill, str bounds, bool allow_negative"
_OPTIONS = f"{_RULE}, str order"
_SEGMENTS = f"Tensor src, Tensor index, SymInt? size, int axis, str reduce, {_OPTIONS}"
_EDGES = "Tensor src_index, Tensor dst_index"
_MESSAGES = f"Tensor x, {_EDGES}, SymInt size, Tensor? weights, str reduce, {_OPTIONS}"
_SCHEMAS = {
    "segment_reduce": f"({_SEGMENTS}) -> Tensor",
    "segment_reduce_arg": f"({_SEGMENTS}) -> (Tensor, Tensor)",
    "segment_softmax": f"(Tensor src, Tensor index, SymInt? size, int axis, bool log, {_RULE})"
    " -> Tensor",
    "gather_slices": f"(Tensor data, Tensor index, int axis, {_OPTIONS}) -> Tensor",
    "propagate": f"({_MESSAGES}) -> Tensor",
    "propagate_arg": f"({_MESSAGES}) -> (Tensor, Tensor)",
    "edge_dot": f"(Tensor x, Tensor y, {_EDGES}, {_RULE}) -> Tensor",
    "resolve": "(Tensor index, SymInt size, str bounds, bool allow_negative) -> Tensor",
    "gather_keys": "(Tensor data, Tensor keys) -> Tensor",
    "add_at_keys": "(Tensor src, Tensor keys, SymInt size) -> Tensor",
}


def _resolved(argument: Any) -> Any:
    return argument.resolve_conj().resolve_neg() if isinstance(argument, Tensor) else argument


class Operator:
    """A custom operator cannot be given a Plan, so such a call takes an autograd.Function."""

    def __init__(self, name: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> None:
        self.name, self.kernel = name, kernel
        self.custom = torch.library.custom_op(
            f"strew::{name}", kernel, mutates_args=(), schema=_SCHEMAS[name]
        )
        self.custom.register_fake(fake)
        self.with_plans: Callable[..., Any] = kernel

    def differentiate(self, save: Callable[..., None], backward: Callable[..., Any]) -> None:
        def forward(ctx: Any, *inputs: Any) -> Any:
            output = self.kernel(*map(_resolved, inputs))
            save(ctx, inputs, output)
            return output

        self.custom.register_autograd(backward, setup_context=save)
        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        function: Any = type(self.name, (torch.autograd.Function,), methods)
        self.with_plans = function.apply

    def __call__(self, *arguments: Any) -> Any:
        if any(isinstance(argument, Plan) for argument in arguments):
            return _outside_graph(self.with_plans, arguments)
        return self.custom(*arguments)


def _outside_graph(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    if torch.compiler.is_dynamo_compiling():
        function = torch.compiler.disable(function)
    return function(*arguments)


def _run(function: Any, arguments: tuple[Any, ...], options: tuple[Any, ...], **more: Any) -> Any:
    keywords = dict(zip(("fill", "bounds", "allow_negative", "order"), options, strict=False))
    return run_into_new(function, *arguments, **keywords, **more)


def _segment_reduce(
    src: Tensor, index: Index, size: int | None, axis: int, reduce: str, *options: Any, **more: Any
) -> Any:
    return _run(strew.segment_reduce, (src, index, size, reduce, axis), options, **more)


def _segment_softmax(
    src: Tensor, index: Index, size: int | None, axis: int, log: bool, *options: Any
) -> Any:
    return _run(strew.segment_softmax, (src, index, size, axis), options, log=log)


def _gather_slices(data: Tensor, index: Index, axis: int, *options: Any) -> Any:
    return _run(strew.gather_slices, (data, index, axis), options[:3])


def _propagate(*arguments: Any, **more: Any) -> Any:
    return _run(strew.propagate, arguments[:6], arguments[6:], **more)


def _edge_dot(*arguments: Any) -> Any:
    return _run(strew.edge_dot, arguments[:4], arguments[4:])


def _locating(kernel: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: kernel(*arguments, return_arg=True)


def _resolve(index: Tensor, size: int, bounds: str, allow_negative: bool) -> Any:
    """Each index as a position in [0, size), or as -1 if it is dropped."""
    if index.is_cpu:
        return run_into_new(
            _core._resolve, index, size, bounds=bounds, allow_negative=allow_negative
        )
    # The core resolves only on the CPU, and reading from a list of all positions needs no transfer.
    positions = torch.arange(size, device=index.device)
    return _gather_slices(positions, index, 0, -1, bounds, allow_negative)


def _gather_keys(data: Tensor, keys: Tensor) -> Any:
    """Takes one element for each key, along the first axis. A key of -1 gives 0."""
    return run_into_new(strew.gather, data, keys, bounds="drop", allow_negative=False)


def _add_at_keys(src: Tensor, keys: Tensor, size: int) -> Any:
    """The transpose of that."""
    zeros = src.new_zeros(()).expand(size, *src.shape[1:])
    return run_into_new(
        strew.scatter, zeros, keys, src, 0, "add", bounds="drop", allow_negative=False
    )


def _shape(data: Tensor, axis: int, length: int) -> list[int]:
    """Tracing cannot ask the core for a result's shape, because its lengths may be symbolic."""
    return [*data.shape[:axis], length, *data.shape[axis + 1 :]]


def _fake_segments(src: Tensor, _index: Tensor, size: int | None, axis: int, *_: Any) -> Tensor:
    length: Any = torch.library.get_ctx().new_dynamic_size() if size is None else size
    return src.new_empty(_shape(src, axis, length))


def _fake_rows(x: Tensor, _src: Tensor, _dst: Tensor, size: int, *_: Any) -> Tensor:
    return x.new_empty(_shape(x, 0, size))


def _with_positions(fake: Callable[..., Tensor]) -> Callable[..., tuple[Tensor, Tensor]]:
    def both(*arguments: Any) -> tuple[Tensor, Tensor]:
        values = fake(*arguments)
        return values, torch.empty_like(values, dtype=torch.int64)

    return both


segment_reduce = Operator("segment_reduce", _segment_reduce, _fake_segments)
segment_reduce_arg = Operator(
    "segment_reduce_arg", _locating(_segment_reduce), _with_positions(_fake_segments)
)
segment_softmax = Operator(
    "segment_softmax", _segment_softmax, lambda src, *_: src.new_empty(src.shape)
)
gather_slices = Operator(
    "gather_slices",
    _gather_slices,
    lambda data, index, axis, *_: data.new_empty(_shape(data, axis, index.shape[0])),
)
propagate = Operator("propagate", _propagate, _fake_rows)
propagate_arg = Operator("propagate_arg", _locating(_propagate), _with_positions(_fake_rows))
edge_dot = Operator(
    "edge_dot", _edge_dot, lambda x, _y, src, *_: x.new_empty(src.shape[0], *x.shape[1:-1])
)
resolve = Operator(
    "resolve", _resolve, lambda index, *_: index.new_empty(index.shape, dtype=torch.int64)
)
gather_keys = Operator("gather_keys", _gather_keys, lambda data, keys: data.new_empty(keys.shape))
add_at_keys = Operator(
    "add_at_keys", _add_at_keys, lambda src, _keys, size: src.new_empty(_shape(src, 0, size))
)
