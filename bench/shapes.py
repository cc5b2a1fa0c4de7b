"""Times awkward shapes beside the fastest of NumPy, PyTorch and a Numba loop, losses included."""

import argparse
import contextlib
import os
import re
import statistics
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from bench.shape_cases import Case, cases
from bench.timing import fastest_ways, machine, milliseconds, race, speedup, table

import strew

LIBRARIES = ("strew", "numpy", "torch", "numba")


def arrays_of(result: Any) -> list[np.ndarray]:
    return [np.array(part) for part in (result if isinstance(result, tuple) else (result,))]


def check(name: str, case: Case) -> None:
    """strew must give the plain loop's bits, and every peer must do the same job."""
    results = {}
    for who, call in case.ways().items():
        case.reset()
        results[who] = arrays_of(call())
    expected = results["numba" if case.numba else "numpy", 0]
    for (library, _), result in results.items():
        for got, wanted in zip(result, expected, strict=True):
            if library == "strew":
                right = got.tobytes() == wanted.astype(wanted.dtype.newbyteorder("=")).tobytes()
            else:  # Peers may add in another order.
                right = np.allclose(got, wanted, rtol=0, atol=1e-3 * np.abs(wanted).max())
            if not right or got.shape != wanted.shape:
                raise SystemExit(f"{name}: {library}'s result is not that of the plain loop")


@contextlib.contextmanager
def busy_processes(count: int) -> Iterator[None]:
    """Each process spins until it is killed, or for a minute at most."""
    script = "import time; print(flush=True)\nwhile time.process_time() < 60: pass"
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            process = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE)
            stack.enter_context(process)
            stack.callback(process.kill)
            process.stdout.readline()
        yield


def measure(name: str, case: Case, threads: int, rounds: int) -> dict[str, float]:
    strew.set_num_threads(case.threads_on_busy_cores or threads)
    torch.set_num_threads(case.threads_on_busy_cores or threads)
    check(name, case)
    with busy_processes(len(os.sched_getaffinity(0)) if case.threads_on_busy_cores else 0):
        seconds = race(case.ways(), rounds, case.repeats, lambda _: case.reset(), pause=0.02)
    return fastest_ways(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    parser.add_argument("--threads", type=int, default=strew.get_num_threads())
    parser.add_argument("--rounds", type=int, default=3, help="turns that each contender takes")
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes by this")
    parser.add_argument("--output", type=Path, default=Path("build/bench"))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # PyTorch calls some of these functions experimental.
    rows, speedups = [], []
    for kind, makers in cases(arguments.shrink).items():
        for name, make in makers.items():
            if not re.search(arguments.pattern, f"{kind} {name}"):
                continue
            seconds = measure(name, make(), arguments.threads, arguments.rounds)
            speedups.append(ratio := speedup(seconds))
            times = [milliseconds(seconds.get(library)) for library in LIBRARIES]
            rows.append(
                [kind, name, *times, f"{ratio:.2f}x" if ratio >= 1 else f"**{ratio:.2g}x**"]
            )
            print(f"{kind}, {name}: {times[0]} ms, {rows[-1][-1]}", flush=True)
    if not rows:
        parser.error(f"no case matches {arguments.pattern!r}")
    summary = (
        f"Over the fastest peer of each row: geometric mean "
        f"**{statistics.geometric_mean(speedups):.2f}x**, least {min(speedups):.2g}x. "
        f"strew is slower in {sum(ratio < 1 for ratio in speedups)} of {len(rows)}, shown in bold."
    )
    text = table(["Kind", "Milliseconds", *LIBRARIES, "Speed-up"], rows, labels=2)
    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / "shapes.md").write_text(
        f"{machine(arguments.threads)}.\n\n{text}\n{summary}\n"
    )
    print(summary)


if __name__ == "__main__":
    main()
