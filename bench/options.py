"""Times what plans, order="any" and the output cache buy, and how time grows with the job."""

import argparse
import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from bench.peers import with_strew
from bench.timing import milliseconds, race, table
from bench.workloads import MILLION, Work, even_rows, workloads

import strew

Comparison = tuple[str, float, float]


def compare(name: str, work: Work, other: Work, **options: str) -> Comparison:
    """Seconds for `work`, and for `other` with the options."""
    target, threads = work.data.copy(), strew.get_num_threads()
    (usual,), (changed,) = (
        with_strew(work, target, threads),
        with_strew(other, target, threads, **options),
    )
    result, expected = changed(), work.expected()
    # Reordered float32 sums of a million terms differ by this much from the loop's.
    right = np.allclose(result, expected, 1e-3, 10) if options else np.array_equal(result, expected)
    if not right:
        raise SystemExit(f"{name}: wrong result")
    seconds = race({0: usual, 1: changed}, prepare=lambda _: np.copyto(target, work.data))
    return name, seconds[0], seconds[1]


def plans(shrink: int) -> Iterator[Comparison]:
    for name in (
        "graph sum, width 3",
        "graph sum, width 16",
        "small graph sum, width 64",
        "graph mean, width 100",
    ):
        work = workloads(shrink)["cpu"][name]()
        yield compare(
            name, work, dataclasses.replace(work, index=strew.Plan(work.index, len(work.data)))
        )


def any_order(shrink: int) -> Iterator[Comparison]:
    for name in ("sum into 2K bins", "sum into 2M bins, Zipf", "float64 mean of 50K groups"):
        work = workloads(shrink)["cpu"][name]()
        yield compare(name, work, work, order="any")


def cache(shrink: int) -> Iterator[Comparison]:
    """Emptying the cache before each call leaves it as STREW_CACHE_BYTES=0 does."""
    for name, make in workloads(shrink)["cpu"].items():
        if "gather" in name or "new output" in name or "40M" in name:
            work = make()
            (call,) = with_strew(work, work.data, strew.get_num_threads())

            def uncached(call=call) -> None:
                strew.release_memory()
                call()

            seconds = race({0: uncached, 1: call})
            yield name, seconds[0], seconds[1]


def growth(shrink: int) -> Iterator[Comparison]:
    calls = {}
    for updates in (20 * MILLION // shrink, 2 * MILLION // shrink):
        work = even_rows(updates // 10, updates, 32, "mean")
        (calls[updates],) = with_strew(work, work.data, strew.get_num_threads())
    seconds = list(race(calls).values())
    yield "row means of width 32, ten updates a row", seconds[0], seconds[1]


SECTIONS = (
    (plans, "Index", "Reused `Plan`"),
    (any_order, "Exact", '`order="any"`'),
    (cache, "Cache off", "Cache on"),
    (growth, "20M updates", "2M updates"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("build/bench"))
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes by this")
    arguments = parser.parse_args()
    output = arguments.output
    output.mkdir(parents=True, exist_ok=True)
    tables = []
    for section, *columns in SECTIONS:
        lines = [
            (name, milliseconds(a), milliseconds(b), f"{a / b:.2f}x")
            for name, a, b in section(arguments.shrink)
        ]
        tables.append(table(["Milliseconds", *columns, "Ratio"], lines))
        print(tables[-1], flush=True)
    (output / "options.md").write_text("\n".join(tables))


if __name__ == "__main__":
    main()
