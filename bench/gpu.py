"""Times strew on a GPU beside PyTorch, in its default and its deterministic mode, and a copy.

strew's result must have the bits that it has on the CPU. Its time includes its index check and its
sort; "planned" leaves out both. The copy moves as many bytes as there are updates or reads. Each
time runs from an idle device to an idle device, so that launches and waits count.
"""

import argparse
import json
import re
import statistics
import traceback
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from bench.peers import as_tensor, with_strew, with_torch
from bench.timing import fastest_ways, race
from bench.workloads import Work, workloads

import strew

COLUMNS = ("strew", "planned", "torch", "deterministic", "copy")


def is_deterministic(call: Callable[[], object]) -> bool:
    torch.use_deterministic_algorithms(True)
    try:
        call()
    except RuntimeError as refusal:
        if "deterministic" not in str(refusal):
            raise
        return False
    finally:
        torch.use_deterministic_algorithms(False)
    return True


def measure(on_cpu: Work, device: str, rounds: int) -> dict[str, float]:
    """Returns milliseconds by column."""
    threads, wait = strew.get_num_threads(), torch.get_device_module(device).synchronize
    (on_host,) = with_strew(on_cpu, on_cpu.data.copy(), threads)
    expected = as_tensor(on_host()).to(device)
    operands = {name: getattr(on_cpu, name) for name in ("data", "index", "src")}
    work = replace(
        on_cpu, **{k: as_tensor(v).to(device) for k, v in operands.items() if v is not None}
    )
    target = work.data.clone()

    def prepare(name: tuple[str, int]) -> None:
        torch.use_deterministic_algorithms(name[0] == "deterministic")
        target.copy_(work.data)  # Otherwise a repeated max would skip its atomics.
        wait()

    calls = {("strew", 0): next(with_strew(work, target, threads))}
    if work.index.dim() == 1:
        function = "gather_slices" if work.reads else "scatter_slices"
        planned = replace(work, function=function, index=strew.Plan(work.index, len(target)))
        calls["planned", 0] = next(with_strew(planned, target, threads))
    for name, call in calls.items():
        prepare(name)
        if not torch.equal(call().view(torch.uint8), expected.view(torch.uint8)):
            raise RuntimeError(f'the result of "{name[0]}" does not have the bits of the CPU')

    for number, way in enumerate(with_torch(work, target, threads)):
        calls["torch", number] = way
        if is_deterministic(way):
            calls["deterministic", number] = way
    moved = expected if work.reads else work.src
    copy = torch.empty_like(moved)
    calls["copy", 0] = lambda: copy.copy_(moved)
    waiting = {name: lambda call=call: (call(), wait()) for name, call in calls.items()}
    seconds = fastest_ways(race(waiting, rounds, prepare=prepare, pause=0))
    return {name: 1000 * taken for name, taken in seconds.items()}


def summarize(rows: list[dict[str, Any]]) -> None:
    ratios = [row["deterministic"] / row["strew"] for row in rows if "deterministic" in row]
    mean = statistics.geometric_mean(ratios)
    print(f"against deterministic PyTorch, over {len(ratios)} workloads: {mean:.2f}x (goal: 3x)")
    for column, goal in (("strew", 0.8), ("planned", 1)):
        worst = min(row["torch"] / row[column] for row in rows if row["wide_rows"])
        print(f"{column} against default PyTorch, worst wide rows: {worst:.2f}x (goal: {goal}x)")
    hot = next(row for row in rows if row["workload"] == "hot_row_add")
    step = 1e6 * hot["strew"] / (hot["indices"] / 2)
    print(f"hot_row_add: {step:.2f} ns for each addition in its chain (goal: 8 clock cycles)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    parser.add_argument("--output", type=Path, help="a folder for gpu.json")
    parser.add_argument("--rehearse", action="store_true", help="tiny, on the CPU, to find typos")
    arguments = parser.parse_args()
    if not arguments.rehearse and not torch.cuda.is_available():
        parser.exit(1, "this benchmark needs a GPU, and PyTorch finds none\n")
    device = "cpu" if arguments.rehearse else "cuda"
    card = "none: a rehearsal" if arguments.rehearse else torch.cuda.get_device_name()

    warnings.simplefilter("ignore")  # PyTorch calls index_reduce experimental.
    torch.utils.deterministic.fill_uninitialized_memory = False
    print(f"GPU {card}, PyTorch {torch.__version__}; milliseconds")
    print(f"{'':18}" + "".join(f"{column:>14}" for column in COLUMNS))
    rows: list[dict[str, Any]] = []
    failed = []
    for name, make in workloads(2048 if arguments.rehearse else 1)["gpu"].items():
        if not re.search(arguments.pattern, name):
            continue
        try:
            work = make()
            times = measure(work, device, 1 if arguments.rehearse else 3)
        except Exception:  # The other workloads' figures are still worth having.
            traceback.print_exc()
            failed.append(name)
            continue
        cells = (f"{times[column]:.3f}" if column in times else "-" for column in COLUMNS)
        print(f"{name:18}" + "".join(f"{cell:>14}" for cell in cells))
        has_rows = work.function == "scatter_slices" and not name.startswith("hot_row")
        facts = {"indices": work.index.size, "wide_rows": has_rows and work.data.shape[1] >= 128}
        rows.append({"workload": name, **facts, **times})
        if arguments.output:
            report = {"card": card, "torch": torch.__version__, "milliseconds": rows}
            arguments.output.mkdir(parents=True, exist_ok=True)
            (arguments.output / "gpu.json").write_text(json.dumps(report, indent=1))
    if failed:
        parser.exit(1, f"failed: {', '.join(failed)}\n")
    if not arguments.pattern:  # The goals are for the whole set.
        summarize(rows)


if __name__ == "__main__":
    main()
