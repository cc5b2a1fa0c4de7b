"""Inputs that other libraries have been reported to get wrong."""

import numpy as np
import pytest
from generators import BFLOAT16, INTEGERS, linux_only, run_python
from reference import assert_same_bits

import strew

NAN = np.nan


def f32(values):
    return np.array(values, np.float32)


@pytest.fixture(params=[1, 2, 7])
def threads(request):
    strew.set_num_threads(request.param)


def test_no_update_is_lost(threads):
    rows, ones = np.zeros((65536, 1), int), np.ones((65536, 16), np.float32)
    for _ in range(3):
        assert (strew.scatter_nd(np.zeros((1, 16), np.float32), rows, ones, "add") == 65536).all()


def test_no_row_is_torn(threads):
    rows = np.repeat(np.arange(625, dtype=np.float32), 65).reshape(625, 65)
    result = strew.scatter_slices(np.zeros((1, 65), np.float32), np.zeros(625, int), rows)
    assert (result == 624).all()


def test_order_does_not_drift(threads):
    normals = np.random.default_rng(0).standard_normal(400_000, np.float32)
    result = strew.scatter(f32([0]), np.zeros(400_000, int), normals, reduce="add")
    assert_same_bits(result, np.add.accumulate(normals)[-1:])


def test_expanded_index():
    index = np.broadcast_to([[1], [0], [1]], (3, 2))
    result = strew.scatter(np.zeros((2, 2)), index, [[1, 2], [4, 8], [16, 32]], reduce="add")
    assert result.tolist() == [[4, 8], [17, 34]]


def test_write_through_a_view():
    a = np.zeros((2, 2))
    strew.scatter(a[:, 1], [1], [5], out=a[:, 1])
    assert a.tolist() == [[0, 0], [0, 5]]


def test_smaller_index():
    result = strew.scatter(np.zeros((2, 2, 2)), [[[1], [0]]], [[[5], [6]]])
    assert result.tolist() == [[[0, 0], [6, 0]], [[5, 0], [0, 0]]]


def test_empty_index_still_copies_and_checks():
    assert strew.scatter(f32([4, 5]), [], []).tolist() == [4, 5]
    with pytest.raises(ValueError, match="rank"):
        strew.scatter(f32([4, 5]), [[]], [[]])


@pytest.mark.parametrize(
    ("dtype", "start", "updates", "reduce", "include_self", "expected"),
    [
        (BFLOAT16, 0, [3] * 400, "mean", False, 3),
        ("f2", 0, [1] * 3000, "add", True, 3000),
        ("i1", 0, [100, 100], "mean", False, 100),
        ("f2", 0, [40000, 40000], "mean", False, 40000),
        ("u8", 2**64 - 1, [2**64 - 1, 2**64 - 2], "mean", True, 2**64 - 2),
        ("i2", -7, [2], "mean", True, -3),
        ("f4", 1, [NAN, 2], "max", True, NAN),
        ("f4", 1, [2, NAN], "max", True, NAN),
        ("f4", 1, [NAN, 0], "min", True, NAN),
        ("c8", 1, [1j], "max", True, 1),
        ("c8", 1, [NAN, 5], "max", True, NAN),
        ("f4", 1, [-0.0], "add", False, -0.0),
        ("f4", 1, [-np.inf], "max", False, -np.inf),
    ],
)
def test_arithmetic(dtype, start, updates, reduce, include_self, expected):
    data, index = np.array([start], dtype), [0] * len(updates)
    result = strew.scatter(data, index, updates, reduce=reduce, include_self=include_self)
    assert_same_bits(result, np.array([expected], dtype))


def test_no_value_is_narrowed_silently():
    assert strew.scatter(np.zeros(2, np.uint8), [0, 1], [1, 2]).tolist() == [1, 2]
    with pytest.raises(ValueError, match="300"):
        strew.scatter(np.zeros(1, np.int8), [0], np.array([300]))


def test_bounds_are_checked_at_full_width():
    assert strew.scatter(np.zeros(260), np.array([150], np.uint8), [1]).nonzero()[0] == [150]
    for dtype in INTEGERS:
        largest = np.array([np.iinfo(dtype).max], dtype)
        with pytest.raises(IndexError, match=str(largest[0])):
            strew.gather(np.zeros(3), largest)


def test_offsets_beyond_32_bits():
    data = np.zeros((3, 2**30 + 8), np.uint8)
    strew.index_put(data, ([2], [1]), 5, "add", out=data)
    strew.scatter(data, [[0, 2]], 1, reduce="add", out=data)
    assert data[:, :2].tolist() == [[1, 0], [0, 0], [0, 6]]
    assert strew.gather_nd(data, [[2, 1]]) == [6]


def test_source_too_short():
    with pytest.raises(ValueError, match="smaller"):
        strew.scatter(np.zeros(3), [0, 1, 2], [1, 2])


def test_no_partial_write():
    data = f32([9, 9, 9])
    with pytest.raises(IndexError, match=r"(?=.*\b7\b)(?=.*position \D?2)(?=.*length 3)"):
        strew.scatter(data, [0, 1, 7], [1, 2, 3], reduce="max", include_self=False, out=data)
    assert data.tolist() == [9, 9, 9]


def test_inputs_that_overlap_the_target():
    a = f32([10, 20, 30, 40])
    assert strew.scatter(a, [1, 2, 3, 0], a, out=a).tolist() == [40, 10, 20, 30]
    index = np.array([1, 2, 3, 0])
    assert strew.scatter(index, index, [5, 6, 7, 8], out=index).tolist() == [8, 5, 6, 7]
    assert strew.gather(a, [3, 2, 1, 0], out=a).tolist() == [30, 20, 10, 40]
    assert strew.index_get(a, np.s_[::-1], out=a).tolist() == [40, 10, 20, 30]
    assert strew.scatter(a[::-1], [0], [1], out=a).tolist() == [1, 20, 10, 40]


THREADED_CALL = """
        import os
        def add_rows():
            index = np.arange(40_000) % 1000
            args = (np.zeros((1000, 64)), index, np.ones((40_000, 64)), 0, "add")
            assert strew.explain(strew.scatter_slices, *args).threads > 1
            return bool((strew.scatter_slices(*args) == 40).all())
        strew.set_num_threads(4)
"""


def test_fork_after_threaded_work():
    code = """
        assert add_rows()
        if (child := os.fork()) == 0:
            os._exit(0 if add_rows() else 1)
        print(os.waitpid(child, 0)[1], add_rows())
    """
    assert run_python(THREADED_CALL + code) == "0 True"


@linux_only
def test_affinity_allows_one_cpu():
    code = """
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(add_rows())
    """
    assert run_python(THREADED_CALL + code) == "True"


@linux_only
def test_threads_cannot_start():
    # With a default stack larger than any address space, pthread_create fails.
    code = """
        import ctypes
        libc, attributes = ctypes.CDLL(None), ctypes.create_string_buffer(256)
        libc.pthread_attr_init(attributes)
        libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(2**60))
        assert libc.pthread_setattr_default_np(attributes) == 0
        print(add_rows(), len(os.listdir("/proc/self/task")))
    """
    assert run_python(THREADED_CALL + code) == "True 1"
