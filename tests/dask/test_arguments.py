"""Arguments as users hold them, and the errors for bad ones."""

import inspect

import dask
import dask.array as da
import numpy as np
import pytest
from generators import run_python

import strew
import strew.dask
from strew.dask import gather_slices, scatter_slices, segment_reduce


def never_computed(shape, dtype):
    def fail(block):
        raise AssertionError("a chunk was computed")

    return da.zeros(shape, chunks=2).map_blocks(fail, meta=np.empty((0,) * len(shape), dtype))


DATA, SRC = never_computed((4, 3), "f4"), never_computed((5, 3), "f4")
INDEX = never_computed((5,), "i8")


@pytest.mark.parametrize("name", strew.dask.__all__)
def test_the_signature_is_the_cores_without_out(name):
    def parameters(module):
        listed = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, p.kind, p.name == "size" or p.default) for p in listed]

    assert parameters(strew.dask) == [entry for entry in parameters(strew) if entry[0] != "out"]


def test_results_are_lazy_and_keep_the_chunks():
    assert scatter_slices(DATA, INDEX, SRC).chunks == DATA.chunks
    assert gather_slices(DATA, INDEX).chunks == INDEX.chunks + DATA.chunks[1:]
    assert segment_reduce(SRC, INDEX, 7).chunks == ((7,), SRC.chunks[1])


class Sparse:
    """It has just enough of an array for Dask to take it as the type of the chunks."""

    shape, ndim, dtype = (0, 0), 2, np.dtype("f4")

    def __getitem__(self, _):
        return self


SPARSE = da.Array(SRC.dask, SRC.name, SRC.chunks, meta=Sparse())

