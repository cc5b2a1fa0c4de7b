"""One node at a time, against the plain loop."""

import ml_dtypes
import numpy as np
import pytest
from onnx_models import (
    OPERATORS,
    SCATTERS,
    assert_same_bits,
    assert_strew_runs,
    plain_loop,
    run_node,
    single_node,
    strew_session,
)
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument, InvalidGraph

INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = [np.dtype(kind) for kind in (np.float16, ml_dtypes.bfloat16, np.float32, np.float64)]
STRING = np.dtype(object)
TYPES = [*INTEGERS, *FLOATS, np.dtype(bool), STRING]
REDUCTIONS = ["none", "add", "mul", "min", "max", "mean"]
WORDS = np.array(["", "a", "größe", "with\0zero", "longer than any small-string buffer"], object)


def random_values(rng, dtype, shape):
    if dtype == STRING:
        return np.array(WORDS[rng.integers(len(WORDS), size=shape)], object)
    if dtype in FLOATS:
        return rng.standard_normal(shape).astype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def check(op, dtype, data_shape, index_shape, index_dtype=np.int64, opset=18, **attributes):
    rng = np.random.default_rng(0)
    if op == "ScatterND":
        lengths = np.array(data_shape[: index_shape[-1]], int)
        update_shape = index_shape[:-1] + data_shape[index_shape[-1] :]
    else:
        lengths, update_shape = data_shape[attributes.get("axis", 0)], index_shape
    indices = rng.integers(-lengths, np.maximum(lengths, 1), index_shape).astype(index_dtype)
    inputs = random_values(rng, dtype, data_shape), indices, random_values(rng, dtype, update_shape)
    assert_same_bits(
        run_node(op, *inputs, opset=opset, **attributes), plain_loop(op, *inputs, **attributes)
    )


@pytest.mark.parametrize("index_dtype", [np.int32, np.int64])
@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("op", OPERATORS)
def test_every_type_and_reduction(op, dtype, index_dtype):
    shapes = (5, 3, 2), (4, 3, 2) if op == "ScatterND" else (9, 2, 2)
    check(op, dtype, *shapes, index_dtype)
    if op in SCATTERS:
        for reduction in REDUCTIONS[:2] if dtype == STRING else REDUCTIONS:
            check(op, dtype, *shapes, index_dtype, reduction=reduction)


@pytest.mark.parametrize("opset", range(11, 25))
@pytest.mark.parametrize("op", OPERATORS)
def test_every_opset(op, opset):
    check(op, np.dtype(np.float32), (4, 3), (5, 2), opset=opset)
    feeds = {"d": np.ones((2, 2), np.float32), "i": np.zeros((1, 1), np.int64)}
    if op in SCATTERS:
        feeds["u"] = np.ones((1, 2 if op == "ScatterND" else 1), np.float32)
    assert_strew_runs(strew_session(single_node(op, np.float32, np.int64, opset)), feeds)


@pytest.mark.parametrize("dtype", [np.dtype(np.float32), STRING], ids=str)
class TestShapes:
    @pytest.mark.parametrize("axis", range(-3, 3))
    @pytest.mark.parametrize("index_shape", [(3, 4, 5), (2, 1, 3), (2, 0, 3)])
    @pytest.mark.parametrize("op", ["ScatterElements", "GatherElements"])
    def test_axes(self, op, dtype, index_shape, axis):
        check(op, dtype, (3, 4, 5), index_shape, axis=axis)

    @pytest.mark.parametrize("index_shape", [(3,), (1,), (0, 2), (6, 1), (2, 3, 3), (2, 0), (0,)])
    def test_index_tuples(self, dtype, index_shape):
        check("ScatterND", dtype, (3, 4, 5), index_shape, reduction="add")

    @pytest.mark.parametrize("op", OPERATORS)
    def test_empty_data(self, op, dtype):
        check(op, dtype, (3, 0), (2, 1) if op == "ScatterND" else (2, 0))


def scatter_rows(op, data, rows, updates, **settings):
    indices = rows[:, None]
    if op == "ScatterElements":
        indices = np.repeat(indices, data.shape[1], axis=1)
    return run_node(op, data, indices, updates, **settings)


