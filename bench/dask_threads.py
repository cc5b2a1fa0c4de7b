"""Sums persisted chunks into a few groups on Dask's threads, beside `dask.array.bincount`."""

import argparse
from functools import partial
from importlib.metadata import version
from pathlib import Path

import dask.array as da
import numpy as np
from bench.timing import machine, milliseconds, race, table
from bench.workloads import even, numbers

import strew
import strew.dask

COUNT, GROUPS = 20_000_000, 1000


def measure(count: int, chunks: int) -> list[str]:
    labels, values = even(GROUPS, count), numbers(count, "float64")
    index, src = (da.from_array(array, count // chunks).persist() for array in (labels, values))
    sums = {
        "exact": partial(strew.dask.segment_reduce, src, index, GROUPS),
        "any": partial(strew.dask.segment_reduce, src, index, GROUPS, order="any"),
        "bincount": partial(da.bincount, index, src, minlength=GROUPS),
    }
    calls = {name: lambda lazy=lazy: lazy().compute() for name, lazy in sums.items()}
    expected = np.bincount(labels, values, GROUPS)
    for name, call in calls.items():
        if not (np.array_equal if name == "exact" else np.allclose)(call(), expected):
            raise SystemExit(f"{name}: the result is not that of one loop")
    return [str(chunks), *map(milliseconds, race(calls).values())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes by this")
    parser.add_argument("--output", type=Path, default=Path("build/bench"))
    arguments = parser.parse_args()
    rows = [measure(COUNT // arguments.shrink, chunks) for chunks in (20, 200)]
    text = f"{machine(strew.get_num_threads())}; dask {version('dask')}.\n\n" + table(
        ["Chunks", "strew, ms", '`order="any"`, ms', "`bincount`, ms"], rows
    )
    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / "dask_threads.md").write_text(text)
    print(text, end="")


if __name__ == "__main__":
    main()
