"""Every node test of the installed onnx package for the operators that strew has."""

import numpy as np
import onnx
import pytest
from comparing import Difference, assert_same_bits
from onnx.backend.test.loader import load_model_tests
from onnx.reference import ReferenceEvaluator

import strew

CALLS = {
    "Scatter": strew.scatter,
    "ScatterElements": strew.scatter,
    "ScatterND": strew.scatter_nd,
    "Gather": strew.gather_slices,
    "GatherElements": strew.gather,
    "GatherND": strew.gather_nd,
}
with np.errstate(all="ignore"):  # the tests of other operators overflow on purpose
    ALL_CASES = load_model_tests(kind="node")
CASES = [
    case
    for case in ALL_CASES
    if len(case.model.graph.node) == 1 and case.model.graph.node[0].op_type in CALLS
]


def test_no_node_test_is_left_out():
    named = {
        case.name for case in ALL_CASES if case.name.startswith(("test_scatter", "test_gather"))
    }
    assert {case.name for case in CASES} == named
    assert {case.model.graph.node[0].op_type for case in CASES} == set(CALLS)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_node(case):
    (node,) = case.model.graph.node
    options = {entry.name: onnx.helper.get_attribute_value(entry) for entry in node.attribute}
    if "reduction" in options:
        options["reduce"] = options.pop("reduction").decode()
    ((inputs, (expected,)),) = case.data_sets
    assert_same_bits(CALLS[node.op_type](*inputs, **options), expected)


def reference_scatter(data, index, src, reduce):
    node = onnx.helper.make_node("ScatterElements", ["d", "i", "u"], ["out"], reduction=reduce)
    return ReferenceEvaluator(node).run(None, {"d": data, "i": np.array(index), "u": src})[0]


def scatter_difference(data, index, src, reduce, theirs, ours):
    return Difference(
        lambda: reference_scatter(data, index, src, reduce),
        theirs,
        lambda: strew.scatter(data, index, src, reduce=reduce),
        ours,
    )


DIFFERENCES = {
    "nan": scatter_difference(np.ones(1), [0, 0], np.array([2, np.nan]), "max", [2.0], [np.nan]),
    "zeros": scatter_difference(np.array([-0.0]), [0], np.zeros(1), "max", [-0.0], [0.0]),
    "halves": scatter_difference(
        np.zeros(1, "f2"), [0] * 3000, np.ones(3000, "f2"), "add", [2048.0], [3000.0]
    ),
}


@pytest.mark.parametrize("name", DIFFERENCES)
def test_difference_from_the_reference_evaluator(name):
    DIFFERENCES[name].check()
