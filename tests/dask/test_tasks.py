"""How many tasks there are, what each holds, and that each can run again."""

import copy

import dask.array as da
import numpy as np
import pytest
from dask.callbacks import Callback
from dask.sizeof import sizeof

import strew
from strew.dask import gather_slices, scatter_slices, segment_reduce


def own_tasks(array):
    return len(array.dask.layers[array.name])


@pytest.mark.parametrize(("chunks", "blocks", "columns"), [(1, 1, 1), (9, 3, 1), (16, 5, 2)])
def test_the_task_counts_are_as_documented(chunks, blocks, columns):
    data, src = da.zeros((blocks, columns), chunks=1), da.ones((chunks, columns), chunks=1)
    index = da.zeros(chunks, dtype="i8", chunks=1)
    folds = -(-chunks // 4)
    scatters = blocks * columns * (chunks + folds + 1)
    if blocks > 1:
        scatters += 1 + chunks + blocks * columns
    assert own_tasks(scatter_slices(data, index, src)) == scatters
    assert own_tasks(gather_slices(data, index)) == chunks + chunks * columns * (blocks + 1)


class MemoryWatch(Callback):
    """The most bytes that one task was given, and that were held in all."""

    task_bytes = held_bytes = 0

    def _pretask(self, key, graph, state):
        sizes = {name: sizeof(value) for name, value in state["cache"].items()}
        self.task_bytes = max(self.task_bytes, sum(map(sizes.get, state["dependencies"][key])))
        self.held_bytes = max(self.held_bytes, sum(sizes.values()))


@pytest.mark.parametrize("hit_rows", [1, 40], ids=["hot row", "spread"])
@pytest.mark.parametrize("reduce", ["add", "mean"])
def test_memory_does_not_grow_with_the_updates(reduce, hit_rows):
    rng = da.random.default_rng(0)
    src = rng.random((100_000, 32), chunks=(1000, 32))
    index = rng.integers(0, hit_rows, 100_000, chunks=1000)
    with MemoryWatch() as watch:
        scatter_slices(da.zeros((40, 32), chunks=(10, 32)), index, src, 0, reduce).compute()
    chunk_bytes = src.blocks[0].nbytes
    assert chunk_bytes <= watch.task_bytes < 5 * chunk_bytes
    assert watch.held_bytes < 12 * chunk_bytes


@pytest.mark.parametrize(
    ("dtype", "reduce", "order"),
    [("i8", "mean", "exact"), ("f8", "max", "exact"), ("f8", "add", "any")],
)
def test_chunks_are_reduced_where_they_lie_if_order_cannot_matter(dtype, reduce, order):
    class PieceWatch(Callback):
        largest = 0

        def _posttask(self, key, result, *_):
            assert not key[0].startswith("route")
            if key[0].startswith("piece"):
                self.largest = max(self.largest, len(result.values))

    src, index = da.ones(4000, dtype=dtype, chunks=1000), da.arange(4000, chunks=1000) % 10
    out = scatter_slices(da.zeros(10, dtype=dtype, chunks=5), index, src, 0, reduce, order=order)
    with PieceWatch() as watch:
        out.compute(optimize_graph=False)
    assert (watch.largest, out.chunks) == (10, ((5, 5),))


def test_a_large_block_is_not_copied_for_every_few_updates():
    class CopyWatch(Callback):
        def _posttask(self, key, result, *_):
            if key[0].startswith("fold") and not any(result.state is state for state in states):
                states.append(result.state)

    states, index = [], da.arange(1000, chunks=5)
    with CopyWatch():
        out = scatter_slices(np.zeros(1000), index, 1, reduce="add").compute(optimize_graph=False)
    assert (out == 1).all()
    assert 2 <= len(states) <= 5


def test_a_scalar_is_not_written_out_for_each_update():
    with MemoryWatch() as watch:
        out = scatter_slices(np.zeros((2, 500)), np.zeros(2000, "i8"), 1, reduce="add").compute()
    assert out[:, 0].tolist() == [2000, 0]
    assert watch.held_bytes < 2000 * 500


def test_a_gather_of_wide_rows_keeps_to_the_chunk_size():
    out = gather_slices(da.zeros((10, 4096)), da.zeros(1_000_000, dtype="i8"))
    assert out.blocks[0].nbytes == 128 * 2**20


@pytest.mark.parametrize(
    ("index", "bounds", "needed"),
    [
        (np.array([395, 3, -1]), "raise", [0, 39]),
        ([[25, 999], [-999, 21]], "drop", [2]),
        ([999], "drop", []),
        (415, "wrap", [1]),
        ([], "raise", []),
    ],
)
def test_a_known_index_computes_only_the_chunks_that_it_reads(index, bounds, needed):
    computed = []

    def load(block, block_id):
        computed.append(block_id[1])
        return block

    whole = np.arange(800).reshape(2, 400)
    data = da.from_array(whole, (2, 10)).map_blocks(load, meta=whole[:0, :0])
    result = gather_slices(data, index, 1, bounds=bounds, fill=-1).compute()
    assert np.array_equal(result, strew.gather_slices(whole, index, 1, bounds=bounds, fill=-1))
    assert sorted(computed) == needed


def test_no_task_changes_its_inputs():
    class InputWatch(Callback):
        def _pretask(self, key, graph, state):
            self.inputs = [state["cache"][name] for name in state["dependencies"][key]]
            self.before = copy.deepcopy(self.inputs)

        def _posttask(self, *_):
            assert repr(self.inputs) == repr(self.before)

    values, index = da.arange(12.0, chunks=1), da.from_array(np.array([0, -1, 1] * 4), 1)
    with InputWatch():
        da.compute(
            scatter_slices(da.arange(3.0), index, values, reduce="add"),
            scatter_slices(da.arange(3), index, index, reduce="mean"),
            segment_reduce(values, index, 3, "mean"),
            segment_reduce(values, index, 3, "max", return_arg=True),
            segment_reduce(values, index, 3, "var", skip_nan=True),
            scatter_slices(da.arange(100.0), index, values),
            gather_slices(values, index),
        )
