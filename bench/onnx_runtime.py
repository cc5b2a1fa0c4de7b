"""Times one-node models in ONNX Runtime, with its built-in operators and with strew's.

Run `make onnxruntime-package`, then `python -m bench.onnx_runtime --output DIR`.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

import strew
import strew.onnxruntime

ROOT = Path(__file__).parents[1]
OLD_RUNTIME = ROOT / "build" / "onnxruntime-1.26"
WARM_UPS, MIN_RUNS, MIN_SECONDS = 2, 7, 0.5

Array = NDArray[Any]


@dataclass
class Case:
    title: str
    operator: str
    inputs: list[Array]
    expected: Array
    attributes: dict[str, Any]


def row_cases(rng: np.random.Generator) -> Iterator[Case]:
    data = rng.standard_normal((556416, 80), np.float32)
    updates = rng.standard_normal((481385, 80), np.float32)
    rows = rng.integers(len(data), size=len(updates))
    expanded = np.repeat(rows[:, None], 80, axis=1)
    sums = data.copy()
    np.add.at(sums, rows, updates)
    shapes, add = "481385 rows, data (556416, 80)", {"reduction": "add"}
    yield Case(f"add, {shapes}", "ScatterElements", [data, expanded, updates], sums, add)
    yield Case(f"add, {shapes}", "ScatterND", [data, rows[:, None], updates], sums, add)
    yield Case(shapes, "GatherElements", [data, expanded], data[rows], {})


def element_cases(rng: np.random.Generator, side: int, axis: int) -> Iterator[Case]:
    data, updates = rng.standard_normal((2, side, side), np.float32)
    index = rng.integers(side, size=data.shape)
    place = list(np.indices(data.shape, sparse=True))
    place[axis] = index
    sums = data.copy()
    np.add.at(sums, tuple(place), updates)
    title, along = f"random index, axis {axis} of {data.shape}", {"axis": axis}
    add = {**along, "reduction": "add"}
    yield Case(f"add, {title}", "ScatterElements", [data, index, updates], sums, add)
    yield Case(title, "GatherElements", [data, index], data[tuple(place)], along)


def point_case(rng: np.random.Generator) -> Case:
    data = rng.standard_normal((2048, 2048), np.float32)
    points = np.unravel_index(rng.permutation(data.size)[: 2**20], data.shape)
    updates = rng.standard_normal(2**20, np.float32)
    expected = data.copy()
    expected[points] = updates
    inputs: list[Array] = [data, np.stack(points, axis=1), updates]
    return Case(f"none, {2**20} points, data {data.shape}", "ScatterND", inputs, expected, {})


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    yield from row_cases(rng)
    for side, axis in [(2048, 0), (2048, 1), (16, 1)]:
        yield from element_cases(rng, side, axis)
    yield point_case(rng)


def model_of(case: Case, feeds: dict[str, Array]) -> bytes:
    def describe(name: str, array: Array) -> onnx.ValueInfoProto:
        kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        return onnx.helper.make_tensor_value_info(name, kind, array.shape)

    node = onnx.helper.make_node(case.operator, list(feeds), ["result"], **case.attributes)
    inputs = [describe(name, array) for name, array in feeds.items()]
    graph = onnx.helper.make_graph([node], "case", inputs, [describe("result", case.expected)])
    opsets = [onnx.helper.make_opsetid("", 18)]
    return bytes(
        onnx.helper.make_model(graph, ir_version=8, opset_imports=opsets).SerializeToString()
    )


def measure(case: Case, with_strew: bool) -> tuple[float, bool]:
    """Returns the median seconds and whether the result had the plain loop's bits.

    Only one session lives at a time, because an idle one's threads spin.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = strew.get_num_threads()
    if with_strew:
        strew.onnxruntime.register(options)
    feeds = {f"input{position}": array for position, array in enumerate(case.inputs)}
    session = onnxruntime.InferenceSession(model_of(case, feeds), options, ["CPUExecutionProvider"])
    exact = all(np.array_equal(session.run(None, feeds)[0], case.expected) for _ in range(WARM_UPS))
    times: list[float] = []
    end = time.perf_counter() + MIN_SECONDS
    while len(times) < MIN_RUNS or time.perf_counter() < end:
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(time.perf_counter() - start)
    return statistics.median(times), exact


def print_rows() -> None:
    """Prints the table's rows, as JSON, for the runtime that this process has imported."""
    rows = []
    for case in cases():
        built_in, built_in_exact = measure(case, with_strew=False)
        ours, exact = measure(case, with_strew=True)
        if not exact:
            sys.exit(f"strew's result is wrong: {case.operator}, {case.title}")
        built_in_text = f"{built_in * 1e3:.4g}{'' if built_in_exact else ' (inexact)'}"
        figures = [built_in_text, f"{ours * 1e3:.4g}", f"{built_in / ours:.2f}x"]
        rows.append([case.operator, case.title, onnxruntime.__version__, *figures])
    print(json.dumps(rows))


def rows_from(**environment: str) -> list[list[str]]:
    script = "from bench.onnx_runtime import print_rows; print_rows()"
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=ROOT, env={**os.environ, **environment}
    )
    return list(json.loads(output))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True, help="folder for onnx_runtime.md")
    folder = parser.parse_args().output
    if not OLD_RUNTIME.is_dir():
        sys.exit(f"{OLD_RUNTIME} is missing: run `make onnxruntime-package`")
    folder.mkdir(parents=True, exist_ok=True)

    header = ["Operator", "Case", "ONNX Runtime", "Built-in (ms)", "strew (ms)", "Speed-up"]
    table = [header, ["---"] * 3 + ["---:"] * 3]
    for pair in zip(rows_from(PYTHONPATH=str(OLD_RUNTIME)), rows_from(), strict=True):
        table += pair
    text = "".join(f"| {' | '.join(row)} |\n" for row in table)
    (folder / "onnx_runtime.md").write_text(text)
    print(text, end="")


if __name__ == "__main__":
    main()
