"""ONNX's own node tests, through the runtime with the library registered."""

import importlib

import numpy as np
import onnx
import pytest
from onnx.backend.test.case import node as node_cases
from onnx_models import OPERATORS, assert_strew_runs, strew_session

# Importing a module generates its cases. The public collect_testcases generates every operator's.
for name in OPERATORS:
    importlib.import_module(f"{node_cases.__name__}.{name.lower()}")
CASES = [
    case for case in node_cases._NodeTestCases if case.model.graph.node[0].op_type in OPERATORS
]


@pytest.mark.parametrize("op", OPERATORS)
def test_operator_has_cases(op):
    assert sum(case.model.graph.node[0].op_type == op for case in CASES) >= 3


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_node_case(case):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    # onnx stamps its cases with versions that are newer than any runtime accepts.
    model.ir_version = min(model.ir_version, 10)
    model.opset_import[0].version = min(model.opset_import[0].version, 21)
    session = strew_session(model)
    names = [value.name for value in model.graph.input]
    ((inputs, (expected,)),) = case.data_sets
    feeds = dict(zip(names, inputs, strict=True))

    np.testing.assert_array_equal(session.run(None, feeds)[0], expected, strict=True)
    assert_strew_runs(session, feeds, index=names[1])
