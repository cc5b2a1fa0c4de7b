"""Each library's ways of doing a workload. Every way works on `target`, a copy of the data."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from bench.reference import UFUNCS, is_half
from bench.workloads import Work

import strew

Ways = Iterator[Callable[[], Any]]


def with_strew(work: Work, target: np.ndarray, threads: int, **options: Any) -> Ways:
    strew.set_num_threads(threads)
    function = getattr(strew, work.function)
    if work.function != "index_put":
        options["axis"] = work.axis
    if work.reads:
        yield partial(function, target, work.index, **options)
        return
    options.update(reduce=work.reduce, include_self=work.include_self)
    yield partial(
        function, target, work.index, work.src, out=target if work.in_place else None, **options
    )


def with_numpy(work: Work, target: np.ndarray, threads: int) -> Ways:
    where = work.subscript()
    if work.reads:
        read = np.take if work.function == "gather_slices" else np.take_along_axis
        yield partial(read, target, work.index, work.axis)
    elif work.reduce == "assign":
        yield lambda: (target if work.in_place else target.copy()).__setitem__(where, work.src)
    elif target.ndim > 1:
        return  # ufunc.at would take seconds, and never be the fastest.
    elif work.reduce == "mean":
        count = partial(np.bincount, work.index, minlength=len(target))
        yield lambda: count(weights=work.src) / count().clip(1)
    else:
        yield partial(UFUNCS[work.reduce].at, target, work.index, work.src)


def as_tensor(array: Any) -> Any:
    """Returns a PyTorch tensor with the same memory."""
    import torch

    if isinstance(array, torch.Tensor):
        return array
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view("int16")).view(torch.bfloat16)
    return torch.from_numpy(array)


def with_torch(work: Work, target: np.ndarray, threads: int) -> Ways:
    import torch

    torch.set_num_threads(threads)
    data, axis = as_tensor(target), work.axis
    if work.function == "index_put":
        indices = [as_tensor(part) for part in work.index]
        yield partial(
            data.index_put_, indices, as_tensor(work.src), accumulate=work.reduce == "add"
        )
        return
    index = as_tensor(work.index)
    if work.reads:
        yield partial(data.gather if work.function == "gather" else data.index_select, axis, index)
        return
    src, name = as_tensor(work.src), {"add": "sum", "max": "amax"}.get(work.reduce, work.reduce)
    self = {"include_self": work.include_self}
    if work.function == "scatter_slices":
        if work.reduce == "add":
            yield partial(data.index_add_, axis, index, src)
        else:
            yield partial(data.index_reduce_, axis, index, src, name, **self)
        index = index[:, None].expand_as(src)
    if work.reduce == "assign":
        yield partial(data.scatter_ if work.in_place else data.scatter, axis, index, src)
    elif work.reduce == "add":
        yield partial(data.scatter_add_, axis, index, src)
    else:
        yield partial(data.scatter_reduce_, axis, index, src, name, **self)


ONNX_OPERATORS = {
    "gather": "GatherElements",
    "gather_slices": "Gather",
    "scatter": "ScatterElements",
    "scatter_slices": "ScatterND",
    "index_put": "ScatterND",
}


def onnx_session(model: bytes, threads: int, register: Callable[[Any], None] | None = None) -> Any:
    """`register` may add a library to the session's options."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its idle threads would otherwise spin through the next contender's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if register:
        register(options)
    return onnxruntime.InferenceSession(model, options)


def onnx_call(
    work: Work, data: np.ndarray, threads: int, register: Callable[[Any], None] | None = None
) -> Callable[[], Any]:
    """Returns a run of a one-node model."""
    import onnx.helper as make

    operator = ONNX_OPERATORS[work.function]
    inputs, attributes = {"data": data, "index": work.index}, {"axis": work.axis}
    if operator == "ScatterND":
        inputs["index"], attributes = np.stack(work.subscript(), axis=1), {}
    if not work.reads:
        inputs["src"] = work.src
        attributes["reduction"] = work.reduce.replace("assign", "none")
    *given, result = (
        make.make_tensor_value_info(name, make.np_dtype_to_tensor_dtype(array.dtype), None)
        for name, array in {**inputs, "result": data}.items()
    )
    node = make.make_node(operator, list(inputs), ["result"], **attributes)
    model = make.make_model_gen_version(
        make.make_graph([node], "one", given, [result]), opset_imports=[make.make_opsetid("", 18)]
    )
    return partial(onnx_session(model.SerializeToString(), threads, register).run, None, inputs)


def with_onnxruntime(work: Work, target: np.ndarray, threads: int) -> Ways:
    """ONNX cannot work in place, so its scatters also copy the data."""
    if not (work.is_masked or work.reduce == "mean" or is_half(target)):
        yield onnx_call(work, target, threads)


def with_jax(work: Work, target: np.ndarray, threads: int) -> Ways:
    import jax

    jax.config.update("jax_enable_x64", True)
    if work.reduce == "mean" or work.is_masked:
        return
    method = {"assign": "get" if work.reads else "set"}.get(work.reduce, work.reduce)

    def step(data: Any, where: Any, *src: Any) -> Any:
        return getattr(data.at[where], method)(*src)

    compiled = jax.jit(step, donate_argnums=[0] if work.in_place else [])
    rest = jax.tree.map(jax.numpy.array, (work.subscript(), *([] if work.reads else [work.src])))
    current = jax.numpy.array(target)

    def call() -> None:
        nonlocal current
        result = compiled(current, *rest).block_until_ready()
        current = result if work.in_place else current

    yield call


def with_numba(work: Work, target: np.ndarray, threads: int) -> Ways:
    from bench import loops

    if work.reduce not in ("add", "max") or is_half(target) or work.repeats > 1:
        return
    adds, operands = work.reduce == "add", (target, work.index, work.src)
    if work.function == "scatter_slices":
        yield partial(loops.add_rows if adds else loops.max_rows, *operands)
    elif work.function == "scatter" and target.ndim == 1:
        yield partial(loops.add_at if adds else loops.max_at, *operands)
    elif work.function == "scatter":
        loop = loops.add_along_middle if adds else loops.max_along_middle
        yield partial(loop, *(np.array(x, copy=False, ndmin=3) for x in operands))


PEERS = {
    "torch": with_torch,
    "numpy": with_numpy,
    "onnxruntime": with_onnxruntime,
    "jax": with_jax,
    "numba": with_numba,
}
