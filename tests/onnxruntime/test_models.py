"""Whole models must behave as they did, although the library replaces the operators' schemas."""

import numpy as np
import onnxruntime
import pytest
from onnx_models import (
    assert_same_bits,
    assert_strew_runs,
    new_options,
    open_session,
    parse,
    strew_session,
)

FEEDS = {
    "d": np.arange(12, dtype=np.float32).reshape(4, 3),
    "i": np.array([[3, 0, 1], [-2, 2, 3]]),
    "u": np.array([[20, 21, 22], [23, 24, 25]], np.float32),
}
SHAPES = {
    "fixed": "float[4, 3] d, int64[2, 3] i, float[2, 3] u",
    "named": "float[n, c] d, int64[m, c] i, float[m, c] u",
    "nameless": "float[?, 3] d, int64[?, 3] i, float[?, ?] u",
    "unknown rank": "float[] d, int64[] i, float[] u",
}
GRAPHS = {
    "between other operators": """(float[] y) {
        a = Add(d, d)
        b = ScatterElements<reduction = "add">(a, i, u)
        zero = Constant<value = int64[1] {0}>()
        y = Unsqueeze(b, zero)
    }""",
    "shapes are read": """(int64[] s, int64[] t, int64[] n) {
        a = ScatterElements(d, i, u)
        b = GatherElements(a, i)
        c = Concat<axis = 0>(a, b, d)
        s = Shape(a)
        t = Shape(c)
        n = Size(b)
    }""",
    "declared output": """(float[4, 3] y, float[2, 3] z) {
        y = ScatterElements(d, i, u)
        z = GatherElements(d, i)
    }""",
    "unequal lengths share no buffer": """(float[] y, float[] z) {
        a = ScatterElements(d, i, u)
        y = ReduceSum(a)
        shifted = Add(d, y)
        b = GatherElements(shifted, i)
        c = Neg(b)
        z = Neg(c)
    }""",
    "chain in place": """(float[] y) {
        a = Neg(d)
        b = ScatterElements<reduction = "add">(a, i, u)
        rows = Constant<value = int64[2, 1] {1, 3}>()
        c = ScatterND<reduction = "mul">(b, rows, u)
        y = Neg(c)
    }""",
    "data is read again": """(float[] y) {
        a = Neg(d)
        b = ScatterElements(a, i, u)
        y = Sub(a, b)
    }""",
    "data is its own updates": """(float[] y) {
        a = ScatterElements(d, i, u)
        rows = Constant<value = int64[4, 1] {1, 2, 3, 0}>()
        b = ScatterND(a, rows, a)
        y = Neg(b)
    }""",
    "constant inputs": """(float[] y) {
        k = Constant<value = float[3] {1, 2, 3}>()
        at = Constant<value = int64[3] {2, 0, 1}>()
        a = ScatterElements(k, at, k)
        b = GatherElements(d, i)
        y = Add(a, b)
    }""",
    "between float16 operators": """(float[] y) {
        d16 = Cast<to = 10>(d)
        u16 = Cast<to = 10>(u)
        a = Floor(d16)
        b = Floor(u16)
        c = ScatterElements(a, i, b)
        e = Floor(c)
        y = Cast<to = 1>(e)
    }""",
    "strings": """(string[] y) {
        a = Cast<to = 8>(d)
        b = Cast<to = 8>(u)
        c = ScatterElements<reduction = "add">(a, i, b)
        e = ScatterElements(c, i, b)
        y = Concat<axis = 0>(c, e)
    }""",
    "branch": """(float[] y) {
        top = ReduceMax<keepdims = 0>(d)
        test = Cast<to = 9>(top)
        y = If(test) <
            then_branch = yes () => (float[] a) { a = ScatterElements(d, i, u) },
            else_branch = no () => (float[] b) { b = Identity(d) }
        >
    }""",
    "loop": """(float[] y, float[] steps) {
        trips = Constant<value = int64 {3}>()
        y, steps = Loop(trips, "", d) <
            body = step (int64 k, bool go, float[] x) => (bool again, float[] z, float[] seen) {
                again = Identity(go)
                z = ScatterElements<reduction = "add">(x, i, u)
                seen = GatherElements(z, i)
            }
        >
    }""",
    "function": """(float[] y) {
        a = local.put<how = "add">(d, i, u)
        y = Neg(a)
    }
    <domain: "local", opset_import: ["": 18]>
    put <how> (a, b, c) => (z) { z = ScatterElements<reduction: string = @how>(a, b, c) }""",
}
LEVELS = onnxruntime.GraphOptimizationLevel


@pytest.mark.parametrize("level", [LEVELS.ORT_DISABLE_ALL, LEVELS.ORT_ENABLE_ALL], ids=str)
@pytest.mark.parametrize("shapes", SHAPES)
@pytest.mark.parametrize("graph", GRAPHS)
def test_same_results_as_the_built_in(graph, shapes, level):
    model = parse(f"model ({SHAPES[shapes]}) => {GRAPHS[graph]}")
    expected = open_session(model, new_options(graph_optimization_level=level)).run(None, FEEDS)
    session = strew_session(model, graph_optimization_level=level)
    feeds = {name: value.copy() for name, value in FEEDS.items()}

    if graph != "shapes are read":  # there the optimiser may remove the operators altogether
        assert_strew_runs(session, feeds)
    for actual, wanted in zip(session.run(None, feeds), expected, strict=True):
        assert_same_bits(actual, wanted)
    assert_same_bits(feeds["d"], FEEDS["d"])


@pytest.mark.parametrize(
    ("shapes", "expected"), [("fixed", [[4, 3], [2, 3]]), ("named", [["n", "c"], ["m", "c"]])]
)
def test_shapes_are_inferred(shapes, expected):
    graph = "(float[] y, float[] z) { y = ScatterElements(d, i, u) z = GatherElements(d, i) }"
    session = strew_session(parse(f"model ({SHAPES[shapes]}) => {graph}"))
    assert [output.shape for output in session.get_outputs()] == expected


def test_older_scatter_is_left_to_the_runtime():
    model = parse(f"model ({SHAPES['fixed']}) => (float[] y) {{ y = Scatter(d, i, u) }}", opset=10)
    expected = open_session(model, new_options()).run(None, FEEDS)[0]
    assert_same_bits(strew_session(model).run(None, FEEDS)[0], expected)


ERRORS = onnxruntime.capi.onnxruntime_pybind11_state
STORES_SCHEMAS = pytest.mark.xfail(
    # 1.26 raises the second, and 1.19 the third.
    raises=(ERRORS.NotImplemented, ERRORS.Fail, ERRORS.RuntimeException),
    reason="an .ort file is tied to the schemas it was saved with",
)


@pytest.mark.parametrize(
    ("suffix", "saved_with_strew"),
    [
        ("onnx", False),
        ("onnx", True),
        ("ort", True),
        pytest.param("ort", False, marks=STORES_SCHEMAS),
    ],
)
def test_saved_optimised_model(tmp_path, suffix, saved_with_strew):
    model = parse(f"model ({SHAPES['nameless']}) => {GRAPHS['between other operators']}")
    path = str(tmp_path / f"model.{suffix}")
    expected = open_session(model, new_options()).run(None, FEEDS)[0]
    if saved_with_strew:
        strew_session(model, optimized_model_filepath=path)
    else:
        open_session(model, new_options(optimized_model_filepath=path))
    assert_same_bits(strew_session(path).run(None, FEEDS)[0], expected)
