"""Time strew beside its peers and beside the read floor, and write a table and a chart."""

import argparse
import platform
import re
import statistics
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
from bench.peers import PEERS, with_strew
from bench.timing import milliseconds, race, table
from bench.workloads import WORKLOADS, Work

import strew


@dataclass
class Result:
    name: str
    strategy: str
    seconds: dict[str, float]  # by library
    floor: float | None

    @property
    def speedup(self) -> float:
        return min(s for name, s in self.seconds.items() if name != "strew") / self.seconds["strew"]


def read_floor(work: Work, threads: int, rounds: int) -> float | None:
    """The time for all threads only to read as many bytes as the workload moves."""
    if work.repeats > 1:
        return None
    shares = np.array_split(np.ones(work.bytes_moved() // 4, np.int32), threads)
    with ThreadPoolExecutor(threads) as pool:
        return race({"read": lambda: list(pool.map(np.max, shares))}, rounds)["read"]


def measure(name: str, peers: list[str], threads: int, rounds: int) -> Result:
    work = WORKLOADS[name]()
    target = work.data.copy()
    (ours,) = with_strew(work, target, threads)
    strategy = strew.explain(ours.func, *ours.args, **ours.keywords).strategy
    if ours().tobytes() != work.expected().tobytes():
        raise SystemExit(f"{name}: strew's result is not that of the plain loop")
    calls = {("strew", 0): ours}
    for peer in peers:
        calls.update({(peer, i): way for i, way in enumerate(PEERS[peer](work, target, threads))})
    timed = race(
        calls, rounds, work.repeats, lambda: work.in_place and np.copyto(target, work.data)
    )
    seconds = {who: min(s for (other, _), s in timed.items() if other == who) for who, _ in timed}
    return Result(name, strategy, seconds, read_floor(work, threads, rounds))


def machine(threads: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    isa = strew.explain(strew.gather, [0], [0]).instruction_set
    return f"{model[1] if model else platform.machine()}, {threads} threads, {isa}"


def report(results: list[Result], peers: list[str], threads: int) -> str:
    rows = [
        [
            result.name,
            result.strategy,
            *(milliseconds(result.seconds.get(library)) for library in ("strew", *peers)),
            milliseconds(result.floor),
            f"{result.speedup:.2f}x",
        ]
        for result in results
    ]
    speedups = [result.speedup for result in results]
    return (
        f"{machine(threads)}; {', '.join(f'{peer} {version(peer)}' for peer in peers)}.\n\n"
        + table(["Milliseconds", "Strategy", "strew", *peers, "Floor", "Speed-up"], rows)
        + f"\nOver the fastest peer of each row: geometric mean "
        f"**{statistics.geometric_mean(speedups):.2f}x**, least {min(speedups):.2f}x.\n"
    )


def draw(results: list[Result], threads: int, path: Path) -> None:
    from matplotlib.figure import Figure

    ranked = sorted(results, key=lambda result: result.speedup)
    figure = Figure(figsize=(8, 1.2 + 0.23 * len(ranked)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(
        [result.name for result in ranked],
        [result.speedup - 1 for result in ranked],
        left=1,
        color=["#2b6cb0" if result.speedup >= 1 else "#c53030" for result in ranked],
    )
    axes.bar_label(bars, [f"{result.speedup:.2f}x" for result in ranked], padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.set_xlim(min(0.9, ranked[0].speedup * 0.75), ranked[-1].speedup * 1.4)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.margins(y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    axes.set_xlabel(f"Speed-up over the fastest peer, log scale\n{machine(threads)}")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    parser.add_argument("--threads", type=int, default=strew.get_num_threads())
    parser.add_argument("--peers", default=",".join(PEERS))
    parser.add_argument("--quick", action="store_true", help="every third workload, and no chart")
    parser.add_argument("--output", type=Path, default=Path("build/bench"))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # peers call some of these functions experimental
    names = [name for name in WORKLOADS if re.search(arguments.pattern, name)]
    names = names[::3] if arguments.quick else names
    peers, threads, results = arguments.peers.split(","), arguments.threads, []
    arguments.output.mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(names, 1):
        results.append(result := measure(name, peers, threads, 2 if arguments.quick else 3))
        print(
            f"[{number}/{len(names)}] {name}: {milliseconds(result.seconds['strew'])} ms by "
            f"{result.strategy}, {result.speedup:.2f}x (floor {milliseconds(result.floor)} ms)",
            flush=True,
        )
        (arguments.output / "cpu.md").write_text(report(results, peers, threads))
    if not arguments.quick:
        draw(results, threads, arguments.output / "speedups.png")


if __name__ == "__main__":
    main()
