"""Tasks that apply pieces to a block in order, carrying what one machine keeps in registers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import strew
from strew._core import _REDUCTION_NAMES, _exp, _log

from ._route import BadIndex, Piece

Array = NDArray[Any]

_ARITHMETIC = {"add", "mul", "mean"}
_HALVES = {"float16", "bfloat16"}
_LOW_32_BITS = 0xFFFFFFFF

# Work on every row of a block is worth it only for this many times as many updates.
UPDATES_PER_ROW = 4
# Copying a block costs about as much as updating one in this many of its rows.
_ROWS_PER_UPDATE = 4


def fills_block(updates: int, rows: int) -> bool:
    return updates >= UPDATES_PER_ROW * max(rows, 1)


class State(NamedTuple):
    """A block, part of the way through its updates."""

    values: Array
    counts: NDArray[np.int64]  # Each row, or under skip_nan each cell, has had this many members.


class Backlog(NamedTuple):
    """Pieces that are too few so far to pay for a copy of the state that they apply to."""

    state: State | Array  # It is the block itself until something has been applied.
    pieces: tuple[Piece, ...] = ()
    updates: int = 0


def _by_cell(state: State, piece: Piece) -> tuple[State, Piece]:
    """Views each cell as a row of its own, so that an element can be left out of its slice."""
    shape = state.counts.shape
    width = math.prod(shape[1:])
    values = np.broadcast_to(piece.values, (len(piece.rows), *shape[1:]))
    if piece.is_reduced and piece.counts is not None:
        members = np.flatnonzero(piece.counts[piece.rows])
    else:
        members = np.flatnonzero(~np.isnan(values))
    updates, columns = np.divmod(members, width)
    positions = piece.positions
    if positions is not None:
        positions = positions.reshape(-1)[members if piece.is_reduced else updates]
    cells = State(state.values.reshape(-1), state.counts.reshape(-1))
    return cells, Piece(piece.rows[updates] * width + columns, values.flat[members], positions)


@dataclass(frozen=True)
class Fold:
    """A reduction whose running value is its result."""

    dtype: np.dtype[Any]
    reduce: str
    include_self: bool
    order: str
    skip_nan: bool = field(default=False, kw_only=True)

    @property
    def can_reduce_chunks(self) -> bool:
        """Whether combining the chunks' own totals, in order, gives bits that the call allows."""
        is_rounded = self.reduce in _ARITHMETIC and self.dtype.kind not in "biu"
        return not is_rounded or self.order.lower() == "any"

    def prepare(self, piece: Piece | BadIndex, rows: int) -> Piece | BadIndex:
        """Does for a small block what need not wait for the pieces before this one.

        If the piece fills the block, a row outside it is an IndexError.
        """
        if isinstance(piece, BadIndex) or not fills_block(len(piece.rows), rows):
            return piece
        if not self.can_reduce_chunks:
            return piece._replace(counts=self._count(piece, rows))
        totals, positions = self._reduce(piece, rows)
        # A sum needs its counts only to tell which cells were hit, as any total but zero was.
        if self.reduce == "add" and (totals != 0).all():
            counts = np.ones(totals.shape if self.skip_nan else rows, np.int64)
        else:
            counts = self._count(piece, rows)
        hit = np.flatnonzero(counts.reshape(rows, -1).any(axis=1))
        return Piece(
            hit, totals[hit], positions if positions is None else positions[hit], counts, True
        )

    def advance(self, previous: Backlog | Array, pieces: Sequence[Piece | BadIndex]) -> Backlog:
        state, waiting, updates = previous if isinstance(previous, Backlog) else Backlog(previous)
        for piece in pieces:
            if isinstance(piece, BadIndex):
                raise IndexError(piece.message)
            if len(piece.rows) > 0:
                waiting, updates = (*waiting, piece), updates + len(piece.rows)
        backlog = Backlog(state, waiting, updates)
        rows = len(state.values if isinstance(state, State) else state)
        return Backlog(self.settle(backlog)) if updates * _ROWS_PER_UPDATE >= rows else backlog

    def settle(self, backlog: Backlog) -> State:
        """This works on a copy, since Dask may run a task again on the same inputs."""
        state = backlog.state
        if not isinstance(state, State):
            counts = np.zeros(state.shape if self.skip_nan else len(state), np.int64)
            state = State(self._start(state), counts)
        elif backlog.pieces:
            state = State(state.values.copy(), state.counts.copy())
        for piece in backlog.pieces:
            self._apply(state, piece)
            if piece.counts is not None:
                np.add(state.counts, piece.counts, out=state.counts)
            else:
                members = ~np.isnan(piece.values) if self.skip_nan else 1
                strew.scatter_slices(state.counts, piece.rows, members, 0, "add", out=state.counts)
        return state

    def finish(self, backlog: Backlog) -> Array:
        return self.settle(backlog).values

    def _start(self, block: Array) -> Array:
        return np.array(self._widen(block), order="C")

    def _widen(self, values: Array) -> Array:
        return values.astype(self.dtype, copy=False)

    def _members(self, piece: Piece) -> Array:
        return piece.values if piece.is_reduced else self._widen(piece.values)

    def _count(self, piece: Piece, rows: int) -> Array:
        values = np.broadcast_to(piece.values, (len(piece.rows), *piece.values.shape[1:]))
        counted = values if self.skip_nan else piece.rows
        counts: Array = strew.segment_reduce(
            counted, piece.rows, rows, "count", allow_negative=False, skip_nan=self.skip_nan
        )
        return counts

    def _reduce(self, piece: Piece, rows: int, **options: Any) -> tuple[Array, Array | None]:
        members = self._members(piece)
        totals = strew.segment_reduce(
            np.broadcast_to(members, (len(piece.rows), *members.shape[1:])),
            piece.rows,
            rows,
            "add" if self.reduce == "mean" else self.reduce,
            allow_negative=False,
            order=self.order,
            skip_nan=self.skip_nan,
            **options,
        )
        return totals if isinstance(totals, tuple) else (totals, None)

    def _scatter(self, out: Array, rows: Array, values: Array, include_self: bool = True) -> None:
        reduce = {"mean": "add", "first": "assign", "last": "assign"}.get(self.reduce, self.reduce)
        strew.scatter_slices(
            out,
            rows,
            values,
            reduce=reduce,
            include_self=include_self,
            out=out,
            bounds="drop",
            allow_negative=False,
            order=self.order,
        )

    def _apply(self, state: State, piece: Piece) -> None:
        state, piece = _by_cell(state, piece) if self.skip_nan else (state, piece)
        rows, values = piece.rows, self._members(piece)
        if not self.include_self:
            is_new = state.counts[rows] == 0
            new_rows, rows = np.where(is_new, rows, -1), np.where(is_new, -1, rows)
            if self.reduce == "first":
                self._scatter(state.values, new_rows[::-1], values[::-1])
                return
            self._scatter(state.values, new_rows, values, include_self=False)
        self._scatter(state.values, rows, values)