REFUSED = {
    "sparse src": (TypeError, "src has .*Sparse", lambda: segment_reduce(SPARSE, INDEX, 4)),
    "sparse data": (TypeError, "data has .*Sparse", lambda: gather_slices(SPARSE, INDEX)),
    "reduction": (ValueError, "amax", lambda: scatter_slices(DATA, INDEX, SRC, reduce="median")),
    "bounds": (ValueError, "wrap", lambda: gather_slices(DATA, INDEX, bounds="skip")),
    "order": (ValueError, "exact", lambda: segment_reduce(SRC, INDEX, 4, order="fast")),
    "axis": (np.exceptions.AxisError, "2", lambda: gather_slices(DATA, INDEX, 2)),
    "short src": (ValueError, "broadcast", lambda: scatter_slices(DATA, INDEX, SRC[:4])),
    "short index": (ValueError, "shape", lambda: segment_reduce(SRC, INDEX[:1], 4)),
    "float index": (TypeError, "index", lambda: gather_slices(DATA, SRC)),
    "bool index": (TypeError, "index", lambda: gather_slices(DATA, INDEX > 0)),
    "float src": (TypeError, "float32", lambda: scatter_slices(INDEX, INDEX, SRC[:, 0])),
    "wide scalar": (ValueError, "300", lambda: scatter_slices(INDEX.astype("i1"), INDEX, 300)),
    "no size": (TypeError, "size", lambda: segment_reduce(SRC, INDEX, None)),
    "negative size": (ValueError, "size", lambda: segment_reduce(SRC, INDEX, -1)),
    "positions of a sum": (ValueError, "min", lambda: segment_reduce(SRC, INDEX, 4, return_arg=1)),
    "unknown chunks": (ValueError, "chunk_sizes", lambda: gather_slices(DATA, INDEX[INDEX > 0])),
    "masked": (TypeError, "masked", lambda: gather_slices(np.ma.zeros(3), INDEX)),
    "lazily masked": (TypeError, "masked", lambda: gather_slices(da.ma.masked_array(DATA), INDEX)),
    "masked rows": (TypeError, "masked", lambda: gather_slices([np.ma.zeros(3)], INDEX)),
    "plan": (TypeError, "Plan", lambda: gather_slices(DATA, strew.Plan([0], 4))),
    "objects": (TypeError, "object", lambda: gather_slices(np.array([None]), INDEX)),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_arguments_are_refused_before_anything_is_computed(name):
    error, words, call = REFUSED[name]
    with pytest.raises(error, match=words):
        call()


def test_a_bad_index_is_named_by_its_position_in_the_whole_array():
    index = np.zeros(100, "i8")
    index[57] = 9
    message = "index 9 at position 57 is out of range for axis 0 of length 4"
    with pytest.raises(IndexError, match=message):
        gather_slices(da.zeros(4, chunks=1), da.from_array(index, 10)).compute()
    lazy = gather_slices(da.zeros(4, chunks=1), index)
    with pytest.raises(IndexError, match=message):
        lazy.compute()
    with pytest.raises(IndexError, match=r"position \(5, 7\)"):
        gather_slices(da.zeros(4), da.from_array(index.reshape(10, 10), 3)).compute()
    index[58:] = 11
    with pytest.raises(IndexError, match=message):
        scatter_slices(da.zeros(4, chunks=1), da.from_array(index, 10), 1).compute()


@pytest.mark.parametrize("reduce", ["add", "max", "count"])
def test_one_stray_value_in_a_chunk_that_fills_its_block(reduce):
    src, index = np.arange(100.0), np.arange(100) % 3

    def lazy(**options):
        return segment_reduce(src, da.from_array(index, 50), 4, reduce, **options).compute()

    for stray, options in [
        (-1, {}),
        (-1, {"bounds": "drop", "allow_negative": False}),
        (9, {"bounds": "clip"}),
    ]:
        index[57] = stray
        assert (lazy(**options) == strew.segment_reduce(src, index, 4, reduce, **options)).all()
    with pytest.raises(IndexError, match="index 9 at position 57 "):
        lazy()


def test_an_index_is_compared_at_full_width():
    huge = np.array([2**64 - 1], "u8")
    assert gather_slices(np.arange(260), np.array([-1], "i1")).compute() == [259]
    assert gather_slices(np.arange(7), huge, bounds="wrap").compute() == [(2**64 - 1) % 7]
    with pytest.raises(IndexError, match=str(2**64 - 1)):
        gather_slices(np.arange(7), huge).compute()


def test_lists_and_scalars():
    assert scatter_slices([4, 5], [], []).compute().tolist() == [4, 5]
    assert scatter_slices(np.zeros(2, "u1"), [1, 0], [1, 2]).compute().tolist() == [2, 1]
    assert scatter_slices([[1.0, 2.0]], 1, 5, axis=1).compute().tolist() == [[1, 5]]
    assert segment_reduce([1, 2, 3], range(3), np.int8(4), fill=7).compute().tolist() == [
        1,
        2,
        3,
        7,
    ]


def test_values_are_converted_as_the_core_does():
    just_over_half_a_step = da.full(1, 2**-24 + 2**-50)
    assert scatter_slices(np.ones(1, "f4"), [0], just_over_half_a_step, 0, "add").compute() == [1]
    with pytest.raises(ValueError, match="300"):
        scatter_slices(np.zeros(1, "i1"), [0], da.full(1, 300)).compute()


def test_swapped_bytes():
    data, index = np.array([1, 2], ">f4"), np.array([1, 1], ">i4")
    results = {
        (1, 5): scatter_slices(data, index, data, reduce="add"),
        (2, 2): gather_slices(data, index),
        (0, 1.5): segment_reduce(data, index, 2, "mean"),
    }
    for expected, lazy in results.items():
        assert lazy.dtype == lazy.compute().dtype == np.dtype("f4")
        assert tuple(lazy.compute()) == expected


def test_dates():
    days = np.array(["2020-01-01", "2021-01-01"], "M8[D]")
    assert (scatter_slices(days, [1, 0], days).compute() == days[::-1]).all()
    assert gather_slices(days, [5], bounds="drop").compute() == np.datetime64("1970-01-01")


def test_calls_that_differ_in_one_option_share_no_task():
    variants = [{}, {"reduce": "add"}, {"reduce": "add", "include_self": False}, {"bounds": "wrap"}]
    lazies = [
        scatter_slices([1, 1], [0, 0, 3], [2, 3, 4], **{"bounds": "drop", **v}) for v in variants
    ]
    assert da.stack(lazies).compute().tolist() == [[3, 1], [6, 1], [5, 1], [3, 4]]


@pytest.mark.skipif(dask.__version__.startswith("2025.1."), reason="Dask itself fails in this mode")
def test_query_planning_is_refused_by_name():
    code = """
        import dask
        dask.config.set({"array.query-planning": True})
        try:
            import strew.dask
        except ImportError as error:
            print(error)
    """
    assert "set 'array.query-planning' to False" in run_python(code)
