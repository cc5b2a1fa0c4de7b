"""A few elements never cost a whole array, whatever its byte order, type or overlap.

Each large array here has readable pages only at its two ends, so that touching any other part of it
ends the process.
"""

import sys
import textwrap

import numpy as np
import pytest
from generators import BFLOAT16, DTYPES, byte_swapped, run_python

import strew

GUARDED = """
import ctypes, mmap
def guarded(dtype):
    size, end = 2**30, 2**20
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    array = np.frombuffer(memory, dtype)
    middle = ctypes.c_void_p(array.ctypes.data + end)
    assert ctypes.CDLL(None).mprotect(middle, ctypes.c_size_t(size - 2 * end), 0) == 0
    return array
"""

PROGRAMS = {
    "reading a byte-swapped array": """
        for dtype in ">i2", ">f4", ">c16", ">M8[s]", ">U2", ">U8", [("a", ">i2"), ("b", "<i2")]:
            data = guarded(dtype)
            data[[0, -1]] = np.array([1, 2]).astype(dtype)
            assert (strew.gather(data, [-1, 0]) == data[[-1, 0]]).all()
            rows = data.reshape(-1, 4)
            assert (strew.index_get(rows, np.s_[[0, -1], ::3]) == rows[[0, -1], ::3]).all()
            assert (strew.take_along_axis(rows.T, [-1, 0], None) == data[[-1, 0]]).all()
    """,
    "updating a byte-swapped array": """
        data = guarded(">f4").reshape(-1, 4)
        for reduce, expected in dict(assign=4, add=10, mul=80, min=2, mean=8 / 3).items():
            strew.index_put(data, ([-1, -1], [False, True, False, False]), [2, 4], reduce, out=data)
            assert data[-1].tolist() == [0, np.float32(expected), 0, 0]
    """,
    "an out inside the data": """
        data = guarded("f8")
        data[:3] = 1, 2, 3
        strew.gather(data, [2, 0, 1], out=data[:3])
        strew.index_get(data, np.s_[[1, 0]], out=data[-4::2])
        assert (data[:3].tolist(), data[-4:].tolist()) == ([3, 1, 2], [1, 0, 3, 0])
    """,
    "an out inside the rows that are propagated": """
        x = guarded("f4").reshape(-1, 2)
        x[:2] = [1, 2], [3, 4]
        strew.propagate(x, [0, 1, 1], [1, 0, 1], 2, out=x[:2])
        assert x[:2].tolist() == [[3, 4], [4, 6]]
    """,
    "the corner of a src of another type": """
        for dtype in "f8", ">f4", "i2", ">u8":
            src = guarded(dtype).reshape(-1, 4)
            src[:2] = [1, 2, 3, 4], [5, 6, 7, 8]
            result = strew.scatter(np.zeros((2, 2), "f4"), [[1, 0], [0, 1]], src)
            assert result.tolist() == [[5, 2], [1, 6]]
            data = np.zeros((2, 2), "f4").T
            result = strew.put_along_axis(data, [2, 1], src.reshape(-1), None, broadcast=False)
            assert result.tolist() == [[0, 2], [1, 0]]
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_only_what_is_addressed_is_touched(name):
    run_python(GUARDED + textwrap.dedent(PROGRAMS[name]))


def test_the_smaller_of_an_input_and_the_result_is_copied():
    memory, index = np.zeros(10**6), np.zeros(10**6, int)
    for data, count in (memory[:10], 10**6), (memory, 10):
        how = strew.explain(strew.gather, data, index[:count], out=memory[:count])
        assert how.scratch_bytes == 0


def test_a_broadcast_value_is_converted_once():
    data, index = np.zeros((2, 1000), "f4"), np.zeros(2000, int)
    src = np.broadcast_to(np.ones(1000, ">f8"), (2000, 1000))
    assert strew.explain(strew.scatter_slices, data, index, src, out=data).scratch_bytes < 10**5


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_ordinary_small_calls_run_no_python(dtype):
    data, index = np.zeros((3, 2), dtype).T, np.array([1, 0])
    swapped, swapped_index = byte_swapped(data), byte_swapped(index)
    values = [1, True, np.uint8(1), [1, 0, 1], (1, 0, True), np.ones(3, ">i2")]
    if dtype.kind not in "biu":
        values += [0.5, np.float32(2), BFLOAT16.type(2), [0.5, 1, 2], np.ones(3, BFLOAT16)]
    entered = []
    sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code))
    try:
        for value in values:
            strew.index_put(data, [[1], [0]], value, "add", out=data)
            strew.scatter_slices(swapped, swapped_index, value, 0, "max", out=swapped)
            strew.put_along_axis(data, [5, 0, 1], value, None)
        strew.take_along_axis(swapped, [5, 9], None, bounds="drop", fill=np.int8(1))
    finally:
        sys.setprofile(None)
    assert entered == []