@dataclass(frozen=True)
class WideFold(Fold):
    """A running value that is not yet the result, such as a product of halves in float32."""

    wide: np.dtype[Any]

    def finish_over(self, backlog: Backlog, block: Array) -> Array:
        """Cells that nothing hit come from `block`, since widening may change a NaN's bits."""
        state = self.settle(backlog)
        hit = state.counts > 0
        counts = state.counts[hit].reshape(-1, *[1] * (block.ndim - hit.ndim))
        with np.errstate(all="ignore"):
            out = self._unhit(block)
            out[hit] = self._result(state.values[hit], counts).astype(self.dtype, copy=False)
        return out

    def _unhit(self, block: Array) -> Array:
        return block.astype(self.dtype, order="C")

    def _result(self, totals: Array, counts: Array) -> Array:
        return totals

    def _widen(self, values: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return values.astype(self.wide, copy=False)


@dataclass(frozen=True)
class SumFold(WideFold):
    """A sum or a mean. Adding -0 changes nothing, so that stands in for whatever is no member."""

    @property
    def zero(self) -> Array:
        return np.zeros((), self.wide) if self.wide.kind in "biu" else -np.zeros((), self.wide)

    def _start(self, block: Array) -> Array:
        values = super()._start(block)
        if not self.include_self:
            values[...] = self.zero
        return values

    def _reduce(self, piece: Piece, rows: int, **options: Any) -> tuple[Array, Array | None]:
        return super()._reduce(piece, rows, fill=self.zero)

    def _without_gaps(self, piece: Piece, members: Array) -> Array:
        if self.skip_nan and not piece.is_reduced and (gaps := np.isnan(piece.values)).any():
            return np.where(gaps, self.zero, members)
        return members

    def _apply(self, state: State, piece: Piece) -> None:
        self._scatter(state.values, piece.rows, self._without_gaps(piece, self._members(piece)))

    def _result(self, totals: Array, counts: Array) -> Array:
        return self._divide(totals, counts + self.include_self) if self.reduce == "mean" else totals

    def _divide(self, sums: Array, counts: Array) -> Array:
        if self.dtype.kind == "b":
            return 2 * sums > counts
        if self.dtype.kind in "iu":
            return sums // counts
        for part in (sums.real, sums.imag) if self.dtype.kind == "c" else (sums,):
            part /= counts.astype(part.dtype)
        return sums


@dataclass(frozen=True)
class LongMeanFold(SumFold):
    """An integer mean whose sum may pass 64 bits. A last axis holds three digits in base 2^32."""

    def _widen(self, values: Array) -> Array:
        wide = values.astype(np.uint64 if self.dtype.kind == "u" else np.int64, copy=False)
        digits = np.zeros((*values.shape, 3), np.int64)
        digits[..., 0] = wide & _LOW_32_BITS
        digits[..., 1] = wide >> 32
        return digits

    def _apply(self, state: State, piece: Piece) -> None:
        super()._apply(state, piece)
        changed = piece.rows if len(piece.rows) < len(state.values) else slice(None)
        digits = state.values[changed]
        for low in (0, 1):
            digits[..., low + 1] += digits[..., low] >> 32
            digits[..., low] &= _LOW_32_BITS
        state.values[changed] = digits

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
class CountFold(WideFold):
    """Every fold counts, so this has nothing more to do."""

    def _reduce(self, piece: Piece, rows: int, **options: Any) -> tuple[Array, Array | None]:
        return np.empty((rows, 0)), None

    def _apply(self, state: State, piece: Piece) -> None:
        pass

    def _result(self, totals: Array, counts: Array) -> Array:
        return counts


@dataclass(frozen=True)
class CentredFold(SumFold):
    """The second pass of a var, std or logsumexp, whose block holds each group's mean or maximum.
    A last axis holds the sum, and then that centre."""

    statistic: str
    ddof: int
    fill: Array

    def _start(self, block: Array) -> Array:
        return np.ascontiguousarray(np.stack([super()._start(block), block], axis=-1))

    def _apply(self, state: State, piece: Piece) -> None:
        centres = strew.gather_slices(state.values[..., 1], piece.rows)
        with np.errstate(all="ignore"):
            distances = self._members(piece) - centres
            lifted = _exp(distances) if self.statistic == "logsumexp" else distances * distances
        self._scatter(state.values[..., 0], piece.rows, self._without_gaps(piece, lifted))

    def _unhit(self, block: Array) -> Array:
        return np.full(block.shape, self.fill)

    def _result(self, totals: Array, counts: Array) -> Array:
        sums, centres = totals[..., 0], totals[..., 1]
        if self.statistic == "logsumexp":
            return np.where(np.isfinite(centres), centres + _log(sums), centres)
        variances = np.where(counts > self.ddof, self._divide(sums, counts - self.ddof), np.nan)
        return np.sqrt(variances) if self.statistic == "std" else variances


@dataclass(frozen=True)
class ArgFold(Fold):
    """A min or max without a target. Each running value has a field for its first position."""

    @property
    def records(self) -> np.dtype[Any]:
        return np.dtype([("value", self.dtype), ("position", np.int64)])

    def _start(self, block: Array) -> Array:
        values = np.empty(block.shape, self.records)
        values["value"], values["position"] = block, -1
        return values

    def _reduce(self, piece: Piece, rows: int, **options: Any) -> tuple[Array, Array | None]:
        assert piece.positions is not None
        best, winners = super()._reduce(piece, rows, return_arg=True)
        return best, piece.positions[winners]

    def _apply(self, state: State, piece: Piece) -> None:
        state, piece = _by_cell(state, piece) if self.skip_nan else (state, piece)
        if len(piece.rows) == 0:
            return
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
        gather = strew.gather if piece.is_reduced else strew.gather_slices
        newcomers = gather(piece.positions, np.maximum(winners - len(led), 0))
        state.values["value"][rows] = best
        state.values["position"][rows] = np.where(
            winners < len(led), state.values["position"][rows], newcomers
        )


def wide_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.float32) if dtype.name in _HALVES else dtype


def choose_fold(
    dtype: np.dtype[Any],
    reduce: str,
    include_self: bool,
    order: str,
    updates: int,
    skip_nan: bool = False,
) -> Fold:
    reduce = _REDUCTION_NAMES[reduce.lower()]
    rules, wide = (dtype, reduce, include_self, order), wide_dtype(dtype)
    if reduce == "count":
        return CountFold(*rules, wide, skip_nan=skip_nan)
    if reduce == "mean" and dtype.kind in "biu":
        sum_fits = (updates + 1) << 8 * dtype.itemsize < 2**63
        return (SumFold if sum_fits else LongMeanFold)(*rules, np.dtype(np.int64))
    if reduce == "mean" or (reduce == "add" and (wide != dtype or not include_self)):
        return SumFold(*rules, wide, skip_nan=skip_nan)
    if reduce == "mul" and wide != dtype:
        return WideFold(*rules, wide, skip_nan=skip_nan)
    return Fold(*rules, skip_nan=skip_nan)
