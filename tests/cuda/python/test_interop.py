"""GPU arrays of each library, against the plain loop."""

import contextlib
import functools
import pickle
import types

import numpy as np
import pytest
import reference
from reference import assert_same_bits

import strew

ROWS, UPDATES, WIDTH = 7, 40, 8

_random = np.random.default_rng(0)
DATA = _random.standard_normal((ROWS, WIDTH), dtype=np.float32)
SRC = _random.standard_normal((UPDATES, WIDTH), dtype=np.float32)
INDEX = _random.integers(-ROWS, ROWS, UPDATES)
GROUPS = _random.integers(0, ROWS - 1, UPDATES).astype(np.int32)
ELEMENTS = _random.integers(0, ROWS, (UPDATES, WIDTH))
TUPLES = _random.integers(0, ROWS, (UPDATES, 2))

CALLS = {
    "scatter": lambda s, put: s.scatter(put(DATA), put(ELEMENTS), put(SRC), reduce="add"),
    "scatter of a scalar": lambda s, put: s.scatter(put(DATA), put(ELEMENTS), 0.1, reduce="mul"),
    "gather": lambda s, put: s.gather(put(DATA), put(ELEMENTS)),
    "gather_slices": lambda s, put: s.gather_slices(
        put(DATA), put(INDEX * 2), bounds="drop", fill=9
    ),
    "gather_slices of nothing": lambda s, put: s.gather_slices(put(DATA), put(INDEX[:0])),
    "index_put": lambda s, put: s.index_put(put(DATA), put(DATA > 0), 2.5),
    "index_get": lambda s, put: s.index_get(put(DATA), (put(INDEX), slice(None, None, -2))),
    "index_get of one": lambda s, put: s.index_get(put(DATA), (2, -1)),
    "scatter_nd": lambda s, put: s.scatter_nd(put(DATA), put(TUPLES), put(SRC[:, 0].copy()), "max"),
    "gather_nd": lambda s, put: s.gather_nd(put(DATA), put(TUPLES)),
    "put_along_axis": lambda s, put: s.put_along_axis(put(DATA), put(INDEX[:, None]), put(SRC), 0),
    "take_along_axis": lambda s, put: s.take_along_axis(put(DATA), put(INDEX), None),
    "segment_reduce": lambda s, put: s.segment_reduce(put(SRC), put(GROUPS), reduce="mean"),
    "propagate": lambda s, put: s.propagate(
        put(DATA), put(INDEX), put(GROUPS), weights=put(SRC[:, 0].copy())
    ),
    "propagate by channel": lambda s, put: s.propagate(
        put(DATA), put(INDEX), put(GROUPS), weights=put(SRC)
    ),
    "edge_dot": lambda s, put: s.edge_dot(put(DATA), put(DATA), put(INDEX), put(GROUPS)),
    "segment_softmax": lambda s, put: s.segment_softmax(put(SRC), put(GROUPS)),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_result_has_the_loops_bits_and_the_datas_library(library, call):
    result, like = call(strew, library.put), library.put(DATA)
    assert (type(result), result.device) == (type(like), like.device)
    assert_same_bits(library.get(result), call(reference, np.asarray))


@pytest.mark.parametrize("reduce", ["assign", "add", "mul", "min", "max", "mean"])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float64", "complex64"])
def test_types_and_reductions(library, dtype, reduce):
    data, src = ((abs(array) * 2).round(1).astype(dtype) for array in (DATA, SRC))
    result = strew.scatter_slices(*map(library.put, (data, INDEX, src)), reduce=reduce)
    assert_same_bits(library.get(result), reference.scatter_slices(data, INDEX, src, reduce=reduce))


@pytest.mark.parametrize(
    ("reduce", "dtype"),
    [("count", None), ("first", None), ("std", "f8"), ("logsumexp", None), ("max", "f2")],
)
def test_statistics(library, reduce, dtype):
    src, keywords = np.where(SRC > 1, np.nan, SRC), {"dtype": dtype, "skip_nan": True}
    result = strew.segment_reduce(library.put(src), library.put(GROUPS), ROWS, reduce, **keywords)
    expected = reference.segment_reduce(src, GROUPS, ROWS, reduce, **keywords)
    assert_same_bits(library.get(result), expected)


def test_positions(library):
    src, groups = library.put(SRC), library.put(GROUPS)
    found = strew.segment_reduce(src, groups, ROWS, "min", fill=3, return_arg=True)
    expected = reference.segment_reduce(SRC, GROUPS, ROWS, "min", fill=3, return_arg=True)
    for result, wanted in zip(found, expected, strict=True):
        assert_same_bits(library.get(result), wanted)


def test_plans(library):
    ordered = np.sort(GROUPS)
    offsets = np.searchsorted(ordered, np.arange(ROWS + 1))
    for plan, groups in [
        (strew.Plan(library.put(GROUPS), ROWS), GROUPS),
        (strew.Plan.from_offsets(library.put(offsets)), ordered),
    ]:
        result = strew.segment_reduce(library.put(SRC), plan)
        assert_same_bits(library.get(result), reference.segment_reduce(SRC, groups, ROWS))


def test_values_of_another_type_are_converted(library):
    src = SRC.astype(np.float64) / 3
    result = strew.scatter_slices(*map(library.put, (DATA, INDEX, src)), reduce="add")
    expected = reference.scatter_slices(DATA, INDEX, src.astype(np.float32), reduce="add")
    assert_same_bits(library.get(result), expected)


def test_weights_and_fill_of_another_type_are_converted(library):
    put, weights = library.put, SRC[:, 0].astype(np.float64)
    result = strew.propagate(put(DATA), put(INDEX), put(GROUPS), weights=put(weights), fill=put(7))
    expected = reference.propagate(DATA, INDEX, GROUPS, weights=SRC[:, 0], fill=7)
    assert_same_bits(library.get(result), expected)


def test_a_plan_is_pickled_with_its_device(mutable_library):
    put = mutable_library.put
    plan = pickle.loads(pickle.dumps(strew.Plan(put(BAD_INDEX), ROWS, bounds="drop")))
    expected = reference.segment_reduce(SRC, BAD_INDEX, ROWS, bounds="drop")
    assert_same_bits(mutable_library.get(strew.segment_reduce(put(SRC), plan)), expected)


def test_flattening_an_array_that_has_no_flat_view(mutable_library):
    put, get = mutable_library.put, mutable_library.get
    view, values = put(DATA)[:, 1:4], SRC.astype(np.float64).reshape(-1)
    for options in ({"bounds": "wrap"}, {"bounds": "drop", "allow_negative": False}):
        read = strew.take_along_axis(view, put(INDEX * 4), None, **options)
        expected = strew.take_along_axis(DATA[:, 1:4].copy(), INDEX * 4, None, **options)
        assert_same_bits(get(read), expected)
    result = strew.put_along_axis(view, put(INDEX), put(values), None, "add", broadcast=False)
    expected = strew.put_along_axis(DATA[:, 1:4].copy(), INDEX, values[:UPDATES], None, "add")
    assert_same_bits(get(result), expected)
    assert get(strew.take_along_axis(view, 4, None)) == DATA[1, 2]


def test_reading_into_a_part_of_the_data(mutable_library):
    put = mutable_library.put
    data = put(DATA)
    strew.gather_slices(data, put(np.array([1, 0])), out=data[:2])
    assert_same_bits(mutable_library.get(data), DATA[[1, 0, *range(2, ROWS)]])


def test_new_results_share_no_memory(library):
    data = library.put(DATA)
    results = [strew.index_get(data, (row, 0)) for row in range(ROWS)]
    assert [library.get(result) for result in results] == list(DATA[:, 0])


def test_in_place_through_a_view(mutable_library):
    put, expected = mutable_library.put, DATA.copy()
    data = put(DATA)
    view = data[:, 1::2]
    assert strew.scatter_slices(view, put(INDEX), put(SRC)[:, :4], reduce="add", out=view) is view
    expected[:, 1::2] = reference.scatter_slices(DATA[:, 1::2], INDEX, SRC[:, :4], reduce="add")
    assert_same_bits(mutable_library.get(data), expected)


def test_bad_index_has_the_cpus_message_and_changes_nothing(mutable_library):
    put, index = mutable_library.put, INDEX.copy()
    index[[5, 30]] = 70, -80
    with pytest.raises(IndexError) as on_cpu:
        strew.scatter_slices(DATA, index, SRC, reduce="add")
    data = put(DATA)
    with pytest.raises(IndexError) as on_gpu:
        strew.scatter_slices(data, put(index), put(SRC), reduce="add", out=data)
    assert str(on_gpu.value) == str(on_cpu.value)
    assert_same_bits(mutable_library.get(data), DATA)


def test_operands_on_two_devices_are_refused(gpu_library):
    library = gpu_library
    with pytest.raises(ValueError, match="cuda:0"):
        strew.gather_slices(library.put(DATA), INDEX)
    with pytest.raises(ValueError, match="cuda:0"):
        strew.gather_slices(DATA, library.put(INDEX))
    with pytest.raises(ValueError, match="cuda:0"):
        strew.segment_reduce(library.put(SRC), strew.Plan(GROUPS, ROWS))


def test_explain_names_the_back_end(library):
    data = library.put(DATA)
    how = strew.explain(strew.gather_slices, data, library.put(INDEX))
    assert (how.instruction_set == "cuda") == library.on_gpu


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64", "complex128"])
def test_cupys_negative_strides(dtype):
    import cupy

    data, src = (abs(array * 2).astype(dtype) for array in (DATA, SRC))
    target = cupy.asarray(data)
    view, index, values = target[::-1, ::-1], cupy.asarray(INDEX)[::-1], cupy.asarray(src)[::-1]
    strew.scatter_slices(view, index, values, reduce="add", out=view)
    expected = reference.scatter_slices(data[::-1, ::-1], INDEX[::-1], src[::-1], reduce="add")
    assert_same_bits(target.get(), expected[::-1, ::-1])


# ---- Deferred checks ----

BAD_INDEX = np.where(np.arange(UPDATES) % 25 == 5, 70 + np.arange(UPDATES), INDEX)
BAD_ELEMENTS = np.repeat(BAD_INDEX[:, None], WIDTH, 1)

BAD_CALLS = {
    "scatter": lambda s, put: s.scatter(put(DATA), put(BAD_ELEMENTS), put(SRC), reduce="add"),
    "scatter_slices": lambda s, put: s.scatter_slices(put(DATA), put(BAD_INDEX), put(SRC)),
    "gather": lambda s, put: s.gather(put(DATA), put(BAD_ELEMENTS)),
    "gather_slices": lambda s, put: s.gather_slices(put(DATA), put(BAD_INDEX), fill=9),
    "index_get": lambda s, put: s.index_get(put(DATA), (put(INDEX), put(BAD_INDEX))),
    "segment_reduce": lambda s, put: s.segment_reduce(put(SRC), put(BAD_INDEX), ROWS, fill=9),
    "two passes": lambda s, put: s.segment_reduce(put(SRC), put(BAD_INDEX), ROWS, "var", fill=9),
    "propagate": lambda s, put: s.propagate(put(DATA), put(BAD_INDEX), put(GROUPS)),
    "edge_dot": lambda s, put: s.edge_dot(
        put(DATA), put(DATA), put(GROUPS), put(BAD_INDEX), fill=9
    ),
    "segment_softmax": lambda s, put: s.segment_softmax(put(SRC), put(BAD_INDEX), ROWS, fill=9),
}


class Deferring:
    """strew's functions, with "defer" as their default."""

    def __getattr__(self, name):
        return functools.partial(getattr(strew, name), bounds="defer")


def message_of(action):
    with pytest.raises(IndexError) as raised:
        action()
    return str(raised.value)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_deferring_changes_no_result(library, call):
    result = call(Deferring(), library.put)
    strew.check()
    assert_same_bits(library.get(result), call(reference, np.asarray))


@pytest.mark.parametrize("call", BAD_CALLS.values(), ids=BAD_CALLS)
def test_a_deferred_error_gives_zeros_and_then_the_cpus_message(gpu_library, call):
    result = gpu_library.get(call(Deferring(), gpu_library.put))
    assert message_of(strew.check) == message_of(lambda: call(strew, np.asarray))
    assert strew.check() is None
    assert result.size > 0
    assert not any(result.tobytes())


def test_a_deferred_error_leaves_out_alone(mutable_library):
    if not mutable_library.on_gpu:
        pytest.skip("needs a device")
    put = mutable_library.put
    data, other = put(DATA), put(DATA * 2)
    for out, expected in [(data, DATA), (other, DATA * 2)]:
        strew.scatter_slices(data, put(BAD_INDEX), put(SRC), reduce="add", out=out, bounds="defer")
        assert "index 75 at position 5" in message_of(strew.check)
        assert_same_bits(mutable_library.get(out), expected)


@pytest.mark.parametrize("bounds", ["raise", "defer"])
def test_a_later_call_raises_the_recorded_error_once(gpu_library, bounds):
    data, index, bad = map(gpu_library.put, (DATA, INDEX, BAD_INDEX))
    gpu_library.get(strew.gather_slices(data, bad, bounds="defer"))  # This waits for the call.
    dropping = strew.gather_slices(data, index, bounds="drop")
    assert "index 75" in message_of(lambda: strew.gather_slices(data, index, bounds=bounds))
    for result in (dropping, strew.gather_slices(data, index, bounds=bounds)):
        assert_same_bits(gpu_library.get(result), DATA[INDEX])


def test_a_deferred_plan_passes_its_error_to_every_call(gpu_library):
    put, get = gpu_library.put, gpu_library.get
    plan = strew.Plan(put(INDEX), ROWS, bounds="defer")
    expected = reference.segment_reduce(SRC, INDEX, ROWS)
    assert_same_bits(get(strew.segment_reduce(put(SRC), plan)), expected)
    plan = strew.Plan(put(BAD_INDEX), ROWS, bounds="defer")
    assert "index 75 at position 5" in message_of(strew.check)
    for _ in range(2):
        result = get(strew.segment_reduce(put(SRC), plan, fill=9))
        assert "index 75 at position 5" in message_of(strew.check)
        assert not result.any()


# ---- CuPy's graphs ----


@contextlib.contextmanager
def cupy_capture():
    """Yields an object whose `replay` runs the block's work again, once the block has ended."""
    import cupy

    captured = types.SimpleNamespace()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        try:
            yield captured
        finally:
            graph = stream.end_capture()

    def replay():
        with stream:
            graph.launch()
        stream.synchronize()

    captured.replay = replay


class Foreign:
    """An array of a library that strew does not know."""

    def __init__(self, array):
        self.__dlpack_device__, self.array = array.__dlpack_device__, array

    def __dlpack__(self, **keywords):
        raise AssertionError("exporting may queue work, so the refusal must come first")


def test_waits_in_python_do_not_break_cupys_capture():
    import cupy

    data, index, src, wide, fill = map(cupy.asarray, (DATA, INDEX, SRC, SRC.astype("f8"), 7))
    out = cupy.asarray(DATA)
    strew.scatter_slices(data, index, src, reduce="add", out=out, bounds="defer")
    strew.scatter_slices(data, index, 0, out=out)
    strew.check()
    waiting = {
        "convert src": lambda: strew.scatter_slices(data, index, wide, out=out, bounds="defer"),
        "convert fill": lambda: strew.gather_slices(data, index, fill=fill, bounds="drop"),
        "convert indices": lambda: strew.take_along_axis(data[:, :3], index, None, bounds="defer"),
        "index is from another": lambda: strew.gather_slices(data, Foreign(index), bounds="defer"),
        "stream of data": lambda: strew.gather_slices(Foreign(data), index, bounds="defer"),
        "deferred error": strew.check,
    }
    with cupy_capture() as captured:
        for reason, call in waiting.items():
            with pytest.raises(RuntimeError, match=f"cannot be captured .*{reason}"):
                call()
        strew.scatter_slices(data, index, src, reduce="add", out=out, bounds="defer")
    captured.replay()
    assert_same_bits(out.get(), reference.scatter_slices(DATA, INDEX, SRC, reduce="add"))
