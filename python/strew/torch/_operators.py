"""The custom operators behind the differentiable functions. torch.compile keeps them whole."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.utils._python_dispatch import _disable_current_modes

import strew
from strew import Plan, _core
from strew.torch import _aten, _modes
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
    "reduce_elements": f"({_SEGMENTS}) -> Tensor",
    "reduce_elements_arg": f"({_SEGMENTS}) -> (Tensor, Tensor)",
    "gather_elements": f"(Tensor data, Tensor index, int axis, {_OPTIONS}) -> Tensor",
}


def _resolved(argument: Any) -> Any:
    return argument.resolve_conj().resolve_neg() if isinstance(argument, Tensor) else argument


class Operator:
    """One kernel, and the ways to reach it.

    The dispatcher costs as much as a call on thousands of rows, and cannot carry a Plan, so it
    serves only the calls that something is watching.
    """

    plain: Callable[..., Any]  # This is the same function in PyTorch's own operators.

    def __init__(self, name: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> None:
        self.name, self.kernel = name, kernel
        self.custom = torch.library.custom_op(
            f"strew::{name}", kernel, mutates_args=(), schema=_SCHEMAS[name]
        )
        self.custom.register_fake(fake)
        self.recorded: Callable[..., Any] = kernel
        parameters = _SCHEMAS[name].partition(")")[0].split(",")
        self.last_tensor = max(at for at, text in enumerate(parameters) if "Tensor" in text)

    def differentiate(self, save: Callable[..., None], backward: Callable[..., Any]) -> None:
        def forward(ctx: Any, *inputs: Any) -> Any:
            output = self.kernel(*inputs)
            save(ctx, inputs, output)
            return output

        self.custom.register_autograd(backward, setup_context=save)
        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        function: Any = type(self.name, (torch.autograd.Function,), methods)
        self.recorded = function.apply

    def __call__(self, *arguments: Any) -> Any:
        if _modes.needs_plain():
            return self.plain(*arguments)
        tensors = arguments[: self.last_tensor + 1]
        if not _modes.is_unobserved(tensors):
            if not any(isinstance(argument, Plan) for argument in tensors):
                return self.custom(*arguments)
            if torch.compiler.is_dynamo_compiling():
                return torch.compiler.disable(self.__call__)(*arguments)
            arguments = tuple(map(_resolved, arguments))
            if get_proxy_mode() is not None or not _modes.are_ordinary(arguments):
                return self.plain(*arguments)
        return (self.recorded if _modes.needs_gradient(*tensors) else self.kernel)(*arguments)


def as_length(number: Tensor) -> Any:
    """In a trace, a length follows the input only while it stays a tensor."""
    return number if torch.jit.is_tracing() else number.item()


def keys_of_plan(plan: Plan, device: torch.device) -> Tensor:
    """They are a constant, and a transform or a tracer would hide the tensors that strew needs."""
    if torch.compiler.is_dynamo_compiling():
        return torch.compiler.disable(keys_of_plan)(plan, device)  # type: ignore[no-any-return]
    trace = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)  # type: ignore[attr-defined]
    try:
        with (
            torch._C._DisableFuncTorch(),
            torch._C.DisableTorchFunction(),
            _disable_current_modes(),
        ):
            keys: Tensor = _gather_slices(torch.arange(plan.size, device=device), plan, 0, -1)
    finally:
        torch._C._set_tracing_state(trace)  # type: ignore[attr-defined]
    return keys


def _run(function: Any, arguments: tuple[Any, ...], options: tuple[Any, ...], **more: Any) -> Any:
    keywords = dict(zip(("fill", "bounds", "allow_negative", "order"), options, strict=False))
    return run_into_new(function, *arguments, **keywords, **more)


def _segment_reduce(
    src: Tensor,
    index: Index,
    size: int | None,
    axis: int,
    reduce: str,
    fill: complex,
    bounds: str,
    allow_negative: bool,
    order: str,
    return_arg: bool = False,
) -> Any:
    arguments = (strew.segment_reduce, src, index, size, reduce, axis, fill, return_arg)
    return run_into_new(*arguments, bounds=bounds, allow_negative=allow_negative, order=order)


def _segment_softmax(
    src: Tensor, index: Index, size: int | None, axis: int, log: bool, *options: Any
) -> Any:
    return _run(strew.segment_softmax, (src, index, size, axis), options, log=log)


def _gather_slices(
    data: Tensor,
    index: Index,
    axis: int,
    fill: complex,
    bounds: str = "raise",
    allow_negative: bool = True,
    _order: str = "exact",
) -> Any:
    arguments = (strew.gather_slices, data, index, axis)
    return run_into_new(*arguments, fill=fill, bounds=bounds, allow_negative=allow_negative)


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


def _gather_elements(data: Tensor, index: Tensor, axis: int, *options: Any) -> Any:
    """Here and below, the index has the data's rank, and broadcasts off the axis."""
    every = index.expand(_aten.resized(data, axis, index.shape[axis]))
    return _run(strew.gather, (data, every, axis), options[:3])


