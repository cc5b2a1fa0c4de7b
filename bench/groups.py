"""Times group statistics beside the libraries that are made for them."""

import argparse
import re
import statistics
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numbagg
import numpy as np
import numpy_groupies
import pandas as pd
import scipy.sparse
from bench.timing import machine, milliseconds, race, speedup, table
from bench.workloads import MILLION, even, numbers, zipf

import strew

PEERS = ["numbagg", "numpy_groupies", "numpy", "scipy", "pandas"]
# This is what is timed beside the `segment_reduce` call that it stands for.
WRAPPER = "group_reduce"

Calls = dict[str, Callable[[], object]]


def readings(shape: int | tuple[int, ...], dtype: str, gaps: bool) -> np.ndarray:
    values = numbers(shape, dtype)
    return np.where(even(10, shape) == 0, np.nan, values) if gaps else values


def by_numbagg(values: np.ndarray, labels: np.ndarray, size: int, reduce: str, axis: int):
    options = {"ddof": 0} if reduce in ("var", "std") else {}
    function = getattr(numbagg, f"group_nan{reduce}")
    return np.moveaxis(function(values, labels, axis=axis, num_labels=size, **options), -1, axis)


def labelled(values: np.ndarray, labels: np.ndarray, reduce: str, gaps: bool, axis: int) -> Calls:
    size = int(labels.max()) + 1
    call = partial(strew.segment_reduce, values, labels, size, axis=axis, skip_nan=gaps)
    if reduce in ("sum", "mean", "var", "std"):  # `group_reduce` does its arithmetic in 64 bits.
        call = partial(call, dtype=np.float64)
    return {
        "strew": (lambda: call(reduce="max", return_arg=True)[1])
        if reduce == "argmax"
        else partial(call, reduce=reduce),
        WRAPPER: partial(
            strew.group_reduce, values, labels, reduce, size=size, axis=axis, skip_nan=gaps
        ),
        "numbagg": partial(by_numbagg, values, labels, size, reduce, axis),
    }


def column(count: int, size: int, reduce: str, gaps: bool = False, sort: bool = False) -> Calls:
    labels = np.random.default_rng(3).permutation(np.resize(np.arange(size), count))
    labels, values = np.sort(labels) if sort else labels, readings(count, "float64", gaps)
    calls = labelled(values, labels, reduce, gaps, 0)
    series, options = pd.Series(values), {"ddof": 0} if reduce == "var" else {}
    aggregate = partial(numpy_groupies.aggregate_nb, labels, values, "nan" * gaps + reduce)
    calls["numpy_groupies"] = partial(aggregate, size=size)
    calls["pandas"] = lambda: series.groupby(labels).agg(reduce.replace("arg", "idx"), **options)
    return calls | ({"numpy": partial(np.bincount, labels, values)} if reduce == "sum" else {})


def wide_mean(count: int, size: int) -> Calls:
    values, labels = numbers(count), even(size, count)
    options = {"size": size, "dtype": np.float64}
    return {
        "strew": partial(strew.segment_reduce, values, labels, reduce="mean", **options),
        "numpy_groupies": partial(numpy_groupies.aggregate_nb, labels, values, "mean", **options),
    }


def ranges(count: int, size: int, reduce: str) -> Calls:
    values, offsets = numbers(count, "float64"), np.linspace(0, count, size + 1).astype(np.int64)
    ufunc = np.add if reduce == "sum" else np.maximum
    plan = strew.Plan.from_offsets(offsets)
    return {
        "strew": partial(strew.segment_reduce, values, plan, reduce=reduce),
        "numpy": partial(ufunc.reduceat, values, offsets[:-1]),
    }


def cube(cells: int, axis: int, reduce: str, gaps: bool = False) -> Calls:
    """Ten years of days, by month of the year."""
    months = pd.date_range("2001", "2010-12-31").month.to_numpy(np.int64) - 1
    shape = (len(months), cells) if axis == 0 else (cells, len(months))
    return labelled(readings(shape, "float32", gaps), months, reduce, gaps, axis)


