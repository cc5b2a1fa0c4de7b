"""Times strew on a GPU beside PyTorch, and fails unless its results have the bits of the CPU.

Calls are queued back to back, as in a training step, so a wait counts against the call that waits.
"""

import argparse
import json
import os
import re
import statistics
import time
import traceback
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from bench.gpu_cases import Call, Case, Operands, cases
from bench.timing import milliseconds, table

import strew

COLUMNS = {
    "defer": '`bounds="defer"`',
    "raise": "Default",
    "any": '`order="any"`',
    "planned": "`Plan`",
    "torch": "PyTorch",
    "deterministic": "Deterministic",
}
WIDE_ROW = 128
BATCH_SECONDS = 0.01


@dataclass
class Row:
    name: str
    width: int
    seconds: dict[str, float]
    wrong: list[str]  # These columns do not have the bits of the CPU.
    kernels: dict[str, list[tuple[str, float]]] = field(default_factory=dict)  # In microseconds.

    def speedup(self, *peers: str) -> float | None:
        times = [self.seconds[peer] for peer in peers if peer in self.seconds]
        return min(times) / self.seconds["defer"] if times else None


def seconds_per_call(call: Call, wait: Call) -> float:
    def batch(calls: int) -> float:
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - start) / calls

    # The first call also loads kernels and reserves memory, which matters unless it is very slow.
    for enough in (2, 0.05):
        if (single := batch(1)) > enough:
            return single
    calls = max(1, min(round(BATCH_SECONDS / single), 100))
    return statistics.median(batch(calls) for _ in range(3))


def fastest_pytorch(ways: list[Call], wait: Call, deterministic: bool) -> float | None:
    times = []
    torch.use_deterministic_algorithms(deterministic)
    try:
        for way in ways:
            try:
                times.append(seconds_per_call(way, wait))
            except torch.OutOfMemoryError:  # A deterministic scatter sorts every element.
                print("PyTorch has no memory for one of its ways")
            except RuntimeError as refusal:
                if "does not have a deterministic implementation" not in str(refusal):
                    raise
    finally:
        torch.use_deterministic_algorithms(False)
    return min(times, default=None)


def have_same_bits(results: Any, expected: Any) -> bool:
    if isinstance(results, tuple):
        return all(have_same_bits(*pair) for pair in zip(results, expected, strict=True))
    return torch.equal(results.view(torch.uint8), expected.to(results.device).view(torch.uint8))


def strew_calls(case: Case, operands: Operands) -> dict[str, Call]:
    calls = {"defer": case.with_strew(operands, bounds="defer"), "raise": case.with_strew(operands)}
    if case.may_reorder:
        calls["any"] = case.with_strew(operands, bounds="defer", order="any")
    if case.plan_sizes:
        plans = {name: strew.Plan(operands[name], size) for name, size in case.plan_sizes.items()}
        calls["planned"] = case.with_strew(operands | plans)
    return calls


def reorders_exactly(case: Case, operands: Operands) -> bool:
    """Small whole numbers have one sum in every order. Adding zero removes the negative zeros."""
    whole = {name: x.round() + 0 if x.is_floating_point() else x for name, x in operands.items()}
    return have_same_bits(case.with_strew(whole, order="any")(), case.with_strew(whole)())


def measure(name: str, case: Case, device: str) -> Row:
    wait = torch.get_device_module(device).synchronize
    expected = case.with_strew(case.operands)()
    operands = {key: tensor.to(device) for key, tensor in case.operands.items()}
    row = Row(name, case.width, {}, [])
    for column, call in strew_calls(case, operands).items():
        if not (
            reorders_exactly(case, operands)
            if column == "any"
            else have_same_bits(call(), expected)
        ):
            row.wrong.append(column)
        row.seconds[column] = seconds_per_call(call, wait)
    strew.check()
    ways = case.with_pytorch(operands)
    for column in ("torch", "deterministic"):
        if seconds := fastest_pytorch(ways, wait, column == "deterministic"):
            row.seconds[column] = seconds
    return row


def kernels_of(call: Call, device: str) -> list[tuple[str, float]]:
    """The name and microseconds of each kernel of one call, in order."""
    wait, kind = torch.get_device_module(device).synchronize, device.upper()
    call()
    wait()
    activity = getattr(torch.profiler.ProfilerActivity, kind)
    with torch.profiler.profile(activities=[activity]) as profile:
        call()
        wait()
    events = [event for event in profile.events() if event.device_type.name == kind]
    if device == "cuda" and not events:
        raise RuntimeError("the profiler saw no kernel")
    noise = r"^void |(\w+|\(anonymous namespace\))::"
    return [
        (re.sub(noise, "", event.name)[:120], round(event.time_range.elapsed_us(), 1))
        for event in sorted(events, key=lambda event: event.time_range.start)
    ]


