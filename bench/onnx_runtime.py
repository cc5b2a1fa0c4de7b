"""Times one-node models in ONNX Runtime, with its built-in operators and with strew's.

Run `make onnxruntime-package`, then `python -m bench.onnx_runtime --output DIR`.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import onnxruntime
from bench.peers import ONNX_OPERATORS, onnx_call
from bench.timing import milliseconds, race, table
from bench.workloads import Work, workloads

import strew
import strew.onnxruntime

ROOT = Path(__file__).parents[1]
OLD_RUNTIME = ROOT / "build" / "onnxruntime-1.26"


def measure(name: str, work: Work) -> list[str]:
    threads, operator = strew.get_num_threads(), ONNX_OPERATORS[work.function]
    calls = {
        "built-in": onnx_call(work, work.data, threads),
        "strew": onnx_call(work, work.data, threads, strew.onnxruntime.register),
    }
    expected = work.expected().tobytes()
    # The runtime's threads race, so one exact result would prove little.
    exact = {who: all(calls[who]()[0].tobytes() == expected for _ in range(2)) for who in calls}
    if not exact["strew"]:
        sys.exit(f"strew's result is wrong: {operator}, {name}")
    theirs, ours = race(calls, repeats=work.repeats).values()
    built_in = milliseconds(theirs) + ("" if exact["built-in"] else " (inexact)")
    figures = [built_in, milliseconds(ours), f"{theirs / ours:.2f}x"]
    return [operator, name, onnxruntime.__version__, *figures]


def print_rows(shrink: int) -> None:
    """Prints the table's rows, as JSON, for the runtime that this process has imported."""
    makers = workloads(shrink)["onnxruntime"]
    print(json.dumps([measure(name, make()) for name, make in makers.items()]))


def rows_from(shrink: int, **environment: str) -> list[list[str]]:
    script = f"from bench.onnx_runtime import print_rows; print_rows({shrink})"
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=ROOT, env={**os.environ, **environment}
    )
    return list(json.loads(output))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True, help="folder for onnx_runtime.md")
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes by this")
    arguments = parser.parse_args()
    if not OLD_RUNTIME.is_dir():
        sys.exit(f"{OLD_RUNTIME} is missing: run `make onnxruntime-package`")
    arguments.output.mkdir(parents=True, exist_ok=True)

    old, new = rows_from(arguments.shrink, PYTHONPATH=str(OLD_RUNTIME)), rows_from(arguments.shrink)
    header = ["Operator", "Case", "ONNX Runtime", "Built-in (ms)", "strew (ms)", "Speed-up"]
    text = table(header, [row for pair in zip(old, new, strict=True) for row in pair], labels=3)
    (arguments.output / "onnx_runtime.md").write_text(text)
    print(text, end="")


if __name__ == "__main__":
    main()
