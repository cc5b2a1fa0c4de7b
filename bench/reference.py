"""The plain loop for large arrays, which the benchmarks and the PyTorch tests check against."""

from typing import Any

import numpy as np

UFUNCS = {"add": np.add, "mean": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


def is_half(array: np.ndarray) -> bool:
    return array.dtype.name in ("float16", "bfloat16")


def plain_loop(
    data: np.ndarray, where: Any, src: np.ndarray, reduce: str, include_self: bool = True
) -> np.ndarray:
    """Reduces `src` into a copy of `data[where]`. `ufunc.at` applies the updates one at a time.

    A mean takes only floats, and no mask.
    """
    accumulator = np.float32 if is_half(data) else data.dtype
    result, src = data.astype(accumulator), src.astype(accumulator, copy=False)
    if reduce == "assign" or not include_self:
        # A minimum or a maximum may start from any of its members.
        result[where] = {"add": -0.0, "mean": -0.0, "mul": 1}.get(reduce, src)
    if reduce != "assign":
        UFUNCS[reduce].at(result, where, src)
    if reduce == "mean":
        indexed_axes = len(where) if isinstance(where, tuple) else 1
        counts = np.full(result.shape[:indexed_axes], int(include_self))
        np.add.at(counts, where, 1)
        np.divide(result.T, counts.T.astype(accumulator), out=result.T, where=counts.T > 0)
    return result.astype(data.dtype)
