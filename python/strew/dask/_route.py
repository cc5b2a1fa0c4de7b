"""Tasks that send each entry of an index chunk to the block that owns it, and reads back again."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import strew


@dataclass(frozen=True)
class Addressing:
    """How index values map to the blocks of an axis."""

    axis: int  # as the caller numbers it
    edges: NDArray[np.int64]  # the first row of each block, then the length of the axis
    bounds: str
    allow_negative: bool


class Route(NamedTuple):
    """An index chunk grouped by block. Each group keeps its order; dropped entries come last."""

    shape: tuple[int, ...]
    origin: tuple[int, ...]  # where the chunk starts in the whole index
    positions: NDArray[np.int64]  # in the flattened chunk
    rows: NDArray[np.int64]  # in the whole axis
    starts: NDArray[np.int64]  # of each group

    def group(self, block: int) -> slice:
        return slice(self.starts[block], self.starts[block + 1])


class BadIndex(NamedTuple):
    """Travels in place of a route, so that a chain of folds reports the first one of all."""

    message: str


class Piece(NamedTuple):
    """The updates that one chunk has for one block. It owns its memory, so it can spill alone."""

    rows: NDArray[np.int64]  # in the block
    values: NDArray[Any]  # a slice for each row, or one for all
    positions: NDArray[np.int64] | None  # in the whole index


def _describe(
    index: NDArray[np.integer[Any]], at: int, origin: tuple[int, ...], addressing: Addressing
) -> BadIndex:
    """In the core's words, but with the position in the whole index."""
    place = np.unravel_index(at, index.shape)
    position = tuple(int(start + step) for start, step in zip(origin, place, strict=True))
    value = int(index[place])
    is_forbidden = value < 0 and not addressing.allow_negative
    return BadIndex(
        f"index {value} at position {position[0] if index.ndim == 1 else position} is out of range "
        f"for axis {addressing.axis} of length {addressing.edges[-1]}"
        + (" (negative indices are not allowed here)" if is_forbidden else "")
    )


def route(
    index: NDArray[np.integer[Any]], origin: tuple[int, ...], addressing: Addressing
) -> Route | BadIndex:
    length = int(addressing.edges[-1])
    blocks = len(addressing.edges) - 1
    wide: NDArray[Any] = index.astype(f"{index.dtype.kind}8", order="C").reshape(-1)
    if addressing.allow_negative and index.dtype.kind == "i":
        wide[wide < 0] += length
    if length and addressing.bounds == "clip":
        wide = np.clip(wide, 0, length - 1)
    if length and addressing.bounds == "wrap":
        wide %= length
    outside = (wide < 0) | (wide >= length)
    if addressing.bounds != "drop" and outside.any():
        return _describe(index, int(outside.argmax()), origin, addressing)
    rows = np.where(outside, length, wide).astype(np.int64, copy=False)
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


def cut_piece(
    src: NDArray[Any], route: Route | BadIndex, block: int, first_row: int, with_positions: bool
) -> Piece | BadIndex:
    if isinstance(route, BadIndex):
        return route
    group = route.group(block)
    positions = route.positions[group]
    rank = len(route.shape)
    if src.shape[:rank] == (1,) * rank:
        values = src.reshape(1, *src.shape[rank:])
    else:
        slices = np.broadcast_to(src, route.shape + src.shape[rank:])
        values = _take(slices, np.unravel_index(positions, route.shape))
    whole_positions = positions + route.origin[0] if with_positions else None
    return Piece(route.rows[group] - first_row, values, whole_positions)


def _checked(route: Route | BadIndex) -> Route:
    if isinstance(route, BadIndex):
        raise IndexError(route.message)
    return route


def read_piece(
    data: NDArray[Any], route: Route | BadIndex, block: int, first_row: int
) -> NDArray[Any]:
    route = _checked(route)
    return _take(data, (route.rows[route.group(block)] - first_row,))


def join_pieces(pieces: list[NDArray[Any]], route: Route, fill: NDArray[Any]) -> NDArray[Any]:
    """Puts what each block read back into the order of the index."""
    slice_shape = pieces[0].shape[1:]
    out = np.empty((len(route.positions), *slice_shape), fill.dtype)
    for block, values in enumerate([*pieces, fill]):
        strew.scatter_slices(out, route.positions[route.group(block)], values, out=out)
    return out.reshape(route.shape + slice_shape)