@pytest.mark.parametrize("op", SCATTERS)
class TestWhatTheRuntimeLacks:
    @pytest.mark.parametrize("threads", [0, 1, 2, 7])
    def test_no_update_is_lost(self, op, threads):
        data, updates = np.zeros((1, 16), np.float32), np.ones((65536, 16), np.float32)
        rows = np.zeros(65536, np.int64)
        result = scatter_rows(op, data, rows, updates, threads=threads, reduction="add")
        assert_same_bits(result, data + 65536)

    def test_rows_are_not_torn(self, op):
        updates = np.repeat(np.arange(6250, dtype=np.float32)[:, None], 65, axis=1)
        data = np.zeros((1, 65), np.float32)
        result = scatter_rows(op, data, np.zeros(6250, np.int64), updates, threads=7)
        assert_same_bits(result, data + 6249)

    @pytest.mark.parametrize("threads", [1, 2, 7])
    def test_large_sums_keep_their_order(self, op, threads):
        rng = np.random.default_rng(1)
        data = rng.standard_normal((3000, 80), np.float32)
        updates, rows = rng.standard_normal((20000, 80), np.float32), rng.integers(3000, size=20000)
        expected = data.copy()
        for row, update in zip(rows, updates, strict=True):
            expected[row] += update
        result = scatter_rows(op, data, rows, updates, threads=threads, reduction="add")
        assert_same_bits(result, expected)

    @pytest.mark.parametrize(("dtype", "count"), [(np.float16, 3000), (ml_dtypes.bfloat16, 1024)])
    def test_half_sums_do_not_stall(self, op, dtype, count):
        data, updates = np.zeros((1, 1), dtype), np.ones((count, 1), dtype)
        result = scatter_rows(op, data, np.zeros(count, np.int64), updates, reduction="add")
        assert result.astype(np.float32).item() == count

    @pytest.mark.parametrize("reduction", ["min", "max"])
    @pytest.mark.parametrize("dtype", FLOATS, ids=str)
    def test_nan_is_kept(self, op, dtype, reduction):
        values = np.where(np.eye(3), np.nan, [[1], [0], [2]]).astype(dtype)
        result = scatter_rows(
            op, values[:1], np.zeros(2, np.int64), values[1:], reduction=reduction
        )
        assert np.isnan(result.astype(np.float32)).all()


class TestErrors:
    @pytest.mark.parametrize("bad", [7, -4, 2**40])
    @pytest.mark.parametrize("dtype", [np.dtype(np.float32), STRING], ids=str)
    @pytest.mark.parametrize("op", OPERATORS)
    def test_bad_index(self, op, dtype, bad):
        values = random_values(np.random.default_rng(0), dtype, (3, 1))
        with pytest.raises(InvalidArgument, match=rf"strew: (?=.*{bad}\b)(?=.*\b2\b)(?=.*\b3\b)"):
            run_node(op, values, np.array([[0], [1], [bad]]), values)

    @pytest.mark.parametrize("dtype", [np.dtype(np.float32), STRING], ids=str)
    @pytest.mark.parametrize(
        ("op", "index_shape", "update_shape", "attributes", "cause"),
        [
            ("ScatterElements", (2, 2), (2, 3), {}, "shape of indices"),
            ("ScatterElements", (2, 2), (), {}, "shape of indices"),
            ("ScatterElements", (2,), (2,), {}, "rank"),
            ("ScatterElements", (2, 2), (2, 2), {"axis": 2}, "axis"),
            ("GatherElements", (2, 2), (), {"axis": -3}, "axis"),
            ("GatherElements", (2, 4), (), {}, "axis|shape"),
            ("ScatterND", (2, 1), (), {}, "shape"),
            ("ScatterND", (2, 1), (2, 2), {}, "shape"),
            ("ScatterND", (2, 3), (2,), {}, "longer than the rank"),
            ("ScatterND", (), (3,), {}, "must have an axis"),
            ("ScatterND", (1,) * 33, (3,), {}, "more than 32 axes"),
        ],
    )
    def test_bad_shape(self, dtype, op, index_shape, update_shape, attributes, cause):
        data, updates = (np.full(shape, "1").astype(dtype) for shape in ((3, 3), update_shape))
        with pytest.raises(InvalidArgument, match=f"strew: .*({cause})"):
            run_node(op, data, np.zeros(index_shape, np.int64), updates, **attributes)

    def test_unknown_reduction(self):
        with pytest.raises(Exception, match="strew: .*median"):
            strew_session(single_node("ScatterND", np.float32, np.int64, reduction="median"))

    def test_strings_cannot_be_multiplied(self):
        with pytest.raises(InvalidArgument, match="strew: strings take only"):
            run_node("ScatterElements", WORDS, np.arange(5), WORDS, reduction="mul")

    def test_float_index(self):
        with pytest.raises(InvalidGraph, match="ScatterND"):
            strew_session(single_node("ScatterND", np.float32, np.float32))
