"""Bad input gets the right type of error, a message that names the cause, and changes nothing."""

import numpy as np
import pandas as pd
import pytest
from generators import byte_swapped
from numpy.exceptions import AxisError

import strew

I = [[0, 1]]  # noqa: E741
MASKED = np.ma.array([[1, 0]], mask=[[True, False]])


def scatter(d, index=I, src=1, **keywords):
    return strew.scatter(d, index, src, **{"out": d} | keywords)


def put(d, subscript, values=1):
    return strew.index_put(d, subscript, values, out=d)


BAD_CALLS = [
    (IndexError, "9.*length 3", lambda d: scatter(d, [[0, 9]])),
    (IndexError, "-1", lambda d: scatter(d, [[0, -1]], allow_negative=False)),
    (IndexError, "9.*length 40", lambda d: put(d, np.s_[1:, [0, 99]])),
    (IndexError, "9.*length 3", lambda d: put(d, np.s_[9, :0])),
    (IndexError, "axis 1 of length 40", lambda d: put(d, np.s_[None, 1:, 99])),
    (IndexError, "axis 1 of length 40", lambda d: strew.index_get(d, np.s_[None, 1:, 99])),
    (IndexError, "120.*length 120", lambda d: strew.put_along_axis(d, [0, 120], 1, None, out=d)),
    (IndexError, "too many", lambda d: put(d, (0, 0, 0))),
    (IndexError, "too many", lambda d: put(d, (True,) * 40)),
    (IndexError, "ellipsis", lambda d: put(d, (..., 0, ...))),
    (IndexError, "mask", lambda d: put(d, [True, False])),
    (IndexError, "broadcast", lambda d: put(d, ([0, 1], [0, 1, 2]))),
    (IndexError, "'name'", lambda d: put(d, "name")),
    (IndexError, "only integers", lambda d: put(d, [0, slice(None)])),
    (IndexError, "-1", lambda d: strew.segment_reduce(d, [0, 1, -1])),
    (IndexError, "5", lambda d: strew.Plan([5], 3)),
    (AxisError, "2", lambda d: scatter(d, axis=2)),
    (AxisError, "-3", lambda d: strew.gather_slices(d, [0], -3)),
    (AxisError, "axis", lambda d: scatter(d, axis=10**30)),
    (ValueError, "'avg'.*mean", lambda d: scatter(d, reduce="avg")),
    (ValueError, "null", lambda d: scatter(d, reduce="add\0")),
    (ValueError, "unknown", lambda d: scatter(d, reduce="x" + "é" * 99)),
    (ValueError, "'defer'.*'wrap'.*'fill'", lambda d: scatter(d, bounds="fill")),
    (ValueError, "'any'.*'C'", lambda d: scatter(d, order="C")),
    (ValueError, "rank", lambda d: scatter(d, [0])),
    (ValueError, "index is not an array", lambda d: scatter(d, [[0], [0, 1]])),
    (ValueError, "shape", lambda d: put(d, [0], [1, 2])),
    (ValueError, "shape", lambda d: strew.put_along_axis(d, [0, 1], [1], None, broadcast=False)),
    (ValueError, "shape", lambda d: strew.put_along_axis(d, [0], 1, None, out=np.zeros(120, "f4"))),
    (ValueError, "step", lambda d: put(d, np.s_[::0])),
    (ValueError, "rank 33", lambda d: put(d, (None,) * 31)),
    (ValueError, "out.*shape", lambda d: scatter(d, out=np.zeros((3, 5), "f4"))),
    (ValueError, "out has type float64", lambda d: scatter(d, out=np.zeros(d.shape))),
    (ValueError, "out.*list", lambda d: scatter(d, out=d.tolist())),
    (ValueError, "out.*DataFrame", lambda d: scatter(d, out=pd.DataFrame(np.zeros((3, 40))))),
    (ValueError, "read-only", lambda d: scatter(d, out=np.broadcast_to(d, d.shape))),
    (ValueError, "overlap", lambda d: scatter(np.lib.stride_tricks.as_strided(d, (3, 2), (0, 0)))),
    (ValueError, "a must be an array", lambda d: strew.at(np.add, [1], [0], 1)),
    (ValueError, "fill", lambda d: strew.gather(d, I, fill=[1, 2])),
    (ValueError, "negative", lambda d: strew.segment_reduce(d, [0, 1, 2], -(2**63))),
    (ValueError, "min", lambda d: strew.segment_reduce(d, [0, 1, 2], return_arg=True)),
    (ValueError, "plan", lambda d: strew.scatter_slices(d, strew.Plan([0], 9), 1, out=d)),
    (ValueError, "offsets", lambda d: strew.Plan.from_offsets([0, 2, 1])),
    (ValueError, "offsets", lambda d: strew.Plan.from_offsets([1, 2])),
    (TypeError, "float", lambda d: scatter(d, [[0.0]])),
    (TypeError, "float", lambda d: scatter(d, np.zeros((0, 0)))),
    (TypeError, "float", lambda d: put(d, 1.0)),
    (TypeError, "not datetime64", lambda d: scatter(d, np.zeros((1, 1), "M8[s]"))),
    (TypeError, "bool", lambda d: scatter(d, [[True]])),
    (TypeError, "bool", lambda d: strew.gather_slices(d, True)),
    (TypeError, "complex", lambda d: scatter(d, src=1j)),
    (TypeError, "convert", lambda d: scatter(d, src=None)),
    (TypeError, "convert", lambda d: scatter(d, src="1")),
    (TypeError, "object", lambda d: scatter(d, src=np.ones((1, 2), object))),
    (TypeError, "objects", lambda d: strew.gather(np.ones(2, object), [0])),
    (TypeError, "objects", lambda d: strew.gather(np.zeros(2, [("a", object)]), [0])),
    (TypeError, "objects", lambda d: strew.gather(np.array(["a"], "T"), [0])),
    (TypeError, "bytes", lambda d: strew.gather(np.zeros(2, "V0"), [0])),
    (TypeError, "index is a masked", lambda d: scatter(d, MASKED)),
    (TypeError, "src is a masked", lambda d: scatter(d, src=MASKED)),
    (TypeError, "out is a masked", lambda d: scatter(np.ma.array(d))),
    (TypeError, "data is a masked", lambda d: strew.gather(MASKED, I)),
    (TypeError, "Plan", lambda d: scatter(d, src=strew.Plan([0], 1))),
    (TypeError, "Plan", lambda d: strew.Plan(strew.Plan([0], 1), 1)),
    (TypeError, "size", lambda d: strew.Plan([0], None)),
    (TypeError, "axis must be an integer", lambda d: scatter(d, axis=None)),
    (TypeError, "axis must be an integer", lambda d: scatter(d, axis=1.0)),
    (TypeError, "reduce must be a string", lambda d: scatter(d, reduce=np.add)),
    (TypeError, "subtract", lambda d: strew.at(np.subtract, d, [0], 1)),
    (TypeError, r"not \[\]", lambda d: strew.at([], d, [0], 1)),
    (TypeError, "keyword", lambda d: strew.at(np.add, d, [0], values=1)),
    (TypeError, "unexpected keyword.*'fill'", lambda d: scatter(d, fill=1)),
    (TypeError, "multiple values.*'data'", lambda d: scatter(d, data=d)),
    (TypeError, "missing.*'src'", lambda d: strew.scatter(d, I)),
    (TypeError, "at most 3", lambda d: strew.gather(d, I, 0, d)),
    (TypeError, "real floats", lambda d: strew.propagate([[1]], [0], [0])),
    (TypeError, "x must hold real", lambda d: strew.propagate([[1]], [0], [0], weights=[0.5])),
    (TypeError, "src must hold real", lambda d: strew.segment_softmax([1j], [0])),
    (TypeError, "type of x", lambda d: strew.edge_dot([[1.0]], np.ones((1, 1), "f4"), [0], [0])),
    (
        TypeError,
        "datetime64.*not reduced",
        lambda d: strew.segment_reduce(np.zeros(1, "M8[s]"), [0]),
    ),
    (TypeError, "explain", lambda d: strew.explain(d)),
]


