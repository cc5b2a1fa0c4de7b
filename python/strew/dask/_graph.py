"""Task graphs. Here the indexed axis comes first, and so do the index's axes in `src`."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef
from numpy.typing import NDArray

from ._fold import ArgFold, Fold, WideFold, fills_block
from ._route import Addressing, blocks_hit, cut_piece, join_pieces, read_piece, route, whole_piece

# More pieces mean fewer tasks, and fewer mean less held at once.
PIECES_PER_FOLD = 4
_SAMPLING_STEP = 1021

Layer = dict[Any, Task]
Place = tuple[int, ...]


def _add(layer: Layer, key: tuple[Any, ...], function: Any, *arguments: Any) -> TaskRef:
    layer[key] = Task(key, function, *arguments)
    return TaskRef(key)


def _places(counts: Place) -> Iterator[Place]:
    return itertools.product(*map(range, counts))


def _chunk(array: da.Array, place: Place) -> TaskRef:
    """The chunk at `place`, where a lone chunk stands for all along its axis."""
    counts = array.numblocks
    return TaskRef((array.name, *(i if n > 1 else 0 for i, n in zip(place, counts, strict=True))))


def _origins(index: da.Array) -> dict[Place, Place]:
    starts = [[0, *itertools.accumulate(chunks)] for chunks in index.chunks]
    return {
        place: tuple(starts[axis][i] for axis, i in enumerate(place))
        for place in _places(index.numblocks)
    }


def _add_routes(
    layer: Layer, token: str, index: da.Array, addressing: Addressing | TaskRef
) -> dict[Place, TaskRef]:
    return {
        place: _add(layer, (f"route-{token}", *place), route, _chunk(index, place), at, addressing)
        for place, at in _origins(index).items()
    }


def _prepared_cut(fold: Fold, rows: int, *arguments: Any) -> Any:
    return fold.prepare(cut_piece(*arguments), rows)


def _prepared_whole(fold: Fold, rows: int, src: Any, index: Any, *arguments: Any) -> Any:
    """Preparing a large piece checks its index, so a pass just for that is the second resort."""
    if fills_block(index.size, rows):
        with contextlib.suppress(IndexError):
            return fold.prepare(whole_piece(_SAMPLING_STEP, src, index, *arguments), rows)
    return fold.prepare(whole_piece(1, src, index, *arguments), rows)


def _after(result: Any, *awaited: Any) -> Any:
    return result


def _add_gate(layer: Layer, token: str, data: da.Array, result: Any) -> TaskRef:
    """Gives `result` once every block of `data` exists, without moving any of them.

    Left alone, Dask finishes one block before it loads the next, and meanwhile keeps or spills
    the pieces for all the others. With every block at hand, it folds pieces as they come.
    """
    loaded = [
        _add(layer, (f"loaded-{token}", *place), _after, None, _chunk(data, place))
        for place in _places(data.numblocks)
    ]
    return _add(layer, (f"gate-{token}", 0), _after, result, *loaded)


def scatter_blocks(
    data: da.Array, index: da.Array, src: da.Array, addressing: Addressing, fold: Fold
) -> da.Array:
    """The chunks of `index` follow each other in row-major order, and those of `src` line up."""
    token = tokenize(data, index, src, addressing, fold)
    name = f"scatter-{token}"
    layer: Layer = {}
    origins, routes = _origins(index), None
    if data.numblocks[0] > 1:
        routes = _add_routes(layer, token, index, _add_gate(layer, token, data, addressing))
    prepared = _prepared_cut if routes else _prepared_whole
    for place in _places(data.numblocks):
        block, *columns = place
        pieces = []
        for chunk, origin in origins.items():
            values = _chunk(src, (*chunk, *columns))
            making: tuple[Any, ...] = (
                (values, routes[chunk], block, int(addressing.edges[block]))
                if routes
                else (values, _chunk(index, chunk), origin, addressing)
            )
            key, rows = (f"piece-{token}", *chunk, *place), data.chunks[0][block]
            pieces.append(
                _add(layer, key, prepared, fold, rows, *making, isinstance(fold, ArgFold))
            )
        state = target = _chunk(data, place)
        for first in range(0, len(pieces), PIECES_PER_FOLD):
            batch = List(*pieces[first : first + PIECES_PER_FOLD])
            state = _add(layer, (f"fold-{token}", first, *place), fold.advance, state, batch)
        if isinstance(fold, WideFold):
            _add(layer, (name, *place), fold.finish_over, state, target)
        else:
            _add(layer, (name, *place), fold.finish, state)
    dtype = fold.records if isinstance(fold, ArgFold) else fold.dtype
    return _array(layer, name, data.chunks, dtype, [data, index, src])


def _blocks_to_read(
    index: da.Array, addressing: Addressing, index_is_known: bool
) -> dict[Place, Sequence[int]]:
    """The blocks that each chunk of the index may address."""
    places, blocks = _places(index.numblocks), range(len(addressing.edges) - 1)
    if not index_is_known or len(blocks) == 1:
        return dict.fromkeys(places, blocks)
    whole, parts = index.compute(scheduler="sync"), da.core.slices_from_chunks(index.chunks)
    return {
        place: blocks_hit(whole[part], addressing)
        for place, part in zip(places, parts, strict=True)
    }


def gather_blocks(
    data: da.Array,
    index: da.Array,
    addressing: Addressing,
    fill: NDArray[Any],
    index_is_known: bool,
) -> da.Array:
    token = tokenize(data, index, addressing, fill, index_is_known)
    name = f"gather-{token}"
    layer: Layer = {}
    routes = _add_routes(layer, token, index, addressing)
    blocks = _blocks_to_read(index, addressing, index_is_known)
    for chunk, columns in itertools.product(routes, _places(data.numblocks[1:])):
        pieces = [
            _add(
                layer,
                (f"piece-{token}", *chunk, block, *columns),
                read_piece,
                _chunk(data, (block, *columns)),
                routes[chunk],
                block,
                int(addressing.edges[block]),
            )
            for block in blocks[chunk]
        ]
        slice_shape = tuple(data.chunks[axis][i] for axis, i in enumerate(columns, 1))
        joining = (List(*pieces), blocks[chunk], routes[chunk], slice_shape, fill)
        _add(layer, (name, *chunk, *columns), join_pieces, *joining)
    return _array(layer, name, index.chunks + data.chunks[1:], fill.dtype, [data, index])


def _array(
    layer: Layer, name: str, chunks: Any, dtype: np.dtype[Any], inputs: list[Any]
) -> da.Array:
    graph = HighLevelGraph.from_collections(name, layer, dependencies=inputs)
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))