def sparse_product(count: int) -> Calls:
    size = count // 32
    columns, entries = even(size, count), numbers(count, "float64")
    offsets = np.searchsorted(np.sort(zipf(size, count, 0.7)), np.arange(size + 1))
    matrix = scipy.sparse.csr_array((entries, columns, offsets), (size, size))
    vector, plan = numbers((size, 1), "float64"), strew.Plan.from_offsets(offsets)
    return {
        "strew": partial(strew.propagate, vector, columns, plan, weights=entries),
        "scipy": lambda: matrix @ vector,
    }


def workloads(shrink: int = 1) -> dict[str, Callable[[], Calls]]:
    count, cells = 8 * MILLION // shrink, 5400 // shrink
    few, some, many = (max(size // shrink, 2) for size in (1000, 50_000, 500_000))
    return {
        "sum, 1K groups": partial(column, count, few, "sum"),
        "sum, 500K groups": partial(column, count, many, "sum"),
        "float64 mean of float32, 1K groups": partial(wide_mean, count, few),
        "mean with gaps, 1K groups": partial(column, count, few, "mean", gaps=True),
        "max with gaps, 50K groups": partial(column, count, some, "max", gaps=True),
        "var, 1K groups": partial(column, count, few, "var"),
        "argmax, 1K groups": partial(column, count, few, "argmax"),
        "first, 1K groups": partial(column, count, few, "first"),
        "sum, 1K sorted groups": partial(column, count, few, "sum", sort=True),
        "max, 1K sorted groups": partial(column, count, few, "max", sort=True),
        "mean, 500K sorted groups": partial(column, count, many, "mean", sort=True),
        "sum, 1K offsets": partial(ranges, count, few, "sum"),
        "max, 1K offsets": partial(ranges, count, few, "max"),
        "cube max, time last": partial(cube, cells, 1, "max"),
        "cube mean with gaps, time last": partial(cube, cells, 1, "mean", gaps=True),
        "cube mean with gaps, time first": partial(cube, cells, 0, "mean", gaps=True),
        "cube std, time first": partial(cube, cells, 0, "std"),
        "sparse matrix times vector": partial(sparse_product, count // 2),
    }


def measure(name: str, calls: Calls) -> dict[str, float]:
    ours = np.asarray(calls["strew"]())
    for library, call in calls.items():
        theirs = np.asarray(call())
        tolerance = 1e-4 if np.float32 in (ours.dtype, theirs.dtype) else 1e-9
        if not np.allclose(ours, theirs, tolerance, tolerance, equal_nan=True):
            raise SystemExit(f"{name}: the results of strew and {library} differ")
    return race(calls, rounds=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes by this")
    parser.add_argument("--output", type=Path, default=Path("build/bench"))
    arguments = parser.parse_args()
    rows, speedups = [], []
    for name, make in workloads(arguments.shrink).items():
        if not re.search(arguments.pattern, name):
            continue
        seconds = measure(name, make())
        cells = [milliseconds(seconds.get(library)) for library in ("strew", WRAPPER, *PEERS)]
        seconds.pop(WRAPPER, None)
        speedups.append(speedup(seconds))
        rows.append([name, *cells, f"{speedups[-1]:.2f}x"])
        print(" | ".join(rows[-1]), flush=True)
    versions = ", ".join(f"{peer} {version(peer)}" for peer in PEERS)
    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / "groups.md").write_text(
        f"{machine(strew.get_num_threads())}; {versions}.\n\n"
        + table(["Milliseconds", "strew", f"`{WRAPPER}`", *PEERS, "Speed-up"], rows)
        + f"\nOver the fastest peer of each row: geometric mean "
        f"**{statistics.geometric_mean(speedups):.2f}x**, least {min(speedups):.2f}x.\n"
    )


if __name__ == "__main__":
    main()
