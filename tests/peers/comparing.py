"""What the comparisons with every peer share."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pytest
import reference
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

generators = st.integers(0, 2**32).map(np.random.default_rng)


def assert_same_bits(actual, expected):
    reference.assert_same_bits(np.asarray(actual), np.asarray(expected))


def random_values(rng, shape, dtype):
    """Floats whose sums depend on their order, and small integers. Only a bool is ever zero."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind == "c":  # whole parts, so that a peer's fused multiply-add changes nothing
        parts = rng.choice([-2, -1, 1, 2], (2, *shape))
        return np.asarray(parts[0] + 1j * parts[1], dtype)
    if dtype.kind in "iu":
        return np.asarray(rng.integers(1, 8, shape) * rng.choice([-1, 1], shape)).astype(dtype)
    return np.asarray(rng.standard_normal(shape)).astype(dtype)


@st.composite
def element_cases(draw, dtypes, *, negative=False, smaller=True, min_updates=0):
    """The data, index, src and axis of a `scatter`."""
    shape = draw(hnp.array_shapes(max_dims=4, max_side=5))
    axis = draw(st.integers(-len(shape), len(shape) - 1))
    index_shape = [draw(st.integers(1, side)) if smaller else side for side in shape]
    index_shape[axis] = draw(st.integers(min_updates, 9))
    rng, dtype = draw(generators), draw(st.sampled_from(dtypes))
    index = rng.integers(-shape[axis] if negative else 0, shape[axis], index_shape)
    return random_values(rng, shape, dtype), index, random_values(rng, index.shape, dtype), axis


class Difference(NamedTuple):
    """A row of docs/migrating.md. An outcome is a list of values or the class of an error."""

    peer: Callable[[], Any]
    peer_outcome: Any
    strew: Callable[[], Any]
    strew_outcome: Any

    def check(self):
        assert repr(self.peer_outcome) != repr(self.strew_outcome)
        check_outcome(self.peer, self.peer_outcome)
        check_outcome(self.strew, self.strew_outcome)


def check_outcome(call, outcome):
    if isinstance(outcome, type):
        with pytest.raises(outcome):
            call()
    else:
        # As text, NaN equals itself and the two zeros differ.
        assert repr(call().tolist()) == repr(outcome)
