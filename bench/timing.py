"""The timing loop and the tables of every benchmark."""

import platform
import re
import statistics
import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import strew

Name = TypeVar("Name", bound=Hashable)


def race(
    calls: Mapping[Name, Callable[[], object]],
    rounds: int = 5,
    repeats: int = 1,
    prepare: Callable[[Name], object] = lambda name: None,
    pause: float = 0.05,
) -> dict[Name, float]:
    """Returns the seconds per call. Contenders take turns, so a slow spell hits them all.

    A turn is the faster of two timings, and the figure is the median turn. `prepare` runs before
    each timing. The pause before a turn lets the last contender's threads stop spinning.
    """

    def once(name: Name) -> float:
        call = calls[name]
        prepare(name)
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        return (time.perf_counter() - start) / repeats

    turns: dict[Name, list[float]] = {name: [] for name in calls}
    for name, call in calls.items():
        prepare(name)
        call()
    for _ in range(rounds):
        for name in calls:
            time.sleep(pause)
            turns[name].append(min(once(name), once(name)))
    return {name: statistics.median(seconds) for name, seconds in turns.items()}


def repeats_for(call: Callable[[], object], seconds: float = 0.003) -> int:
    """How many calls take about that long."""
    call()
    start = time.perf_counter()
    call()
    return 1 + int(seconds / (time.perf_counter() - start))


def fastest_ways(seconds: Mapping[tuple[str, int], float]) -> dict[str, float]:
    """Takes times by library and way, and returns each library's least."""
    return {
        library: min(taken for (other, _), taken in seconds.items() if other == library)
        for library, _ in seconds
    }


def speedup(seconds: Mapping[str, float]) -> float:
    """How many times as fast strew was as the fastest other library."""
    return min(taken for name, taken in seconds.items() if name != "strew") / seconds["strew"]


def machine(threads: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    isa = strew.explain(strew.gather, [0], [0]).instruction_set
    return f"{model[1] if model else platform.machine()}, {threads} threads, {isa}"


def milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1e3:.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """Returns Markdown, with the columns after the first `labels` aligned right."""
    rule = ["---"] * labels + ["---:"] * (len(header) - labels)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *rows))
