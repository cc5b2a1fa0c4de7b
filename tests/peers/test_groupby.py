"""group_reduce against pandas and numbagg, and the manual's example with xarray."""

import doctest
from pathlib import Path

import numbagg
import numpy as np
import pandas as pd
import pytest
from comparing import Difference, generators
from hypothesis import given, settings
from hypothesis import strategies as st

from strew import group_reduce

NAN = np.nan
SHARED = ["sum", "prod", "mean", "var", "std", "min", "max", "first", "last", "count"]
SIZE = 5


def sample(rng, shape, count):
    """Values with gaps and ties, and labels of which some are missing."""
    values = rng.choice(rng.normal(size=20), shape)
    return np.where(rng.random(shape) < 0.3, NAN, values), rng.integers(-1, SIZE, count)


def by_pandas(values, labels, reduce, **options):
    """A categorical gives a row to a group that has no label, and none to the label -1."""
    groups = pd.Categorical.from_codes(labels, range(SIZE))
    return getattr(pd.Series(values).groupby(groups, observed=False), reduce)(**options).to_numpy()


def by_numbagg(values, labels, reduce, **options):
    function = getattr(numbagg, f"group_nan{reduce}")
    return function(np.asarray(values), np.asarray(labels), **{"num_labels": SIZE} | options)


@given(generators, st.integers(0, 40), st.sampled_from(SHARED), st.booleans())
def test_pandas(rng, count, reduce, skip_nan):
    values, labels = sample(rng, count, count)
    ddof = {"ddof": int(rng.integers(3))} if reduce in ("var", "std") else {}
    skipna = {} if reduce == "count" else {"skipna": skip_nan}
    ours = group_reduce(values, labels, reduce, size=SIZE, skip_nan=skip_nan or not skipna, **ddof)
    theirs = by_pandas(values, labels, reduce, **ddof, **skipna)
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12, strict=True)


@given(generators, st.sampled_from([*SHARED, "argmin", "argmax"]))
def test_pandas_on_nullable_integers(rng, reduce):
    column = pd.Series(rng.integers(-3, 4, 40), dtype="Int64")
    labels = rng.permutation(40) % SIZE
    # Each group keeps its first member, since pandas has no position for an empty one.
    column[(rng.random(40) < 0.3) & pd.Series(labels).duplicated()] = None
    ddof = {"ddof": 0} if reduce in ("var", "std") else {}
    theirs = by_pandas(column, labels, reduce.replace("arg", "idx"), **ddof)
    np.testing.assert_allclose(group_reduce(column, labels, reduce), theirs, atol=1e-12)


@pytest.mark.parametrize("reduce", ["sum", "mean", "var", "max", "last", "argmin"])
@settings(max_examples=50)
@given(generators, st.integers(1, 30), st.integers(0, 2))
def test_numbagg(reduce, rng, count, axis):
    values, labels = sample(rng, np.insert(rng.integers(1, 4, 2), axis, count), count)
    ddof = {"ddof": int(rng.integers(2))} if reduce == "var" else {}
    theirs = np.moveaxis(by_numbagg(values, labels, reduce, axis=axis, **ddof), -1, axis)
    ours = group_reduce(values, labels, reduce, size=SIZE, axis=axis, **ddof)
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)


def first_group(peer, values, reduce, theirs, ours, **options):
    labels = np.zeros(len(values), int)
    return Difference(
        lambda: peer(values, labels, reduce.replace("arg", "idx"))[:1],
        theirs,
        lambda: group_reduce(values, labels, reduce, **options),
        ours,
    )


DIFFERENCES = {
    "pandas' ddof": first_group(by_pandas, [1.0, 3.0], "var", [2.0], [1.0]),
    "pandas' sum": first_group(by_pandas, [1.0, 2**-53, 2**-53], "sum", [1 + 2**-52], [1.0]),
    "pandas' position of nothing": first_group(by_pandas, [NAN], "argmax", ValueError, [-1]),
    "numbagg's ddof": first_group(by_numbagg, [1.0, 3.0], "var", [2.0], [1.0]),
    "numbagg's variance": first_group(
        by_numbagg, 1e9 + np.array([4, 7, 13, 16]), "var", [-170.66666666666666], [30.0], ddof=1
    ),
    "numbagg's float32 sum": first_group(
        by_numbagg, np.float32([2**24, 1, 1]), "sum", [2.0**24], [2.0**24 + 2]
    ),
}


@pytest.mark.parametrize("name", DIFFERENCES)
def test_difference(name):
    DIFFERENCES[name].check()


def test_the_manual():
    page = (Path(__file__).parents[2] / "docs/statistics.md").read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(page, {}, "statistics.md", None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(examples)
    assert attempted > 0
    assert failed == 0
