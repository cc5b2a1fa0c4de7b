"""Tasks that apply pieces to a block in order, carrying what one machine keeps in registers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import strew
from strew._core import _REDUCTION_NAMES

from ._route import BadIndex, Piece

Array = NDArray[Any]

_ARITHMETIC = {"add", "mul", "mean"}
_HALVES = {"float16", "bfloat16"}
_LOW_32_BITS = 0xFFFFFFFF


class State(NamedTuple):
    """A block, part of the way through its updates."""

    values: Array
    counts: NDArray[np.int64]  # Each row has had this many updates so far.


@dataclass(frozen=True)
class Fold:
    """A reduction whose running value is its result."""

    dtype: np.dtype[Any]
    reduce: str
    include_self: bool
    order: str

    def start(self, block: Array) -> State:
        return State(self._widen(block), np.zeros(len(block), np.int64))

    def advance(self, previous: State | Array, pieces: Sequence[Piece | BadIndex]) -> State:
        state = previous if isinstance(previous, State) else self.start(previous)
        is_own_copy = False
        for piece in pieces:
            if isinstance(piece, BadIndex):
                raise IndexError(piece.message)
            if len(piece.rows) == 0:
                continue
            if not is_own_copy:  # Dask may run this task again on the same inputs.
                state, is_own_copy = State(state.values.copy(), state.counts.copy()), True
            self._apply(state, piece)
            strew.scatter_slices(state.counts, piece.rows, 1, reduce="add", out=state.counts)
        return state

    def finish(self, state: State) -> Array:
        return np.ascontiguousarray(state.values)

    def _widen(self, values: Array) -> Array:
        return values.astype(self.dtype, copy=False)

    def _apply(self, state: State, piece: Piece) -> None:
        out, rows, values = state.values, piece.rows, self._widen(piece.values)
        options: dict[str, Any] = {
            "reduce": "add" if self.reduce == "mean" else self.reduce,
            "out": out,
            "bounds": "drop",
            "allow_negative": False,
            "order": self.order,
        }
        if not self.include_self:
            is_new = state.counts[rows] == 0
            new_rows, rows = np.where(is_new, rows, -1), np.where(is_new, -1, rows)
            strew.scatter_slices(out, new_rows, values, include_self=False, **options)
        strew.scatter_slices(out, rows, values, **options)


@dataclass(frozen=True)
class WideFold(Fold):
    """A mean, or arithmetic on halves: the running value is divided and rounded once."""

    wide: np.dtype[Any]

    def finish_over(self, state: State, block: Array) -> Array:
        """Rows that nothing hit come from `block`, since widening may change a NaN's bits."""
        hit = np.flatnonzero(state.counts)
        values = state.values[hit]
        with np.errstate(all="ignore"):
            if self.reduce == "mean":
                counts = state.counts[hit] + self.include_self
                values = self._divide(values, counts.reshape(-1, *[1] * (block.ndim - 1)))
            out = block.astype(self.dtype, order="C")
            out[hit] = values.astype(self.dtype, copy=False)
        return out

    def _widen(self, values: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return values.astype(self.wide, copy=False)

    def _divide(self, sums: Array, counts: Array) -> Array:
        if self.dtype.kind == "b":
            return 2 * sums > counts
        if self.dtype.kind in "iu":
            return sums // counts
        for part in (sums.real, sums.imag) if self.dtype.kind == "c" else (sums,):
            part /= counts.astype(part.dtype)
        return sums


@dataclass(frozen=True)
class LongMeanFold(WideFold):
    """An integer mean whose sum may pass 64 bits. A last axis holds three digits in base 2^32."""

    def _widen(self, values: Array) -> Array:
        wide = values.astype(np.uint64 if self.dtype.kind == "u" else np.int64, copy=False)
        digits = np.zeros((*values.shape, 3), np.int64)
        digits[..., 0] = wide & _LOW_32_BITS
        digits[..., 1] = wide >> 32
        return digits

    def _apply(self, state: State, piece: Piece) -> None:
        super()._apply(state, piece)
        for low in (0, 1):
            state.values[..., low + 1] += state.values[..., low] >> 32
            state.values[..., low] &= _LOW_32_BITS

    def _divide(self, sums: Array, counts: Array) -> Array:
        # Long division by 16 bits at a time, which serves counts of up to 2^47. The quotient fits
        # the data's type, so the bits that are shifted out of it only repeat its sign.
        quotient: Array
        quotient, remainder = np.divmod(sums[..., 2], counts)
        for digit, shift in ((1, 16), (1, 0), (0, 16), (0, 0)):
            step, remainder = np.divmod(
                remainder << 16 | sums[..., digit] >> shift & 0xFFFF, counts
            )
            quotient = quotient << 16 | step
        return quotient


@dataclass(frozen=True)
class ArgFold(Fold):
    """A min or max without a target. Each running value has a field for its first position."""

    @property
    def records(self) -> np.dtype[Any]:
        return np.dtype([("value", self.dtype), ("position", np.int64)])

    def start(self, block: Array) -> State:
        values = np.empty(block.shape, self.records)
        values["value"], values["position"] = block, -1
        return State(values, np.zeros(len(block), np.int64))

    def _apply(self, state: State, piece: Piece) -> None:
        assert piece.positions is not None
        rows, groups = np.unique(piece.rows, return_inverse=True)
        # The leaders so far go first, so that the core's own rules settle ties, zeros and NaN.
        led = np.flatnonzero(state.counts[rows])
        leaders = state.values[rows[led]]
        best, winners = strew.segment_reduce(
            np.concatenate([leaders["value"], piece.values], dtype=self.dtype),
            np.concatenate([led, groups]),
            len(rows),
            self.reduce,
            return_arg=True,
        )
        newcomers = strew.gather_slices(piece.positions, np.maximum(winners - len(led), 0))
        state.values["value"][rows] = best
        state.values["position"][rows] = np.where(
            winners < len(led), state.values["position"][rows], newcomers
        )


def choose_fold(
    dtype: np.dtype[Any], reduce: str, include_self: bool, order: str, updates: int
) -> Fold:
    reduce = _REDUCTION_NAMES[reduce.lower()]
    rules = (dtype, reduce, include_self, order)
    if dtype.name in _HALVES and reduce in _ARITHMETIC:
        return WideFold(*rules, np.dtype(np.float32))
    if reduce != "mean":
        return Fold(*rules)
    if dtype.kind in "fc":
        return WideFold(*rules, dtype)
    sum_fits = (updates + 1) << 8 * dtype.itemsize < 2**63
    return (WideFold if sum_fits else LongMeanFold)(*rules, np.dtype(np.int64))
