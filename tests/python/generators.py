"""Seeded arrays and calls, and a way to run code in a fresh process."""

import os
import subprocess
import sys
import textwrap
from functools import partial

import ml_dtypes
import numpy as np
import pytest

import strew
from strew._probe import INSTRUCTION_SETS, STRATEGIES, probe

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
DTYPES = [np.dtype(bool), *INTEGERS, BFLOAT16, *map(np.dtype, ("f2", "f4", "f8", "c8", "c16"))]
REDUCTIONS = ["assign", "add", "mul", "min", "max", "mean"]
STATISTICS = ["count", "first", "last", "var", "std", "logsumexp"]
BOUNDS = ["raise", "defer", "drop", "clip", "wrap"]

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it asks Linux about the process")


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def values(rng, shape, dtype):
    """Integers over their whole range; floats with a few zeros, infinities and NaNs."""
    if dtype.kind == "b":
        return np.array(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    if dtype.kind == "c":
        return values(rng, (*shape, 2), np.finfo(dtype).dtype).view(dtype).reshape(shape)
    special = rng.choice([0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, 1.0], shape)
    return np.where(rng.random(shape) < 0.05, special, rng.normal(size=shape)).astype(dtype)


def on_any_path(rng, function, *args, **kwargs):
    strew.set_num_threads(pick(rng, [1, 2, 7]))
    return probe(
        partial(function, *args, **kwargs),
        strategy=pick(rng, [None, *STRATEGIES]),
        instruction_set=pick(rng, INSTRUCTION_SETS),
        miniature=rng.random() < 0.7,
    )[0]


def statistic(rng, reduce, dtype):
    """Draws `segment_reduce`'s three keywords for a reduction, and finds the result's type."""
    keywords = {"skip_nan": bool(rng.integers(2))}
    wider = {
        "b": ["i8", "u8", "f8", "i2"],
        "i": ["i8", "f8"],
        "u": ["u8", "f8"],
        "c": ["c8", "c16"],
    }
    choices = [dtype, dtype, *map(np.dtype, wider.get(dtype.kind, ["f4", "f8", "f8", "c16"]))]
    if reduce in ("var", "std", "logsumexp"):
        choices = [each for each in choices if each.kind in "fV"]
    if reduce in ("var", "std"):
        keywords["ddof"] = int(rng.integers(3))
    if reduce == "count":
        return keywords, np.dtype(np.int64)
    result = pick(rng, choices)
    return keywords | {"dtype": pick(rng, [None, dtype]) if result == dtype else result}, result


def reductions_of(dtype):
    """All that `segment_reduce` takes for a type, given a suitable `dtype`."""
    return REDUCTIONS + STATISTICS[: 3 if dtype.kind == "c" else None]


def with_gaps(rng, array):
    if array.dtype.kind in "fcV":
        array[rng.random(array.shape) < pick(rng, [0, 0.2, 0.9])] = np.nan
    return array


def relaid(rng, array):
    """The same elements in writable memory that is permuted, strided, reversed or unaligned."""
    order = rng.permutation(array.ndim)
    steps = [int(pick(rng, [1, 1, 2, -1])) for _ in order]
    room = [array.shape[d] * abs(step) for d, step in zip(order, steps, strict=True)]
    memory = np.zeros(int(np.prod(room)) * array.itemsize + 1, np.uint8)
    dense = np.ndarray(room, array.dtype, memory, offset=int(rng.random() < 0.2))
    view = dense[(*(slice(None, None, step) for step in steps), ...)].transpose(np.argsort(order))
    view[...] = array
    return view


def byte_swapped(array):
    if array.dtype == BFLOAT16:
        return array.view(np.uint16).byteswap().view(BFLOAT16.newbyteorder())
    return array.astype(array.dtype.newbyteorder())


class Calls:
    """Draws the arguments of valid calls: `(data, index, keywords, shape of the updates)`."""

    def __init__(self, rng, dtype, longest=5):
        self.rng, self.dtype, self.longest = rng, dtype, longest
        self.options = {"bounds": pick(rng, BOUNDS), "allow_negative": bool(rng.integers(2))}

    def shape(self, rank):
        lengths = self.rng.integers(1, self.longest + 1, rank)
        return tuple(int(length) for length in lengths)

    def data(self):
        data = values(self.rng, self.shape(self.rng.integers(1, 4)), self.dtype)
        return data, int(self.rng.integers(-data.ndim, data.ndim))

    def count(self):
        return int(pick(self.rng, [0, 1, 3, 7, 7, 4 * self.longest]))

    def index(self, shape, length, dtype=None):
        dtype = pick(self.rng, INTEGERS) if dtype is None else dtype
        low, high = -length * self.options["allow_negative"], length
        if self.options["bounds"] not in ("raise", "defer"):
            low, high = -2 * length, 2 * length
        low, high = max(low, np.iinfo(dtype).min), min(high, np.iinfo(dtype).max)
        stored = [1 if self.rng.random() < 0.15 else length for length in shape]
        return np.broadcast_to(relaid(self.rng, self.rng.integers(low, high, stored, dtype)), shape)

    def elements(self):
        data, axis = self.data()
        shape = [int(pick(self.rng, [length, length, 1 + length // 2])) for length in data.shape]
        shape[axis] = self.count()
        return data, self.index(shape, data.shape[axis]), {"axis": axis}, tuple(shape)

    def along_axis(self):
        data, axis = self.data()
        if self.rng.random() < 0.3:
            shape, broadcast = (self.count(),), bool(self.rng.integers(2))
            return data, self.index(shape, data.size), {"axis": None, "broadcast": broadcast}, shape
        if self.rng.random() < 0.2:
            data, index, keywords, shape = self.elements()
            return data, index, keywords | {"broadcast": False}, shape
        full = list(data.shape)
        shape = [int(pick(self.rng, [1, length])) for length in full]
        full[axis] = shape[axis] = self.count()
        return data, self.index(shape, data.shape[axis]), {"axis": axis}, tuple(full)

    def slices(self):
        data, axis = self.data()
        shape = pick(self.rng, [(), (self.count(),), (self.count(),), (2, self.count())])
        at = axis % data.ndim
        full = (*data.shape[:at], *shape, *data.shape[at + 1 :])
        return data, self.index(shape, data.shape[axis]), {"axis": axis}, full

    def tuples(self, batch_dims=0):
        data = values(self.rng, self.shape(batch_dims + self.rng.integers(1, 4)), self.dtype)
        length = self.rng.integers(1, data.ndim - batch_dims + 1)
        shape, dtype = (*data.shape[:batch_dims], self.count()), pick(self.rng, INTEGERS)
        parts = [self.index(shape, n, dtype) for n in data.shape[batch_dims:][:length]]
        keywords = {"batch_dims": batch_dims} if batch_dims else {}
        return data, np.stack(parts, -1), keywords, (*shape, *data.shape[batch_dims + length :])

    def batched_tuples(self):
        return self.tuples(int(self.rng.integers(3)))

    def subscript(self):
        rng = self.rng
        data = values(rng, self.shape(rng.integers(0, 5)), self.dtype)
        count, entries, axis = self.count(), [], 0
        use_mask, use_ellipsis = rng.random() < 0.3, rng.random() < 0.4
        while axis < data.ndim:
            length, kind = data.shape[axis], rng.integers(8)
            if kind == 0:
                entries.append(pick(rng, [None, None, True]))
            elif kind == 1 and use_ellipsis:
                entries.append(...)
                axis, use_ellipsis = axis + rng.integers(data.ndim - axis + 1), False
            elif kind <= 3:
                start, stop = (pick(rng, [None, None, 1, -2, 9]) for _ in range(2))
                entries.append(slice(start, stop, pick(rng, [None, 1, 2, -1, -3])))
                axis += 1
            elif kind > 4 and use_mask:
                span = rng.integers(1, data.ndim - axis + 1)
                entries.append(relaid(rng, rng.random(data.shape[axis : axis + span]) < 0.5))
                axis, count, use_mask = axis + span, 1, False
            elif kind == 4 or use_mask:
                entries.append(int(self.index((), length)))
                axis += 1
            else:
                entries.append(self.index(pick(rng, [(count,), (count,), (2, 1)]), length))
                axis += 1
        zeroed = [np.zeros_like(e) if _is_integer(e) else e for e in entries]
        return data, tuple(entries), {}, np.shape(data[tuple(zeroed)])


def _is_integer(entry):
    return type(entry) is int or (isinstance(entry, np.ndarray) and entry.dtype != bool)


def run_python(code, **environment):
    """The output of `code`, run in a new process that has imported numpy as np, and strew."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("STREW_", "OMP_"))}
    done = subprocess.run(
        [sys.executable, "-c", "import numpy as np, strew\n" + textwrap.dedent(code)],
        env=inherited | {"OPENBLAS_NUM_THREADS": "1"} | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