def _reduce_elements(
    src: Tensor, index: Tensor, size: int, axis: int, reduce: str, fill: complex, *options: Any
) -> Any:
    start = src.new_full((), fill).expand(_aten.resized(src, axis, size))
    # Starting from an identity spares strew a count of the hits.
    is_identity = (reduce, fill) in (("add", 0), ("mul", 1))
    keywords = dict(zip(("bounds", "allow_negative", "order"), options, strict=True))
    arguments = (start, index.expand_as(src), src, axis, reduce)
    return run_into_new(strew.scatter, *arguments, include_self=is_identity, **keywords)


def _locate_elements(src: Tensor, index: Tensor, size: int, axis: int, *options: Any) -> Any:
    values = _reduce_elements(src, index, size, axis, *options)
    best = _gather_elements(values, index, axis, *options[1:])
    is_best = src == best
    if src.is_floating_point():
        is_best.logical_and_(src.signbit() == best.signbit()).logical_or_(src.isnan())
    # The last assignment wins, so the places are visited backwards.
    keys = torch.where(is_best, _resolve(index, size, *options[2:4]), -1).flip(axis)
    places = _aten.ordinals(src.shape[axis], axis, src).flip(axis).expand_as(src)
    none = keys.new_full((), -1).expand_as(values)
    return values, run_into_new(
        strew.scatter, none, keys, places, axis, bounds="drop", allow_negative=False
    )


def _fake_segments(src: Tensor, _index: Tensor, size: int | None, axis: int, *_: Any) -> Tensor:
    length: Any = torch.library.get_ctx().new_dynamic_size() if size is None else size
    return src.new_empty(_aten.resized(src, axis, length))


def _fake_rows(x: Tensor, _src: Tensor, _dst: Tensor, size: int, *_: Any) -> Tensor:
    return x.new_empty(_aten.resized(x, 0, size))


def _fake_gather(data: Tensor, index: Tensor, axis: int, *_: Any) -> Tensor:
    return data.new_empty(_aten.resized(data, axis, index.shape[axis if index.dim() > 1 else 0]))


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
gather_slices = Operator("gather_slices", _gather_slices, _fake_gather)
propagate = Operator("propagate", _propagate, _fake_rows)
propagate_arg = Operator("propagate_arg", _locating(_propagate), _with_positions(_fake_rows))
edge_dot = Operator(
    "edge_dot", _edge_dot, lambda x, _y, src, *_: x.new_empty(src.shape[0], *x.shape[1:-1])
)
resolve = Operator(
    "resolve", _resolve, lambda index, *_: index.new_empty(index.shape, dtype=torch.int64)
)
resolve.custom.register_vmap(lambda _, axes, *arguments: (resolve.custom(*arguments), axes[0]))
reduce_elements = Operator("reduce_elements", _reduce_elements, _fake_segments)
reduce_elements_arg = Operator(
    "reduce_elements_arg", _locate_elements, _with_positions(_fake_segments)
)
gather_elements = Operator("gather_elements", _gather_elements, _fake_gather)
