"""Tasks that send each entry of an index chunk to the block that owns it, and reads back again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import strew
from strew._core import _resolve


@dataclass(frozen=True)
class Addressing:
    """How index values map to the blocks of an axis."""

    axis: int  # This is the caller's number for it.
    edges: NDArray[np.int64]  # These are each block's first row, and then the axis length.
    bounds: str
    allow_negative: bool


class Route(NamedTuple):
    """An index chunk grouped by block. Each group keeps its order; dropped entries come last."""

    shape: tuple[int, ...]
    origin: tuple[int, ...]  # The chunk starts here in the whole index.
    positions: NDArray[np.int64]  # They count in the flattened chunk.
    rows: NDArray[np.int64]  # They count in the whole axis.
    starts: NDArray[np.int64]  # Each group starts at one of these.

    def group(self, block: int) -> slice:
        return slice(self.starts[block], self.starts[block + 1])


class BadIndex(NamedTuple):
    """Travels in place of a route, so that a chain of folds reports the first one of all."""

    message: str


class Piece(NamedTuple):
    """The updates that one chunk has for one block. It can spill without the other blocks'."""

    rows: NDArray[np.int64]  # They count in the block.
    values: NDArray[Any]  # There is a slice for each row, or one for all.
    positions: NDArray[np.int64] | None  # They count in the whole index.
    counts: NDArray[np.int64] | None = None  # This is what they add to each count of the block.
    is_reduced: bool = False  # Each slice is the total of all the chunk's updates of its row.


def _resolved(
    index: NDArray[np.integer[Any]], origin: tuple[int, ...], addressing: Addressing
) -> NDArray[np.int64] | BadIndex:
    try:
        rows: NDArray[np.int64] = _resolve(
            index,
            int(addressing.edges[-1]),
            axis=addressing.axis,
            origin=origin,
            bounds=addressing.bounds,
            allow_negative=addressing.allow_negative,
        )
    except IndexError as error:
        return BadIndex(str(error))
    return rows


def route(
    index: NDArray[np.integer[Any]], origin: tuple[int, ...], addressing: Addressing
) -> Route | BadIndex:
    length = int(addressing.edges[-1])
    blocks = len(addressing.edges) - 1
    resolved = _resolved(index, origin, addressing)
    if isinstance(resolved, BadIndex):
        return resolved
    rows = np.where(resolved < 0, length, resolved).reshape(-1)
    # NumPy's stable sort is linear on keys of up to 16 bits.
    owners = np.searchsorted(addressing.edges[1:], rows, "right").astype(np.min_scalar_type(blocks))
    positions = np.argsort(owners, kind="stable")
    starts = np.cumsum([0, *np.bincount(owners, minlength=blocks + 1)])
    return Route(index.shape, origin, positions, rows[positions], starts)


def _take(array: NDArray[Any], indices: tuple[NDArray[np.int64], ...]) -> NDArray[Any]:
    # A result of strew's own would stay in its cache when Dask spills it to make room.
    out = np.empty((len(indices[0]), *array.shape[len(indices) :]), array.dtype.newbyteorder("="))
    strew.index_get(array, indices, out=out)
    return out


def _slices(
    src: NDArray[Any], shape: tuple[int, ...], positions: NDArray[np.int64] | None
) -> NDArray[Any]:
    """The slices at some positions of an index chunk of this shape, or at all of them."""
    rank = len(shape)
    if src.shape[:rank] == (1,) * rank:
        return src.reshape(1, *src.shape[rank:])
    slices = np.broadcast_to(src, shape + src.shape[rank:])
    if positions is None:
        return slices.reshape(math.prod(shape), *src.shape[rank:])
    return _take(slices, np.unravel_index(positions, shape))


def cut_piece(
    src: NDArray[Any], route: Route | BadIndex, block: int, first_row: int, with_positions: bool
) -> Piece | BadIndex:
    if isinstance(route, BadIndex):
        return route
    group = route.group(block)
    positions = route.positions[group]
    values = _slices(src, route.shape, positions)
    whole_positions = positions + route.origin[0] if with_positions else None
    return Piece(route.rows[group] - first_row, values, whole_positions)


def whole_piece(
    step: int,
    src: NDArray[Any],
    index: NDArray[np.integer[Any]],
    origin: tuple[int, ...],
    addressing: Addressing,
    with_positions: bool,
) -> Piece | BadIndex:
    """If there is one block, a chunk is its own piece, less the updates that are dropped. The rows
    are left as they are if every `step`-th one is in range."""
    rows, kept = index.astype(np.int64, copy=False).reshape(-1), None
    if rows.size and int(rows[::step].view(np.uint64).max()) >= addressing.edges[-1]:
        resolved = _resolved(index, origin, addressing)
        if isinstance(resolved, BadIndex):
            return resolved
        kept = np.flatnonzero(resolved >= 0)
        rows = resolved.reshape(-1)[kept]
    positions = None
    if with_positions:
        positions = (np.arange(len(rows)) if kept is None else kept) + origin[0]
    return Piece(rows, _slices(src, index.shape, kept), positions)


def _checked(route: Route | BadIndex) -> Route:
    if isinstance(route, BadIndex):
        raise IndexError(route.message)
    return route


def read_piece(
    data: NDArray[Any], route: Route | BadIndex, block: int, first_row: int
) -> NDArray[Any]:
    route = _checked(route)
    return _take(data, (route.rows[route.group(block)] - first_row,))


def blocks_hit(index: NDArray[np.integer[Any]], addressing: Addressing) -> list[int]:
    """A bad index hits none, since its error is raised when the result is computed."""
    found = route(index, (0,) * index.ndim, addressing)
    if isinstance(found, BadIndex):
        return []
    return [int(block) for block in np.flatnonzero(np.diff(found.starts[:-1]))]


def join_pieces(
    pieces: list[NDArray[Any]],
    blocks: Sequence[int],
    route: Route | BadIndex,
    slice_shape: tuple[int, ...],
    fill: NDArray[Any],
) -> NDArray[Any]:
    """Puts what each block read back into the order of the index."""
    route = _checked(route)
    out = np.empty((len(route.positions), *slice_shape), fill.dtype)
    dropped = len(route.starts) - 2
    for block, values in zip([*blocks, dropped], [*pieces, fill], strict=True):
        strew.scatter_slices(out, route.positions[route.group(block)], values, out=out)
    return out.reshape(route.shape + slice_shape)
