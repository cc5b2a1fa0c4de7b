"""The seeded workloads of the CPU benchmark, and the result that each must give."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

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
    repeats: int = 1  # calls per timing

    @property
    def reads(self) -> bool:
        return self.src is None

    @property
    def is_half(self) -> bool:
        return self.data.dtype.name in ("float16", "bfloat16")

    @property
    def is_masked(self) -> bool:
        return isinstance(self.index, tuple) and self.index[0].dtype == bool

    def subscript(self) -> tuple[Any, ...]:
        """The index as NumPy takes it."""
        if isinstance(self.index, tuple):
            return self.index
        if self.function.endswith("_slices"):
            return (*[slice(None)] * self.axis, self.index)
        lanes = np.ix_(*map(range, self.index.shape))
        return (*lanes[: self.axis], self.index, *lanes[self.axis + 1 :])

    def expected(self) -> np.ndarray:
        """What the plain loop gives: `ufunc.at` applies updates one at a time, in order."""
        where = self.subscript()
        if self.src is None:
            return self.data[where]
        held = np.float32 if self.is_half else self.data.dtype
        result, src = self.data.astype(held), self.src.astype(held)
        if self.reduce == "assign" or not self.include_self:
            result[where] = -0.0 if self.reduce in ("add", "mean") else src
        if self.reduce != "assign":
            UFUNCS[self.reduce].at(result, where, src)
        if self.reduce == "mean":
            hits = np.zeros(len(result), np.int64) + self.include_self
            np.add.at(hits, self.index, 1)
            np.divide(result.T, hits.astype(held), out=result.T, where=hits > 0)
        return result.astype(self.data.dtype)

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


UFUNCS = {"add": np.add, "mean": np.add, "min": np.minimum, "max": np.maximum}


def numbers(shape: Any, dtype: Any = "float32") -> np.ndarray:
    if dtype == "bfloat16":
        importlib.import_module("ml_dtypes")  # which teaches NumPy the name
    cycle = np.random.default_rng(7).normal(0, 30, 500_009)
    return np.resize(cycle.astype(dtype), shape)


def even(size: int, shape: Any, dtype: Any = np.int64) -> np.ndarray:
    return np.random.default_rng(11).integers(size, size=shape, dtype=dtype)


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


def graph(width: int, reduce: str = "add", dtype: Any = "float32") -> Work:
    return rows(200_000, zipf(200_000, MILLION, 0.8), width, reduce, dtype)


def hot_row() -> Work:
    index = even(200_000, MILLION)
    return rows(200_000, np.where(index % 2, index, 4242), 128, "add")


def lanes(shape: tuple[int, ...], axis: int, reduce: str, dtype: Any = "float32") -> Work:
    index, new = even(shape[axis], shape), reduce == "assign"
    data, src = numbers(shape, dtype), numbers(shape, dtype)
    return Work("scatter", data, index, src, axis, reduce, in_place=not new)


def one_hot() -> Work:
    data, index = numbers((2 * MILLION, 10)), even(10, (2 * MILLION, 1))
    return Work("scatter", data, index, numbers(index.shape), 1)


def written_out() -> Work:
    index = np.repeat(even(100_000, (400_000, 1)), 48, axis=1)
    return Work("scatter", numbers((100_000, 48)), index, numbers(index.shape), 0, "add")


def masked() -> Work:
    mask = even(5, (3000, 5000)) < 2
    return Work("index_put", numbers(mask.shape), (mask,), numbers(np.count_nonzero(mask)))


def voxels() -> Work:
    index = tuple(even(160, (3, 6 * MILLION)))
    return Work("index_put", numbers((160,) * 3), index, numbers(6 * MILLION), reduce="add")


def read(function: str, shape: tuple[int, ...], axis: int, index_shape: Any) -> Work:
    return Work(function, numbers(shape), even(shape[axis], index_shape), axis=axis, in_place=False)


def small() -> Work:
    return Work("scatter", numbers(20), even(20, 50), numbers(50), reduce="add", repeats=2000)


N = 12 * MILLION
WORKLOADS: dict[str, Callable[[], Work]] = {
    "sum into 2K bins": lambda: scalars(2000, even(2000, N), "add"),
    "sum into 2M bins, Zipf": lambda: scalars(2 * MILLION, zipf(2 * MILLION, N, 1.0), "add"),
    "sum into 40M bins": lambda: scalars(40 * MILLION, even(40 * MILLION, N), "add"),
    "sum into 1M bins, sorted": lambda: scalars(MILLION, np.sort(even(MILLION, N)), "add"),
    "int64 sum into 5K bins, int32 index": lambda: scalars(5000, even(5000, N, "i4"), "add", "i8"),
    "max of 50K groups": lambda: scalars(50_000, even(50_000, N), "max"),
    "float64 mean of 50K groups": lambda: scalars(50_000, even(50_000, N), "mean", "float64"),
    "graph sum, width 3": lambda: graph(3),
    "graph sum, width 16": lambda: graph(16),
    "graph sum, width 100": lambda: graph(100),
    "graph mean, width 100": lambda: graph(100, "mean"),
    "graph max, width 64": lambda: graph(64, "max"),
    "graph sum, bfloat16, width 256": lambda: graph(256, dtype="bfloat16"),
    "graph sum, float16, width 32": lambda: graph(32, dtype="float16"),
    "small graph sum, width 64": lambda: rows(20_000, zipf(20_000, 100_000, 0.5), 64, "add"),
    "row sum, half on one row": hot_row,
    "row sum, index written out": written_out,
    "embedding gradient, width 1024": lambda: rows(32_000, zipf(32_000, 8192, 1.0), 1024, "add"),
    "last axis assign, new output": lambda: lanes((5000, 3000), 1, "assign"),
    "first axis sum": lambda: lanes((2048, 6144), 0, "add"),
    "middle axis max, int32": lambda: lanes((40, 600, 500), 1, "max", "int32"),
    "one-hot assign": one_hot,
    "sum into a 3-D grid": voxels,
    "mask assign": masked,
    "gather, last axis": lambda: read("gather", (5000, 3000), 1, (5000, 3000)),
    "gather, first axis": lambda: read("gather", (2048, 6144), 0, (2048, 6144)),
    "gather rows, width 100": lambda: read("gather_slices", (200_000, 100), 0, 600_000),
    "gather scalars from 40M": lambda: read("gather_slices", (40 * MILLION,), 0, 8 * MILLION),
    "50 updates": small,
}
