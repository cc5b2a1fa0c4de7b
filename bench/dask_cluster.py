"""Sums updates three times the size of a local Dask cluster's memory, and checks every bit."""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from bench.timing import race, table
from distributed import Client, LocalCluster
from numpy.typing import NDArray

import strew
import strew.dask

MIB = 2**20
WORKERS, WORKER_BYTES = 2, 512 * MIB
ROWS, WIDTH, BLOCKS = 65_536, 64, 4
CHUNK_ROWS = 65_536
CHUNK_BYTES = CHUNK_ROWS * WIDTH * 4
CHUNKS = 3 * WORKERS * WORKER_BYTES // CHUNK_BYTES
ROWS_HIT = {"Uniform": ROWS, "All to one row": 1}


def index_chunk(rows_hit: int, block_id: tuple[int, ...]) -> NDArray[np.int64]:
    return np.random.default_rng([0, block_id[0]]).integers(0, rows_hit, CHUNK_ROWS)


def src_chunk(block_id: tuple[int, ...]) -> NDArray[np.float32]:
    return np.random.default_rng([1, block_id[0]]).random((CHUNK_ROWS, WIDTH), np.float32)


def on_cluster(client: Client, rows_hit: int) -> Any:
    chunks = (CHUNK_ROWS,) * CHUNKS
    index = da.map_blocks(index_chunk, rows_hit, chunks=(chunks,), meta=np.empty(0, np.int64))
    src = da.map_blocks(src_chunk, chunks=(chunks, (WIDTH,)), meta=np.empty((0, 0), np.float32))
    data = da.zeros((ROWS, WIDTH), dtype=np.float32, chunks=(ROWS // BLOCKS, WIDTH))
    return strew.dask.scatter_slices(data, index, src, reduce="add").compute(scheduler=client)


def in_one_loop(rows_hit: int) -> NDArray[np.float32]:
    out = np.zeros((ROWS, WIDTH), np.float32)
    for chunk in range(CHUNKS):
        index, src = index_chunk(rows_hit, (chunk,)), src_chunk((chunk,))
        strew.scatter_slices(out, index, src, reduce="add", out=out)
    return out


def peak_bytes() -> int:
    """Unlike getrusage's figure, this one owes nothing to the parent process."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def measure(name: str, rows_hit: int) -> list[str]:
    with (
        tempfile.TemporaryDirectory() as spill_directory,
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=WORKER_BYTES,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=spill_directory,
        ) as cluster,
        Client(cluster) as client,
    ):
        workers = set(client.run(peak_bytes))
        calls = {
            "cluster": partial(on_cluster, client, rows_hit),
            "loop": partial(in_one_loop, rows_hit),
        }
        if calls["cluster"]().tobytes() != calls["loop"]().tobytes():
            raise SystemExit(f"{name}: the cluster's result is not that of one loop")
        cluster_seconds, loop_seconds = race(calls, rounds=2).values()
        peaks = client.run(peak_bytes)
    if set(peaks) != workers:
        raise SystemExit(f"{name}: a worker was restarted")
    return [
        name,
        f"{CHUNKS * CHUNK_BYTES // MIB} MiB",
        f"{WORKERS} of {WORKER_BYTES // MIB} MiB",
        f"{max(peaks.values()) // MIB} MiB",
        f"{cluster_seconds:.1f} s",
        f"{loop_seconds:.1f} s",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True, help="the folder for the table")
    output = parser.parse_args().output
    output.mkdir(parents=True, exist_ok=True)
    header = ["Index", "Updates", "Workers", "Peak of a worker", "Cluster", "One loop"]
    text = table(header, [measure(name, rows_hit) for name, rows_hit in ROWS_HIT.items()])
    (output / "dask_cluster.md").write_text(text)
    print(text, end="")


if __name__ == "__main__":
    main()
