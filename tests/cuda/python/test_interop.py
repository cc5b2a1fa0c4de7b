"""GPU arrays of each library, against the plain loop."""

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


def test_operands_on_two_devices_are_refused(library):
    if not library.on_gpu:
        pytest.skip("needs two devices")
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
