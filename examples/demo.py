"""Sum, average and take the maximum of each node's neighbours' features, with strew and NumPy.

Usage: demo.py [EDGES.npy], where the file holds integers of shape (2, edges) or (edges, 2).
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import strew

Array = NDArray[Any]

WIDTH = 64


def load_edges(path: str) -> Array:
    try:
        edges = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        sys.exit(f"{path}: {error.strerror}")
    except Exception:  # NumPy lets its parsers' own errors through for a damaged header
        sys.exit(f"{path}: not a complete .npy file of numbers")
    if edges.dtype.kind not in "iu":
        sys.exit(f"{path}: edges must be integers, not {edges.dtype}")
    if edges.ndim != 2 or 2 not in edges.shape:
        sys.exit(f"{path}: edges must have shape (2, edges) or (edges, 2), not {edges.shape}")
    if edges.size == 0:
        sys.exit(f"{path}: there are no edges")
    if edges.min() < 0:
        sys.exit(f"{path}: nodes are numbered from 0, but one is {edges.min()}")
    # Numbered afresh, so that memory follows the edges even if the nodes have huge identifiers.
    numbered = np.unique(edges, return_inverse=True)[1].reshape(edges.shape)
    return numbered if len(numbered) == 2 else np.ascontiguousarray(numbered.T)


def with_numpy(messages: Array, targets: Array, nodes: int, reduce: str) -> Array:
    """The plain loop. A sum starts from -0, which leaves the bits of its first term alone."""
    result = np.full((nodes, WIDTH), -np.inf if reduce == "max" else -0.0, np.float32)
    (np.maximum if reduce == "max" else np.add).at(result, targets, messages)
    counts = np.bincount(targets, minlength=nodes)
    if reduce == "mean":
        result /= np.maximum(counts, 1).astype(np.float32)[:, None]
    result[counts == 0] = 0
    return result


def best_of_three(action: Callable[[], Array]) -> tuple[Array, float]:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = action()
        times.append(time.perf_counter() - start)
    return result, min(times)


def time_text(seconds: float) -> str:
    return f"{seconds * 1e3:9.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:9.2f} us"


def compare(edges: Array, features: Array) -> bool:
    nodes = len(features)
    sources, targets = edges
    messages = strew.gather_slices(features, sources)
    how = strew.explain(strew.segment_reduce, messages, targets, nodes)
    print(f"{nodes:,} nodes, {len(targets):,} edges, {WIDTH} float32 features")
    print(f"threads: {how.threads} of {strew.get_num_threads()}")
    print(f"instruction set: {how.instruction_set}\n")
    print(f"{'':6}{'strew':>12}{'NumPy':>12}  bits")
    all_same = True
    for reduce in ("sum", "mean", "max"):
        ours, our_time = best_of_three(
            partial(strew.segment_reduce, messages, targets, nodes, reduce)
        )
        theirs, their_time = best_of_three(partial(with_numpy, messages, targets, nodes, reduce))
        same = np.array_equal(ours.view(np.uint32), theirs.view(np.uint32))
        verdict = "same" if same else "DIFFERENT"
        print(f"{reduce:6}{time_text(our_time)}{time_text(their_time)}  {verdict}")
        all_same &= same
    return all_same


def main() -> None:
    if len(sys.argv) > 2:
        sys.exit("usage: demo.py [EDGES.npy]")
    random = np.random.default_rng(0)
    edges = load_edges(sys.argv[1]) if sys.argv[1:] else random.integers(0, 20_000, (2, 100_000))
    features = random.standard_normal((int(edges.max()) + 1, WIDTH), np.float32)
    if not compare(edges, features):
        sys.exit("strew's bits differ from NumPy's")


if __name__ == "__main__":
    main()
