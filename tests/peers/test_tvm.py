"""strew against TVM's `scatter_elements`, compiled by LLVM for this CPU."""

import numpy as np
import pytest
import tvm
from comparing import Difference, assert_same_bits, element_cases
from hypothesis import given, settings
from tvm import te, topi

import strew


def scatter_elements(data, index, src, axis, reduce):
    inputs = [te.placeholder(array.shape, array.dtype.name) for array in (data, index, src)]
    function = te.create_prim_func([*inputs, topi.scatter_elements(*inputs, axis, reduce)])
    out = tvm.runtime.empty(data.shape, data.dtype.name)
    tvm.compile(function, target="llvm")(*map(tvm.runtime.tensor, (data, index, src)), out)
    return out.numpy()


@pytest.mark.parametrize("reduce", ["update", "add", "mul", "min", "max"])
@settings(max_examples=40)  # each one is compiled
@given(element_cases(["f4", "f8", "i4", "i8"], negative=True, smaller=False, min_updates=1))
def test_scatter_elements(reduce, case):
    assert_same_bits(strew.scatter(*case, reduce), scatter_elements(*case, reduce))


def difference(reduce, data, index, src, theirs, ours, dtype="f4", axis=0):
    arguments = (np.array(data, dtype), np.array(index), np.array(src, dtype), axis, reduce)
    return Difference(
        lambda: scatter_elements(*arguments), theirs, lambda: strew.scatter(*arguments), ours
    )


DIFFERENCES = {
    "mean": difference("mean", [1], [0, 0], [2, 6], [3.75], [3.0]),
    "integer mean": difference("mean", [-7], [0], [2], RuntimeError, [-3], "i8"),
    "nan": difference("max", [1], [0, 0], [np.nan, 2], [2.0], [np.nan]),
    "zeros": difference("max", [0], [0], [-0.0], [-0.0], [0.0]),
    "halves": difference("add", [0], [0] * 3000, [1] * 3000, [2048.0], [3000.0], "f2"),
    # The stray write stays inside the output.
    "bad index": difference("update", [[0], [0]], [[1]], [[5]], [[0], [5]], IndexError, "i8", 1),
    "smaller index": difference(
        "update",
        [[[0, 0], [0, 0]]],
        [[[0], [0]]],
        [[[5], [6]]],
        [[[5, 6], [0, 0]]],
        [[[5, 0], [6, 0]]],
        "i8",
    ),
}


@pytest.mark.parametrize("name", DIFFERENCES)
def test_difference(name):
    DIFFERENCES[name].check()
