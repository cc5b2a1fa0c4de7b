"""Two worker processes on loopback."""

import os
import signal

import dask
import dask.array as da
import ml_dtypes
import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import strew
import strew.dask

RNG = np.random.default_rng(0)
DATA, SRC = RNG.standard_normal((300, 24), "f4"), RNG.standard_normal((40_000, 24), "f4")
INDEX = RNG.zipf(1.2, 40_000) % 300


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        dask.config.set({"distributed.worker.memory.target": 1e-4}),  # spill past 200 kB
        LocalCluster(
            memory_limit="2GB",
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=tmp_path_factory.mktemp("workers"),
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def check_scatter(client, dtype, reduce):
    data, src = (DATA * 100).astype(dtype), (SRC * 100).astype(dtype)
    lazy = strew.dask.scatter_slices(
        da.from_array(data, (100, 12)),
        da.from_array(INDEX, 7000),
        da.from_array(src, (2000, 24)),
        reduce=reduce,
    )
    expected = strew.scatter_slices(data, INDEX, src, reduce=reduce)
    assert lazy.compute(scheduler=client).tobytes() == expected.tobytes()


@pytest.mark.parametrize(("dtype", "reduce"), [(ml_dtypes.bfloat16, "mean"), ("i8", "mean")])
def test_scatter_slices(client, dtype, reduce):
    check_scatter(client, dtype, reduce)


class CountSpilledPieces(WorkerPlugin):
    name = "spilled-pieces"

    def setup(self, worker):
        self.disk, self.keys = worker.data.disk, set()

    def transition(self, *_, **__):
        self.keys.update(key for key in self.disk if key[0].startswith("piece"))


def test_pieces_spill(client):
    client.register_plugin(CountSpilledPieces())
    check_scatter(client, "f8", "add")
    counts = client.run(lambda dask_worker: len(dask_worker.plugins["spilled-pieces"].keys))
    client.unregister_worker_plugin("spilled-pieces")
    assert sum(counts.values()) > 0


def test_positions_and_gather(client):
    src, index = da.from_array(SRC, (5000, 24)), da.from_array(INDEX, 5000)
    values, positions = strew.dask.segment_reduce(src, index, 300, "max", return_arg=True)
    gathered = strew.dask.gather_slices(src, positions[:, 0])
    values, positions, gathered = da.compute(values, positions, gathered, scheduler=client)
    expected = strew.segment_reduce(SRC, INDEX, 300, "max", return_arg=True)
    np.testing.assert_array_equal((values, positions), expected)
    np.testing.assert_array_equal(gathered, SRC[positions[:, 0]])


def test_a_bad_index_reaches_the_client(client):
    index = da.arange(100, chunks=10)
    with pytest.raises(IndexError, match="index 57 at position 57 "):
        strew.dask.scatter_slices(da.zeros(57, chunks=20), index, 1).compute(scheduler=client)


class KillOnce(WorkerPlugin):
    """Kills the first worker to finish a fold in mid-chain, while it alone holds the state."""

    def __init__(self, marker):
        self.marker = marker

    def transition(self, key, start, finish, **_):
        if (start, finish) == ("executing", "memory") and key[0].startswith("fold") and key[1] == 8:
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


def test_a_worker_killed_midway(client, tmp_path):
    before = set(client.run(os.getpid).values())
    client.register_plugin(KillOnce(tmp_path / "killed"))
    check_scatter(client, "f2", "mean")
    assert len(before - set(client.run(os.getpid).values())) == 1
