"""Small models, sessions to run them in, and the plain loops that they must match."""

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
import reference
from onnx import TensorProto, helper
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

import strew.onnxruntime

SCATTERS = ["ScatterElements", "ScatterND"]
OPERATORS = [*SCATTERS, "GatherElements"]
FATAL_ONLY = 4


def new_options(threads=2, **settings):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = FATAL_ONLY
    for name, value in settings.items():
        setattr(options, name, value)
    return options


def open_session(model, options):
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def strew_session(model, **settings):
    options = new_options(**settings)
    strew.onnxruntime.register(options)
    return open_session(model, options)


def parse(text, opset=18):
    return onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": {opset}, "local": 1]> {text}'
    )


def single_node(op, dtype, index_dtype, opset=18, shapes=None, **attributes):
    """A model of one operator. Python can only pass bfloat16 in as float32."""
    inner = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    outer = TensorProto.FLOAT if inner == TensorProto.BFLOAT16 else inner
    types = {"d": outer, "i": helper.np_dtype_to_tensor_dtype(np.dtype(index_dtype))}
    if op in SCATTERS:
        types["u"] = outer
    nodes = [helper.make_node(op, list(types), ["y"], **attributes)]
    if inner != outer:
        values = [name for name in types if name != "i"]
        nodes = [helper.make_node("Cast", [name], [f"{name}16"], to=inner) for name in values]
        inputs = [f"{name}16" if name in values else name for name in types]
        nodes.append(helper.make_node(op, inputs, ["y16"], **attributes))
        nodes.append(helper.make_node("Cast", ["y16"], ["y"], to=outer))
    shapes = shapes or dict.fromkeys(types)
    graph = helper.make_graph(
        nodes,
        op,
        [helper.make_tensor_value_info(name, kind, shapes[name]) for name, kind in types.items()],
        [helper.make_tensor_value_info("y", outer, None)],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", opset)])


def run_node(op, data, indices, updates=None, threads=2, **attributes):
    feeds = {"d": data, "i": indices, "u": updates}
    if op not in SCATTERS:
        del feeds["u"]
    for name, value in feeds.items():
        if value.dtype == ml_dtypes.bfloat16:
            feeds[name] = value.astype(np.float32)
    shapes = {name: value.shape for name, value in feeds.items()}
    model = single_node(op, data.dtype, indices.dtype, shapes=shapes, **attributes)
    return strew_session(model, threads=threads).run(None, feeds)[0].astype(data.dtype)


def assert_strew_runs(session, feeds, index="i"):
    """Only strew answers a bad index with a message in its own name."""
    with pytest.raises(InvalidArgument, match=r"strew: .*1000003"):
        session.run(None, {**feeds, index: np.full_like(feeds[index], 1000003)})


def assert_same_bits(actual, expected):
    if expected.dtype == object:
        assert (actual.shape, actual.tolist()) == (expected.shape, expected.tolist())
    else:
        reference.assert_same_bits(actual, expected)


def plain_loop(op, data, indices, updates, reduction="none", **axis):
    tuples = op == "ScatterND"
    if op in SCATTERS and data.dtype != object:
        scatter = reference.scatter_nd if tuples else reference.scatter
        reduce = "assign" if reduction == "none" else reduction
        return scatter(data, indices, updates, reduce=reduce, **axis)
    gather = reference.gather_nd if tuples else reference.gather
    targets = gather(np.arange(data.size).reshape(data.shape), indices, **axis)
    result = data.flatten()
    if op not in SCATTERS:
        return result[targets]
    for target, text in zip(targets.flat, updates.flat, strict=True):
        result[target] = result[target] + text if reduction == "add" else text
    return result.reshape(data.shape)
