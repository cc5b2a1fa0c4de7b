"""Timing and tables, for every benchmark."""

import statistics
import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

Name = TypeVar("Name", bound=Hashable)

SETTLE_SECONDS = 0.05  # for the last contender's threads to stop spinning


def race(
    calls: Mapping[Name, Callable[[], object]],
    rounds: int = 5,
    repeats: int = 1,
    reset: Callable[[], object] = lambda: None,
) -> dict[Name, float]:
    """Seconds per call. Contenders take turns, so a slow spell of the machine hits them all.

    A turn is the faster of two timings, and the figure is the median turn. `reset` is not timed.
    """

    def once(call: Callable[[], object]) -> float:
        reset()
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        return (time.perf_counter() - start) / repeats

    turns: dict[Name, list[float]] = {name: [] for name in calls}
    for call in calls.values():
        call()
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(SETTLE_SECONDS)
            turns[name].append(min(once(call), once(call)))
    return {name: statistics.median(seconds) for name, seconds in turns.items()}


def milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1e3:.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Markdown, with all but the first column aligned right."""
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *rows))
