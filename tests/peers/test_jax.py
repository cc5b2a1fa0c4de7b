"""strew against JAX's `at` and segment functions on the CPU."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from comparing import Difference, assert_same_bits, random_values

import strew

METHODS = {"assign": "set", "add": "add", "mul": "multiply", "min": "min", "max": "max"}


def operands(dtype, reach):
    rng = np.random.default_rng(reach)
    data, src = random_values(rng, (7, 3), dtype), random_values(rng, (30, 3), dtype)
    return jnp.array(data), jnp.array(rng.integers(-reach, reach, 30)), jnp.array(src)


@pytest.mark.parametrize("dtype", ["f4", "i4"])
@pytest.mark.parametrize("mode", ["drop", "clip"])
@pytest.mark.parametrize("reduce", METHODS)
def test_at(reduce, mode, dtype):
    data, index, src = operands(dtype, 12)
    expected = getattr(data.at[index], METHODS[reduce])(src, mode=mode)
    assert_same_bits(strew.index_put(data, index, src, reduce, bounds=mode), expected)


def test_reading_out_of_range():
    data, index, _ = operands("f4", 12)
    assert_same_bits(strew.index_get(data, index, bounds="clip"), data[index])
    filled = strew.gather_slices(data, index, bounds="drop", fill=np.nan)
    assert_same_bits(filled, jnp.take(data, index, 0))
    index = jnp.tile(index[:, None], 3)
    filled = strew.take_along_axis(data, index, 0, bounds="drop", fill=np.nan)
    assert_same_bits(filled, jnp.take_along_axis(data, index, 0))


@pytest.mark.parametrize(
    ("reduce", "identity"), [("sum", 0), ("prod", 1), ("min", np.inf), ("max", -np.inf)]
)
def test_segments(reduce, identity):
    _, index, src = operands("f4", 25)
    actual = strew.segment_reduce(
        src, index, 20, reduce, fill=identity, bounds="drop", allow_negative=False
    )
    assert_same_bits(actual, getattr(jax.ops, f"segment_{reduce}")(src, index, 20))


def at_difference(reduce, data, index, src, theirs, ours):
    return Difference(
        lambda: getattr(data.at[np.array(index)], METHODS[reduce])(src),
        theirs,
        lambda: strew.index_put(data, index, src, reduce),
        ours,
    )


def segment_difference(reduce, src, index, theirs, ours):
    src, index = jnp.array(src), jnp.array(index)
    return Difference(
        lambda: getattr(jax.ops, f"segment_{reduce}")(src, index, 2),
        theirs,
        lambda: strew.segment_reduce(src, index, 2, reduce),
        ours,
    )


PAIR, BEYOND = jnp.array([5.0, 6.0]), jnp.array([2])
DIFFERENCES = {
    "writing out of range": at_difference("add", PAIR, [2], 1, [5.0, 6.0], IndexError),
    "reading out of range": Difference(
        lambda: PAIR[BEYOND], [6.0], lambda: strew.index_get(PAIR, BEYOND), IndexError
    ),
    "taking out of range": Difference(
        lambda: jnp.take(PAIR, BEYOND),
        [np.nan],
        lambda: strew.gather_slices(PAIR, BEYOND),
        IndexError,
    ),
    "64-bit index": at_difference("add", PAIR, [2**32 + 1], 1, [5.0, 7.0], IndexError),
    "float16": at_difference("add", jnp.zeros(1, "f2"), [0] * 3000, 1, [2048.0], [3000.0]),
    "bfloat16": at_difference("add", jnp.zeros(1, "bfloat16"), [0] * 400, 1, [256.0], [400.0]),
    "subnormals": at_difference("add", jnp.zeros(1), [0, 0], 2.0**-140, [0.0], [2.0**-139]),
    "complex order": at_difference("max", jnp.array([1 + 0j]), [0], -5, [1 + 0j], [-5 + 0j]),
    "integer too large": at_difference(
        "assign", jnp.zeros(1, "i1"), [0], jnp.array([300]), [44], ValueError
    ),
    "empty segment": segment_difference("max", [1.0], [0], [1.0, -np.inf], [1.0, 0.0]),
    "negative segment": segment_difference("sum", [1.0], [-1], [0.0, 0.0], [0.0, 1.0]),
    "identity of sum": segment_difference("sum", [-0.0], [0], [0.0, 0.0], [-0.0, 0.0]),
}


@pytest.mark.filterwarnings("ignore:scatter inputs have incompatible types")
@pytest.mark.parametrize("name", DIFFERENCES)
def test_difference(name):
    DIFFERENCES[name].check()