@pytest.mark.parametrize("layout", [np.array, np.asfortranarray, byte_swapped])
@pytest.mark.parametrize(("error", "message", "call"), BAD_CALLS)
def test_bad_call(error, message, call, layout):
    clean = np.arange(120, dtype=np.float32).reshape(3, 40)
    data = layout(clean)
    with pytest.raises(error, match=message) as raised:
        call(data)
    assert raised.type is error
    assert np.array_equal(data, clean)


@pytest.mark.parametrize("dtype", ["f4", ">f4"])
def test_a_failed_call_leaves_another_out_alone(dtype):
    data, out = np.ones((3, 4), "f4"), np.zeros((4, 3), dtype).T
    for call in (
        lambda: strew.index_put(data, np.s_[1:, [0, 9]], 5, out=out),
        lambda: strew.put_along_axis(data, [0, 12], 5, None, out=out),
        lambda: strew.gather_slices(data, [0, 1, 9], out=out),
        lambda: strew.segment_reduce(data, [0, 1, 9], 3, fill=1, out=out),
    ):
        with pytest.raises(IndexError):
            call()
        assert not out.any()


@pytest.mark.parametrize(
    "call",
    [
        lambda d, bounds: scatter(d, [[0, 3]], bounds=bounds),
        lambda d, bounds: strew.index_put(d, (1, -5), 1, out=d, bounds=bounds),
        lambda d, bounds: strew.index_put(d, (1, 2**70), 1, out=d, bounds=bounds),
        lambda d, bounds: strew.gather_slices(d, [2**70], bounds=bounds),
        lambda d, bounds: strew.put_along_axis(d.T, [0, 12], 1, None, out=d.T, bounds=bounds),
        lambda d, bounds: strew.propagate(d, [0, 3], [0, 1], out=d, bounds=bounds),
        lambda d, bounds: strew.Plan([0, 3], 3, bounds=bounds),
    ],
)
def test_on_the_cpu_deferring_raises_at_once(call):
    data = np.zeros((3, 4))
    with pytest.raises(IndexError) as raised:
        call(data, "raise")
    with pytest.raises(IndexError) as deferred:
        call(data, "defer")
    assert str(deferred.value) == str(raised.value)
    assert not data.any()
    assert strew.check() is None


@pytest.mark.parametrize("bounds", ["clip", "wrap"])
def test_clipping_or_wrapping_into_an_empty_axis(bounds):
    for index in (0, [0], 2**70):
        with pytest.raises(IndexError):
            strew.index_get(np.zeros(0), index, bounds=bounds)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("assign none Update", 3),
        ("add SUM", 11),
        ("mul multiply prod", 36),
        ("min aMin", 2),
        ("max amax", 6),
        ("MEAN", 3),
    ],
)
def test_reduction_names(names, expected):
    for name in names.split():
        assert strew.scatter([6], [0, 0], [2, 3], reduce=name) == [expected]


def test_a_plan_cannot_flatten_an_array_without_a_flat_view():
    with pytest.raises(TypeError, match="flat view"):
        strew.take_along_axis(np.zeros((2, 3)).T, strew.Plan([0], 6), None)
