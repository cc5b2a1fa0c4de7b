"""The cases of bench/shapes.py. Each spells out every library's call, since no two are alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from bench import loops
from bench.reference import UFUNCS
from bench.workloads import MILLION, even, numbers, shrunk, zipf
from torch import from_numpy as tensor

import strew

Call = Callable[[], Any]


@dataclass
class Case:
    """Each call returns its result. The plain loop is Numba's, or else NumPy's first way."""

    strew: Call
    numpy: Sequence[Call]
    torch: Sequence[Call] = ()
    numba: Sequence[Call] = ()
    target: np.ndarray | None = None  # The calls change this in place.
    repeats: int = 1
    threads_on_busy_cores: int = 0

    def __post_init__(self) -> None:
        self.start = None if self.target is None else self.target.copy("K")

    def reset(self) -> None:
        if self.target is not None:
            np.copyto(self.target, self.start)

    def ways(self) -> dict[tuple[str, int], Call]:
        ways = {
            "strew": [self.strew],
            "numpy": self.numpy,
            "torch": self.torch,
            "numba": self.numba,
        }
        return {(name, i): call for name, calls in ways.items() for i, call in enumerate(calls)}


def at(ufunc: np.ufunc, out: np.ndarray, where: Any, src: Any) -> np.ndarray:
    ufunc.at(out, where, src)
    return out


def put(out: Any, where: Any, src: Any) -> Any:
    out[where] = src
    return out


def into_new(loop: Callable[..., Any], shape: Any, data: np.ndarray, *rest: Any) -> Call:
    return lambda: loop(np.empty(shape, data.dtype), data, *rest)


# ---- Short inner loops ----


def two_columns(rows: int) -> Case:
    a, values, where = numbers((rows, 8)), -numbers((rows, 2)), np.s_[:, :2]
    return Case(
        partial(strew.index_put, a, where, values, out=a),
        [partial(put, a, where, values)],
        [partial(put, tensor(a), where, tensor(values))],
        [partial(loops.put_two_columns, a, values)],
        a,
    )


def ends_of_edges(edges: int) -> Case:
    x, pairs = numbers(50_000), even(50_000, (2, edges)).T
    return Case(
        partial(strew.index_get, x, pairs),
        [partial(x.__getitem__, pairs), partial(x.take, pairs)],
        [partial(tensor(x).__getitem__, tensor(pairs))],
        [into_new(loops.take_pairs, pairs.shape, x, pairs)],
    )


def finite_elements(triangles: int) -> Case:
    matrix, t = numbers((700, 700), "float64"), even(700, (triangles, 3))
    where, blocks = (t[:, :, None], t[:, None, :]), numbers((triangles, 3, 3), "float64")
    return Case(
        partial(strew.index_put, matrix, where, blocks, "add", out=matrix),
        [partial(at, np.add, matrix, where, blocks)],
        [partial(tensor(matrix).index_put_, [*map(tensor, where)], tensor(blocks), True)],
        [partial(loops.assemble, matrix, t, blocks)],
        matrix,
    )


# ---- Many small batches, and slices in other layouts ----


def middle_slices(data: np.ndarray, index: np.ndarray) -> Case:
    return Case(
        partial(strew.gather_slices, data, index, 1),
        [partial(data.take, index, 1), partial(data.__getitem__, np.s_[:, index])],
        [partial(tensor(data).index_select, 1, tensor(index))],
        [into_new(loops.take_middle, (len(data), len(index), data.shape[2]), data, index)],
    )


def reads_in_each_row(rows: int, width: int, reads: int, dtype: str) -> Case:
    data, index = numbers((rows, width), dtype), even(width, (rows, reads))
    # Numba has no float16, so its loop copies the bits.
    loop = into_new(loops.take_along_last, index.shape, data.view(f"u{data.itemsize}"), index)
    return Case(
        partial(strew.gather, data, index, 1),
        [partial(np.take_along_axis, data, index, 1)],
        [partial(tensor(data).gather, 1, tensor(index))],
        [lambda: loop().view(dtype)],
    )


def products_in_each_row(rows: int) -> Case:
    data, index, src = numbers((rows, 20)), even(20, (rows, 20)), 1 + numbers((rows, 20)) / 300
    return Case(
        partial(strew.scatter, data, index, src, 1, "mul", out=data),
        [partial(at, np.multiply, data, (np.arange(rows)[:, None], index), src)],
        [partial(tensor(data).scatter_reduce_, 1, tensor(index), tensor(src), "prod")],
        [partial(loops.multiply_along_last, data, index, src)],
        data,
    )


def images_of_channels_last(images: int) -> Case:
    batch, index = numbers((images, 32, 32, 3)).transpose(0, 3, 1, 2), even(images, images // 2)
    by_channel = batch.reshape(images, 3, -1).transpose(1, 0, 2)

    def loop() -> np.ndarray:
        out = np.empty((len(index), 3, 32 * 32), batch.dtype)
        loops.take_middle(out.transpose(1, 0, 2), by_channel, index)
        return out.reshape(-1, 3, 32, 32)

    # NumPy's subscript keeps the layout, which is less work than strew's C-contiguous result.
    return Case(
        partial(strew.gather_slices, batch, index),
        [partial(batch.take, index, 0), partial(batch.__getitem__, index)],
        [partial(tensor(batch).index_select, 0, tensor(index))],
        [loop],
    )


def row_sums(size: int, count: int, width: int, order: str = "C") -> Case:
    data, src = (np.asarray(numbers((n, width)), order=order) for n in (size, count))
    index = even(size, count)
    return Case(
        partial(strew.scatter_slices, data, index, src, 0, "add", out=data),
        [partial(at, np.add, data, index, src)],
        [partial(tensor(data).index_add_, 0, tensor(index), tensor(src))],
        [partial(loops.add_rows if order == "C" else loops.add_by_columns, data, index, src)],
        data,
    )


# ---- Scalars, in runs or not ----


def scalars(size: int, index: np.ndarray, reduce: str, dtype: str = "float32", **rest: Any) -> Case:
    data, src = numbers(size, dtype), numbers(len(index), dtype)
    name, loop = ("sum", loops.add_at) if reduce == "add" else ("amax", loops.max_at)
    return Case(
        partial(strew.scatter, data, index, src, 0, reduce, out=data),
        [partial(at, UFUNCS[reduce], data, index, src)],
        [partial(tensor(data).scatter_reduce_, 0, tensor(index), tensor(src), name)],
        [partial(loop, data, index, src)],
        data,
        **rest,
    )


def runs_by_offsets(groups: int, count: int, reduce: str) -> Case:
    src, starts = numbers(count), np.unique(np.r_[0, even(count, groups - 1)])
    offsets, adds = np.r_[starts, count], reduce == "add"
    name = "sum" if adds else "max"
    return Case(
        partial(strew.segment_reduce, src, strew.Plan.from_offsets(offsets), reduce=reduce),
        [partial(UFUNCS[reduce].reduceat, src, starts)],
        [partial(torch.segment_reduce, tensor(src), name, offsets=tensor(offsets))],
        [lambda: loops.reduce_runs(np.empty(len(starts), src.dtype), offsets, src, adds)],
    )


def page_rank_step(nodes: int, edges: int) -> Case:
    x, weights, (sources, destinations) = numbers(nodes), numbers(edges), even(nodes, (2, edges))
    x_, weights_, sources_, destinations_ = map(tensor, (x, weights, sources, destinations))
    zeros = partial(np.zeros, nodes, x.dtype)
    return Case(
        lambda: strew.propagate(x[:, None], sources, destinations, weights=weights)[:, 0],
        [lambda: at(np.add, zeros(), destinations, x[sources] * weights)],
        [lambda: tensor(zeros()).index_add_(0, destinations_, x_[sources_] * weights_)],
        [lambda: loops.propagate_scalars(zeros(), x, sources, destinations, weights)],
    )


def argmax(groups: int, count: int) -> Case:
    index, src = even(groups, count), numbers(count)
    lowest = partial(np.full, groups, -np.inf, src.dtype)
    index[:groups] = range(groups)  # The libraries differ on empty groups.

    def by_numpy() -> tuple[np.ndarray, np.ndarray]:
        best = at(np.maximum, lowest(), index, src)
        (winners,) = np.nonzero(src == best[index])
        return best, at(np.minimum, np.full(groups, count), index[winners], winners)

    def by_torch() -> tuple[torch.Tensor, torch.Tensor]:
        keys, values = tensor(index), tensor(src)
        best = tensor(lowest()).scatter_reduce_(0, keys, values, "amax")
        (winners,) = torch.where(values == best[keys])
        return best, torch.full((groups,), count).scatter_reduce_(0, keys[winners], winners, "amin")

    return Case(
        partial(strew.segment_reduce, src, index, groups, "max", return_arg=True),
        [by_numpy],
        [by_torch],
        [lambda: loops.argmax_at(lowest(), np.full(groups, -1), index, src)],
    )


# ---- Half of the indices out of range ----


def reads_out_of_range(count: int, bounds: str) -> Case:
    data, index = numbers(10_000), even(20_000, count)
    data_, index_, clips = tensor(data), tensor(index), bounds == "clip"
    return Case(
        partial(strew.gather_slices, data, index, bounds=bounds),
        [partial(data.take, index, mode=bounds)],
        [lambda: data_.index_select(0, index_.clamp(0, 9_999) if clips else index_ % 10_000)],
        [into_new(loops.take_clipped if clips else loops.take_wrapped, count, data, index)],
    )


def clipped_sum(count: int) -> Case:
    data, index, src = numbers(10_000), even(20_000, count), numbers(count)
    data_, index_, src_ = map(tensor, (data, index, src))
    return Case(
        partial(strew.scatter, data, index, src, 0, "add", out=data, bounds="clip"),
        [lambda: at(np.add, data, index.clip(0, 9_999), src)],
        [lambda: data_.scatter_add_(0, index_.clamp(0, 9_999), src_)],
        [partial(loops.add_clipped, data, index, src)],
        data,
    )


# ---- Ten elements ----


def reads_of_swapped_bytes(size: int) -> Case:
    data, index = numbers(size, np.dtype("f4").newbyteorder()), even(size, 10)
    return Case(partial(strew.gather_slices, data, index), [partial(data.take, index)], repeats=5)


def reads_into_the_data(size: int) -> Case:
    data, index = numbers(size), even(size, 10)
    data_, index_, out = tensor(data), tensor(index), data[:10]
    return Case(
        partial(strew.gather_slices, data, index, out=out),
        [partial(data.take, index, out=out)],
        [lambda: data_[:10].copy_(data_[index_])],
        target=out,
        repeats=5,
    )


def corner_of_a_wider_src(size: int) -> Case:
    data, index, src = numbers(100), 7 * np.arange(10), numbers(size, "float64")
    data_, index_, src_ = map(tensor, (data, index, src))
    return Case(
        partial(strew.scatter, data, index, src, out=data),
        [lambda: put(data, index, src[:10])],
        [lambda: data_.scatter_(0, index_, src_[:10].float())],
        target=data,
        repeats=5,
    )


def one_value(dtype: str, value: Any) -> Case:
    data, index = numbers(100, dtype), even(100, 10)
    return Case(
        partial(strew.scatter, data, index, value, out=data),
        [partial(put, data, index, value)],
        [partial(tensor(data).index_fill_, 0, tensor(index), value)],
        target=data,
        repeats=200,
    )


def small_tensors() -> Case:
    data, index, src = numbers(100), even(100, 10), numbers(10)
    data_, index_, src_ = map(tensor, (data, index, src))
    return Case(
        partial(strew.scatter, data_, index_, src_, 0, "add", out=data_),
        [lambda: at(np.add, data_.numpy(), index_.numpy(), src_.numpy())],
        [partial(data_.scatter_add_, 0, index_, src_)],
        target=data,
        repeats=200,
    )


def cases(shrink: int = 1) -> dict[str, dict[str, Callable[[], Case]]]:
    """The cases by kind and name. `shrink` divides their sizes, for a rehearsal."""
    n = partial(shrunk, shrink)
    many, rows = n(2 * MILLION), n(100_000)
    return {
        "Short inner loop": {
            "`a[:, :2] = v`, 500K rows of 8": lambda: two_columns(5 * rows),
            "`x[edges.T]`, 500K edges": lambda: ends_of_edges(5 * rows),
            "`K[t[:, :, None], t[:, None, :]]` summed, 100K": lambda: finite_elements(rows),
        },
        "Small batches": {
            "2 slices of (100K, 8, 3)": lambda: middle_slices(numbers((rows, 8, 3)), np.r_[1, 5]),
            "float16, 2 reads of 64": lambda: reads_in_each_row(rows, 64, 2, "float16"),
            "32 reads of 256": lambda: reads_in_each_row(n(25_000), 256, 32, "float32"),
            "product along a last axis of 20": lambda: products_in_each_row(n(50_000)),
        },
        "Runs": {
            "max of 1K sorted groups": lambda: scalars(1000, np.sort(even(1000, many)), "max"),
            "sum of 100K sorted groups": lambda: scalars(rows, np.sort(even(rows, many)), "add"),
            "max of 1K groups, by offsets": lambda: runs_by_offsets(1000, many, "max"),
            "sum of 1K groups, by offsets": lambda: runs_by_offsets(1000, many, "add"),
            "sum of 100K groups, by offsets": lambda: runs_by_offsets(rows, many, "add"),
        },
        "Graphs, positions": {
            "`propagate`, width 1": lambda: page_rank_step(rows, n(MILLION)),
            "argmax of 1K groups": lambda: argmax(n(1000), many),
            "argmax of 100K groups": lambda: argmax(rows, many),
        },
        "Layouts": {
            "images of a channels-last batch": lambda: images_of_channels_last(n(1000)),
            "Fortran rows of 32, read": lambda: middle_slices(
                numbers((32, rows)).T[None], even(rows, rows // 2)
            ),
            "Fortran rows of 16, summed": lambda: row_sums(n(20_000), rows, 16, "F"),
        },
        "Keys in use": {
            "float64 sum of 500K groups": lambda: scalars(
                5 * rows, even(5 * rows, many), "add", "float64"
            ),
            "sum of 2M groups, Zipf": lambda: scalars(many, zipf(many, many, 1.2), "add"),
            "sum of rows of 8": lambda: row_sums(n(50_000), 2 * rows, 8),
        },
        "Half out of range": {
            "reads, clipped": lambda: reads_out_of_range(many, "clip"),
            "reads, wrapped": lambda: reads_out_of_range(many, "wrap"),
            "sum, clipped": lambda: clipped_sum(many),
        },
        "10 elements of 2M": {
            "reads of swapped bytes": lambda: reads_of_swapped_bytes(many),
            "reads into an `out` inside `data`": lambda: reads_into_the_data(many),
            "the corner of a float64 `src`": lambda: corner_of_a_wider_src(many),
        },
        "10 updates": {
            "the scalar 1 into float16": lambda: one_value("float16", 1),
            "`np.float64` into float32": lambda: one_value("float32", np.float64(0.1)),
            "PyTorch tensors": small_tensors,
        },
        "Busy cores": {
            f"max of 10K groups, {label}": lambda threads=threads: scalars(
                10_000, even(10_000, many), "max", threads_on_busy_cores=threads, repeats=5
            )
            for threads, label in ((1, "one thread"), (2, "two threads"))
        },
    }
