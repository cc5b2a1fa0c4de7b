"""Time strew on a GPU beside PyTorch, in its default and its deterministic mode, and a copy.

Every call writes into memory that exists already, and holds zeros. strew's time includes its index
check and its sort; "planned" leaves out both. The copy moves as many bytes as there are updates or
reads.
"""

import argparse
import contextlib
import functools
import json
import re
import statistics
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import strew

NODES, EDGES = 169_343, 1_166_243
SECONDS_PER_TIMING = 0.15
TORCH_REDUCTIONS = {"add": "sum", "mean": "mean", "max": "amax"}
COLUMNS = ("strew", "planned", "torch", "deterministic", "copy")


@dataclass(frozen=True)
class Workload:
    out: Tensor
    moved: Tensor  # the updates, or what is read
    index: Tensor
    by_strew: Callable[[Any], object]  # given the index, or its plan
    by_torch: Callable[[], object]
    plan_size: int | None = None
    wide_rows: bool = False  # of width 128 or more, with no hot row


class Workloads:
    def __init__(self, device: str, shrink: int) -> None:
        self.device, self.shrink = device, shrink

    def all(self) -> Iterator[tuple[str, Callable[[], Workload]]]:
        bind = functools.partial
        for width in (8, 128, 1024):
            for reduce in TORCH_REDUCTIONS:
                yield f"graph_{reduce}_{width}", bind(self.rows, NODES, EDGES, (width,), reduce)
        yield "experts_bf16", self.experts
        for reduce in ("add", "max"):
            yield f"hot_row_{reduce}", bind(self.rows, NODES, 7_800_000, (128,), reduce, hot=True)
        for name, bins in (("1k", 1 << 10), ("32m", 1 << 25)):
            yield f"bins_{name}", bind(self.rows, bins, 1 << 24, (), "add")
        yield "last_axis_assign", bind(self.elements, 1, "assign")
        yield "last_axis_add", bind(self.elements, 1, "add")
        yield "first_axis_add", bind(self.elements, 0, "add")
        yield "gather_rows_128", self.gather_rows
        yield "gather_last_axis", self.gather_elements

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, device=self.device)

    def uniform(self, end: int, *shape: int) -> Tensor:
        return torch.randint(end, shape, device=self.device)

    def rows(
        self, size: int, count: int, row: tuple[int, ...], reduce: str, hot: bool = False
    ) -> Workload:
        size, count = size // self.shrink, count // self.shrink
        index = self.uniform(size, count)
        if hot:
            index *= self.uniform(2, count)
        return self.reduce_rows(size, index, self.normal(count, *row), reduce, hot)

    def experts(self) -> Workload:
        """Each token sums the outputs of its 8 experts, which arrive in no order."""
        tokens = 16_384 // self.shrink
        index = torch.randperm(8 * tokens, device=self.device) // 8
        return self.reduce_rows(tokens, index, self.normal(8 * tokens, 4096).bfloat16(), "add")

    def reduce_rows(
        self, size: int, index: Tensor, src: Tensor, reduce: str, hot: bool = False
    ) -> Workload:
        out = src.new_zeros(size, *src.shape[1:])

        def by_torch() -> Tensor:
            if reduce == "add":
                return out.index_add_(0, index, src)
            expanded = index[:, None].expand_as(src)
            return out.scatter_reduce_(0, expanded, src, TORCH_REDUCTIONS[reduce])

        def by_strew(by: Any) -> object:
            return strew.scatter_slices(out, by, src, reduce=reduce, out=out)

        wide_rows = src[0].numel() >= 128 and not hot
        return Workload(out, src, index, by_strew, by_torch, size, wide_rows)

    def elements(self, axis: int, reduce: str) -> Workload:
        src = self.normal(4096 // self.shrink, 4096)
        out = torch.zeros_like(src)
        # PyTorch leaves the winner of a repeated assignment open, so those indices do not repeat.
        if reduce == "assign":
            index, method = src.argsort(axis), out.scatter_
        else:
            index, method = self.uniform(src.shape[axis], *src.shape), out.scatter_add_
        return Workload(
            out,
            src,
            index,
            lambda by: strew.scatter(out, by, src, axis, reduce, out=out),
            lambda: method(axis, index, src),
        )

    def gather_rows(self) -> Workload:
        data = self.normal(NODES // self.shrink, 128)
        index = self.uniform(len(data), EDGES // self.shrink)
        out = data.new_empty(len(index), 128)
        return Workload(
            out,
            out,
            index,
            lambda by: strew.gather_slices(data, by, out=out),
            lambda: torch.index_select(data, 0, index, out=out),
            len(data),
        )

    def gather_elements(self) -> Workload:
        data = self.normal(4096 // self.shrink, 4096)
        index, out = self.uniform(4096, *data.shape), torch.empty_like(data)
        return Workload(
            out,
            out,
            index,
            lambda by: strew.gather(data, by, 1, out=out),
            lambda: torch.gather(data, 1, index, out=out),
        )


def milliseconds(call: Callable[[], object], out: Tensor) -> float:
    """The median from an idle device to an idle device, so that launches and waits count."""
    wait = torch.get_device_module(out.device).synchronize

    def once() -> float:
        out.zero_()  # or a repeated max would find nothing to change, and skip its atomics
        wait()
        start = time.perf_counter()
        call()
        wait()
        return time.perf_counter() - start

    once()
    times = [once()]
    while sum(times) < SECONDS_PER_TIMING and len(times) < 50:
        times.append(once())
    return 1000 * statistics.median(times)


@contextlib.contextmanager
def deterministic() -> Iterator[None]:
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def measure(workload: Workload) -> dict[str, float]:
    calls = {"strew": lambda: workload.by_strew(workload.index), "torch": workload.by_torch}
    if workload.plan_size:
        plan = strew.Plan(workload.index, workload.plan_size)
        calls["planned"] = lambda: workload.by_strew(plan)

    results = {}
    for name, call in calls.items():
        workload.out.zero_()
        call()
        results[name] = workload.out.float().clone()
    # PyTorch adds in another order, and rounds halves at each step.
    error = (results["strew"] - results["torch"]).norm() / results["torch"].norm()
    if not error < 0.02 or not torch.equal(
        results["strew"], results.get("planned", results["strew"])
    ):
        raise RuntimeError(f"the results differ; strew's is {error:.1e} from PyTorch's")

    times = {name: milliseconds(call, workload.out) for name, call in calls.items()}
    with deterministic():
        try:
            times["deterministic"] = milliseconds(workload.by_torch, workload.out)
        except RuntimeError as refusal:
            if "deterministic" not in str(refusal):
                raise
    copy = torch.empty_like(workload.moved)
    times["copy"] = milliseconds(lambda: copy.copy_(workload.moved), workload.out)
    return times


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

    torch.manual_seed(0)
    print(f"GPU {card}, PyTorch {torch.__version__}; milliseconds")
    print(f"{'':18}" + "".join(f"{column:>14}" for column in COLUMNS))
    rows: list[dict[str, Any]] = []
    failed = []
    for name, make in Workloads(device, 512 if arguments.rehearse else 1).all():
        if not re.search(arguments.pattern, name):
            continue
        try:
            workload = make()
            times = measure(workload)
        except Exception:  # the other workloads' figures are still worth having
            traceback.print_exc()
            failed.append(name)
            continue
        cells = (f"{times[column]:.3f}" if column in times else "-" for column in COLUMNS)
        print(f"{name:18}" + "".join(f"{cell:>14}" for cell in cells))
        facts = {"indices": workload.index.numel(), "wide_rows": workload.wide_rows}
        rows.append({"workload": name, **facts, **times})
        if arguments.output:
            report = {"card": card, "torch": torch.__version__, "milliseconds": rows}
            arguments.output.mkdir(parents=True, exist_ok=True)
            (arguments.output / "gpu.json").write_text(json.dumps(report, indent=1))
    if failed:
        parser.exit(1, f"failed: {', '.join(failed)}\n")
    if not arguments.pattern:  # the goals are for the whole set
        summarize(rows)


if __name__ == "__main__":
    main()