def add_kernels(row: Row, case: Case, device: str) -> None:
    operands = {key: tensor.to(device) for key, tensor in case.operands.items()}
    for column, call in strew_calls(case, operands).items():
        if column != "raise":
            row.kernels[column] = kernels_of(call, device)


def cells_of(row: Row) -> list[str]:
    times = (milliseconds(row.seconds.get(c)) + " WRONG" * (c in row.wrong) for c in COLUMNS)
    speedups = (row.speedup("torch", "deterministic"), row.speedup("deterministic"))
    return [row.name, *times, *(f"{ratio:.2f}x" if ratio else "-" for ratio in speedups)]


def summary(rows: list[Row]) -> str:
    wide = [row for row in rows if row.width >= WIDE_ROW]
    comparisons = {
        "deterministic PyTorch": (rows, ["deterministic"]),
        "the faster mode of PyTorch": (rows, ["torch", "deterministic"]),
        f"the faster mode, on rows of {WIDE_ROW} or more": (wide, ["torch", "deterministic"]),
    }
    lines = []
    for label, (chosen, peers) in comparisons.items():
        if ratios := [ratio for row in chosen if (ratio := row.speedup(*peers))]:
            mean, least = statistics.geometric_mean(ratios), min(ratios)
            lines.append(f"- Over {label}: geometric mean **{mean:.2f}x**, least {least:.2f}x.\n")
    return "".join(lines)


def write_results(folder: Path, card: str, rows: list[Row]) -> None:
    results = {"card": card, "torch": torch.__version__, "rows": list(map(asdict, rows))}
    (folder / "gpu.json").write_text(json.dumps(results, indent=1))
    header = ["Milliseconds", *COLUMNS.values(), "Over the faster", "Over deterministic"]
    (folder / "gpu.md").write_text(
        f"{card}; PyTorch {torch.__version__}. The first four times are strew's, and the "
        "speed-ups are those of the first.\n\n"
        f"{table(header, map(cells_of, rows))}\n{summary(rows)}"
    )


def print_cells(name: str, *cells: str) -> None:
    print(f"{name:20}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    parser.add_argument("--output", type=Path, default=Path("build/bench"))
    parser.add_argument("--rehearse", action="store_true", help="tiny, on the CPU, to find typos")
    arguments = parser.parse_args()
    if not arguments.rehearse and not torch.cuda.is_available():
        parser.exit(1, "this benchmark needs a GPU, and PyTorch finds none\n")
    device = "cpu" if arguments.rehearse else "cuda"
    card = "No GPU: a rehearsal" if arguments.rehearse else torch.cuda.get_device_name()
    makers = cases(2048 if arguments.rehearse else 1)
    names = [name for name in makers if re.search(arguments.pattern, name)]
    if not names:
        parser.error(f"no case matches; the cases are {', '.join(makers)}")

    warnings.simplefilter("ignore")  # PyTorch calls index_reduce experimental.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # The deterministic mode asks this.
    torch.utils.deterministic.fill_uninitialized_memory = False
    arguments.output.mkdir(parents=True, exist_ok=True)
    rows: list[Row] = []
    failures: list[str] = []

    def attempt(name: str, step: Callable[..., None], *operands: Any) -> None:
        try:
            step(*operands)
        except Exception:  # The other cases' figures are still worth having.
            traceback.print_exc()
            failures.append(name)
        write_results(arguments.output, card, rows)
        # strew cannot use the memory that PyTorch holds in reserve.
        torch.cuda.empty_cache()

    def add_row(name: str) -> None:
        rows.append(measure(name, makers[name](), device))
        print_cells(*cells_of(rows[-1]))

    print(f"{card}; PyTorch {torch.__version__}")
    print_cells("milliseconds", *COLUMNS, "over faster", "over determ.")
    for name in names:
        attempt(name, add_row, name)
    print(summary(rows), end="", flush=True)
    # The profiler comes last, since launches may stay slower once it has run.
    for row in rows:
        attempt(f"{row.name} (kernels)", lambda r: add_kernels(r, makers[r.name](), device), row)
    failures += [f"{row.name} ({column}: wrong bits)" for row in rows for column in row.wrong]
    if failures:
        parser.exit(1, f"failed: {', '.join(failures)}\n")


if __name__ == "__main__":
    main()
