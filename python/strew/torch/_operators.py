"""The custom operators behind the differentiable functions. torch.compile keeps them whole."""

from typing import Any

import torch
from torch import Tensor

import strew
from strew import _core
from strew.torch._runtime import run_into_new

# edge_dot gathers this many elements at a time, so that they stay in cache.
_PIECE_ELEMENTS = 1 << 18

_OPTIONS = "Scalar fill, str bounds, bool allow_negative, str order"
_SEGMENTS = f"Tensor src, Tensor index, SymInt? size, int axis, str reduce, {_OPTIONS}"
_EDGES = "Tensor src_index, Tensor dst_index"
_SCHEMAS = {
    "segment_reduce": f"({_SEGMENTS}) -> Tensor",
    "segment_reduce_arg": f"({_SEGMENTS}) -> (Tensor, Tensor)",
    "gather_slices": f"(Tensor data, Tensor index, int axis, {_OPTIONS}) -> Tensor",
    "propagate": f"(Tensor x, {_EDGES}, SymInt size, Tensor? weights, str reduce, {_OPTIONS})"
    " -> Tensor",
    "resolve": "(Tensor index, SymInt size, str bounds, bool allow_negative) -> Tensor",
    "edge_dot": f"(Tensor x, Tensor y, {_EDGES}) -> Tensor",
}


def _keywords(fill: complex, bounds: str, allow_negative: bool, order: str) -> dict[str, Any]:
    return {"fill": fill, "bounds": bounds, "allow_negative": allow_negative, "order": order}


def _segment_reduce(
    src: Tensor,
    index: Tensor,
    size: int | None,
    axis: int,
    reduce: str,
    *options: Any,
    return_arg: bool = False,
) -> Any:
    keywords = _keywords(*options) | {"return_arg": return_arg}
    return run_into_new(strew.segment_reduce, src, index, size, reduce, axis, **keywords)


def _segment_reduce_arg(*arguments: Any) -> Any:
    return _segment_reduce(*arguments, return_arg=True)


def _gather_slices(data: Tensor, index: Tensor, axis: int, *options: Any) -> Any:
    keywords = _keywords(*options)
    del keywords["order"]
    return run_into_new(strew.gather_slices, data, index, axis, **keywords)


def _resolve(index: Tensor, size: int, bounds: str, allow_negative: bool) -> Any:
    """Each index as a position in [0, size), or as -1 if it is dropped."""
    if index.is_cpu:
        return run_into_new(
            _core._resolve, index, size, bounds=bounds, allow_negative=allow_negative
        )
    # The core resolves only on the CPU, and reading from a list of all positions needs no transfer.
    positions = torch.arange(size, device=index.device)
    return _gather_slices(positions, index, 0, -1, bounds, allow_negative, "exact")


def _propagate(
    x: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    size: int,
    weights: Tensor | None,
    reduce: str,
    *options: Any,
) -> Any:
    arguments = (x, src_index, dst_index, size, weights, reduce)
    return run_into_new(strew.propagate, *arguments, **_keywords(*options))


def _edge_dot(x: Tensor, y: Tensor, src_index: Tensor, dst_index: Tensor) -> Tensor:
    """For each edge, the dot product of x[source] and y[destination]; 0 if both ends are -1."""
    out = x.new_empty(len(src_index))
    step = max(_PIECE_ELEMENTS // max(x.shape[1], 1), 1) if x.is_cpu else max(len(out), 1)
    options = (0, "drop", False, "exact")
    for start in range(0, len(out), step):
        piece = slice(start, start + step)
        products = _gather_slices(x, src_index[piece], 0, *options)
        products *= _gather_slices(y, dst_index[piece], 0, *options)
        torch.sum(products, 1, out=out[piece])
    return out


def _shape(data: Tensor, axis: int, length: int) -> list[int]:
    """Tracing cannot ask the core for a result's shape, because its lengths may be symbolic."""
    return [*data.shape[:axis], length, *data.shape[axis + 1 :]]


def _fake_segments(src: Tensor, _index: Tensor, size: int | None, axis: int, *_: Any) -> Tensor:
    length: Any = torch.library.get_ctx().new_dynamic_size() if size is None else size
    return src.new_empty(_shape(src, axis, length))


def _fake_segments_arg(*arguments: Any) -> tuple[Tensor, Tensor]:
    values = _fake_segments(*arguments)
    return values, torch.empty_like(values, dtype=torch.int64)


def _define(name: str, function: Any, fake: Any) -> Any:
    operator = torch.library.custom_op(
        f"strew::{name}", function, mutates_args=(), schema=_SCHEMAS[name]
    )
    operator.register_fake(fake)
    return operator


segment_reduce = _define("segment_reduce", _segment_reduce, _fake_segments)
segment_reduce_arg = _define("segment_reduce_arg", _segment_reduce_arg, _fake_segments_arg)
gather_slices = _define(
    "gather_slices",
    _gather_slices,
    lambda data, index, axis, *_: data.new_empty(_shape(data, axis, index.shape[0])),
)
propagate = _define(
    "propagate", _propagate, lambda x, _src, _dst, size, *_: x.new_empty(_shape(x, 0, size))
)
resolve = _define(
    "resolve", _resolve, lambda index, *_: index.new_empty(index.shape, dtype=torch.int64)
)
edge_dot = _define("edge_dot", _edge_dot, lambda x, _y, src, _dst: x.new_empty(src.shape))
