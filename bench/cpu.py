"""Times strew beside its peers, and writes a table and a chart."""

import argparse
import re
import statistics
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
from bench.peers import PEERS, with_strew
from bench.timing import fastest_ways, machine, milliseconds, race, speedup, table
from bench.workloads import Work, workloads

import strew


@dataclass
class Result:
    name: str
    strategy: str
    seconds: dict[str, float]  # These are by library.
    scan: float | None

    @property
    def speedup(self) -> float:
        return speedup(self.seconds)


def measure(name: str, work: Work, peers: list[str], threads: int, rounds: int) -> Result:
    target = work.data.copy()
    (ours,) = with_strew(work, target, threads)
    strategy = strew.explain(ours.func, *ours.args, **ours.keywords).strategy
    if ours().tobytes() != work.expected().tobytes():
        raise SystemExit(f"{name}: strew's result is not that of the plain loop")
    calls = {("strew", 0): ours}
    for peer in peers:
        calls.update({(peer, i): way for i, way in enumerate(PEERS[peer](work, target, threads))})
    with ThreadPoolExecutor(threads) as pool:
        # For scale, all threads run np.max over as many bytes as the workload must move.
        if work.repeats == 1:
            parts = np.array_split(np.ones(work.bytes_moved() // 4, np.int32), threads)
            calls["scan", 0] = lambda: list(pool.map(np.max, parts))
        timed = race(
            calls, rounds, work.repeats, lambda _: work.in_place and np.copyto(target, work.data)
        )
    seconds = fastest_ways(timed)
    scan = seconds.pop("scan", None)
    return Result(name, strategy, seconds, scan)


def report(results: list[Result], peers: list[str], threads: int) -> str:
    rows = [
        [
            result.name,
            result.strategy,
            *(milliseconds(result.seconds.get(library)) for library in ("strew", *peers)),
            milliseconds(result.scan),
            f"{result.speedup:.2f}x",
        ]
        for result in results
    ]
    speedups = [result.speedup for result in results]
    return (
        f"{machine(threads)}; {', '.join(f'{peer} {version(peer)}' for peer in peers)}.\n\n"
        + table(["Milliseconds", "Strategy", "strew", *peers, "NumPy scan", "Speed-up"], rows)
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
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes by this")
    parser.add_argument("--output", type=Path, default=Path("build/bench"))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # Peers call some of these functions experimental.
    makers = workloads(arguments.shrink)["cpu"]
    names = [name for name in makers if re.search(arguments.pattern, name)]
    names = names[::3] if arguments.quick else names
    peers, threads, results = arguments.peers.split(","), arguments.threads, []
    arguments.output.mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(names, 1):
        result = measure(name, makers[name](), peers, threads, 2 if arguments.quick else 3)
        results.append(result)
        print(
            f"[{number}/{len(names)}] {name}: {milliseconds(result.seconds['strew'])} ms by "
            f"{result.strategy}, {result.speedup:.2f}x (scan {milliseconds(result.scan)} ms)",
            flush=True,
        )
        (arguments.output / "cpu.md").write_text(report(results, peers, threads))
    if not arguments.quick:
        draw(results, threads, arguments.output / "speedups.png")


if __name__ == "__main__":
    main()
