"""The seeded workloads of the CPU and ONNX Runtime tables, with their right results."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from bench.reference import plain_loop

MILLION = 1_000_000


@dataclass
class Work:
    """One call of the strew function `function`."""

    function: str
    data: np.ndarray
    index: Any
    src: np.ndarray | None = None
    axis: int = 0
    reduce: str = "assign"
    include_self: bool = True
    in_place: bool = True
    repeats: int = 1  # A timing covers this many calls.

    @property
    def reads(self) -> bool:
        return self.src is None

    @property
    def is_masked(self) -> bool:
        return isinstance(self.index, tuple) and self.index[0].dtype == bool

    def subscript(self) -> tuple[Any, ...]:
        """The index as NumPy takes it."""
        if isinstance(self.index, tuple):
            return self.index
        if self.function.endswith("_slices"):
            return (*[slice(None)] * self.axis, self.index)
        axes = np.ix_(*map(range, self.index.shape))
        return (*axes[: self.axis], self.index, *axes[self.axis + 1 :])

    def expected(self) -> np.ndarray:
        if self.src is None:
            return self.data[self.subscript()]
        return plain_loop(self.data, self.subscript(), self.src, self.reduce, self.include_self)

    def bytes_moved(self) -> int:
        """The least that any implementation must read and write."""
        parts = self.index if isinstance(self.index, tuple) else (self.index,)
        touched = np.zeros(self.data.shape, bool)
        touched[self.subscript()] = True
        cells = np.count_nonzero(touched) * self.data.itemsize
        if self.src is None:
            rest = cells + self.data[self.subscript()].nbytes
        elif self.in_place:
            rest = self.src.nbytes + cells * (1 + (self.include_self and self.reduce != "assign"))
        else:
            rest = self.src.nbytes + 2 * self.data.nbytes
        return int(rest + sum(part.nbytes for part in parts))


def numbers(shape: Any, dtype: Any = "float32") -> np.ndarray:
    if dtype == "bfloat16":
        importlib.import_module("ml_dtypes")  # This teaches NumPy the name.
    cycle = np.random.default_rng(7).normal(0, 30, min(np.prod(shape), 500_009))
    return np.resize(cycle.astype(dtype), shape).astype(dtype, copy=False)


def even(size: int, shape: Any, dtype: Any = np.int64) -> np.ndarray:
    return np.random.default_rng(11).integers(size, size=shape, dtype=dtype)


def shuffled(count: int) -> np.ndarray:
    return np.random.default_rng(17).permutation(count)


def zipf(size: int, count: int, exponent: float) -> np.ndarray:
    generator = np.random.default_rng(13)
    odds = generator.permutation(np.arange(1.0, size + 1) ** -exponent)
    return generator.permutation(
        np.repeat(range(size), generator.multinomial(count, odds / odds.sum()))
    )


def scalars(size: int, index: np.ndarray, reduce: str, dtype: Any = "float32") -> Work:
    src = numbers(len(index), dtype)
    return Work("scatter", numbers(size, dtype), index, src, 0, reduce, reduce == "add")


def rows(size: int, index: np.ndarray, width: int, reduce: str, dtype: Any = "float32") -> Work:
    data, src = numbers((size, width), dtype), numbers((len(index), width), dtype)
    return Work("scatter_slices", data, index, src, 0, reduce, reduce == "add")


def even_rows(size: int, count: int, width: int, reduce: str) -> Work:
    return rows(size, even(size, count), width, reduce)


def graph(nodes: int, width: int, reduce: str = "add", dtype: Any = "float32") -> Work:
    return rows(nodes, zipf(nodes, 5 * nodes, 0.8), width, reduce, dtype)


def hot_row(size: int, count: int) -> Work:
    index = even(size, count)
    return rows(size, np.where(index % 2, index, 4242 % size), 128, "add")


def elements(shape: tuple[int, ...], axis: int, reduce: str, dtype: Any = "float32") -> Work:
    data, src = numbers(shape, dtype), numbers(shape, dtype)
    return Work("scatter", data, even(shape[axis], shape), src, axis, reduce)


def one_hot(count: int) -> Work:
    return Work("scatter", numbers((count, 10)), even(10, (count, 1)), numbers((count, 1)), 1)


def written_out(size: int, count: int, width: int) -> Work:
    index = np.repeat(even(size, (count, 1)), width, axis=1)
    return Work("scatter", numbers((size, width)), index, numbers(index.shape), 0, "add")


def masked(shape: tuple[int, ...]) -> Work:
    mask = even(5, shape) < 2
    return Work("index_put", numbers(shape), (mask,), numbers(np.count_nonzero(mask)))


def voxels(count: int) -> Work:
    index = tuple(even(160, (3, count)))
    return Work("index_put", numbers((160,) * 3), index, numbers(count), reduce="add")


def points(shape: tuple[int, int]) -> Work:
    """A quarter of the elements are assigned, each once."""
    data = numbers(shape)
    index = np.unravel_index(shuffled(data.size)[: data.size // 4], shape)
    return Work("index_put", data, index, -numbers(data.size // 4))


def read(function: str, shape: tuple[int, ...], axis: int, index_shape: Any) -> Work:
    return Work(function, numbers(shape), even(shape[axis], index_shape), axis=axis, in_place=False)


def small() -> Work:
    return Work("scatter", numbers(20), even(20, 50), numbers(50), reduce="add", repeats=2000)


def shrunk(shrink: int, size: int) -> int:
    return max(size // shrink, 4)


def workloads(shrink: int = 1) -> dict[str, dict[str, Callable[[], Work]]]:
    """The workloads by table and name. `shrink` divides their sizes, for a rehearsal."""
    n = partial(shrunk, shrink)
    count, million, nodes = n(12 * MILLION), n(MILLION), n(200_000)
    wide, tall = (n(5000), 3000), (n(2048), 6144)
    cpu = {
        "sum into 2K bins": lambda: scalars(2000, even(2000, count), "add"),
        "sum into 2M bins, Zipf": lambda: scalars(2 * million, zipf(2 * million, count, 1), "add"),
        "sum into 40M bins": lambda: scalars(40 * million, even(40 * million, count), "add"),
        "sum into 1M bins, sorted": lambda: scalars(million, np.sort(even(million, count)), "add"),
        "int64 sum into 5K bins, int32 index": lambda: scalars(
            5000, even(5000, count, "i4"), "add", "i8"
        ),
        "max of 50K groups": lambda: scalars(50_000, even(50_000, count), "max"),
        "float64 mean of 50K groups": lambda: scalars(50_000, even(50_000, count), "mean", "f8"),
        "graph sum, width 3": lambda: graph(nodes, 3),
        "graph sum, width 16": lambda: graph(nodes, 16),
        "graph sum, width 100": lambda: graph(nodes, 100),
        "graph mean, width 100": lambda: graph(nodes, 100, "mean"),
        "graph max, width 64": lambda: graph(nodes, 64, "max"),
        "graph sum, bfloat16, width 256": lambda: graph(nodes, 256, dtype="bfloat16"),
        "graph sum, float16, width 32": lambda: graph(nodes, 32, dtype="float16"),
        "small graph sum, width 64": lambda: rows(
            n(20_000), zipf(n(20_000), n(100_000), 0.5), 64, "add"
        ),
        "row sum, half on one row": lambda: hot_row(nodes, million),
        "row sum, index written out": lambda: written_out(n(100_000), n(400_000), 48),
        "embedding gradient, width 1024": lambda: rows(
            n(32_000), zipf(n(32_000), n(8192), 1), 1024, "add"
        ),
        "last axis assign, new output": lambda: replace(
            elements(wide, 1, "assign"), in_place=False
        ),
        "first axis sum": lambda: elements(tall, 0, "add"),
        "middle axis max, int32": lambda: elements((40, n(600), 500), 1, "max", "int32"),
        "one-hot assign": lambda: one_hot(2 * million),
        "sum into a 3-D grid": lambda: voxels(6 * million),
        "mask assign": lambda: masked((n(3000), 5000)),
        "gather, last axis": lambda: read("gather", wide, 1, wide),
        "gather, first axis": lambda: read("gather", tall, 0, tall),
        "gather rows, width 100": lambda: read("gather_slices", (nodes, 100), 0, 3 * nodes),
        "gather scalars from 40M": lambda: read("gather_slices", (40 * million,), 0, 8 * million),
        "50 updates": small,
    }

    size, picks, plane, tiny = n(556_416), n(481_385), (n(2048), 2048), (16, 16)
    onnxruntime = {
        "add, 481385 rows written out, data (556416, 80)": lambda: written_out(size, picks, 80),
        "add, 481385 rows, data (556416, 80)": lambda: even_rows(size, picks, 80, "add"),
        "481385 rows written out, data (556416, 80)": lambda: replace(
            written_out(size, picks, 80), function="gather", src=None
        ),
        "add, random index, axis 0 of (2048, 2048)": lambda: elements(plane, 0, "add"),
        "random index, axis 0 of (2048, 2048)": lambda: read("gather", plane, 0, plane),
        "add, random index, axis 1 of (2048, 2048)": lambda: elements(plane, 1, "add"),
        "random index, axis 1 of (2048, 2048)": lambda: read("gather", plane, 1, plane),
        "add, random index, axis 1 of (16, 16)": lambda: replace(
            elements(tiny, 1, "add"), repeats=500
        ),
        "random index, axis 1 of (16, 16)": lambda: replace(
            read("gather", tiny, 1, tiny), repeats=500
        ),
        "none, 1048576 points, data (2048, 2048)": lambda: points(plane),
    }
    return {"cpu": cpu, "onnxruntime": onnxruntime}
