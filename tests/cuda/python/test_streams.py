"""Streams, graphs and sizes: what only a real GPU can show."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from reference import assert_same_bits

import strew

pytestmark = pytest.mark.usefixtures("real_gpu")

ROWS = 1000
STALL_CYCLES = 400_000_000  # a fifth of a second: far longer than queueing a call takes

_random = np.random.default_rng(0)
INDEX = _random.integers(0, ROWS, 50_000)
SRC = _random.standard_normal((len(INDEX), 32), dtype=np.float32)


def on_gpu(*arrays):
    tensors = [torch.from_numpy(array).cuda() for array in arrays]
    torch.cuda.synchronize()
    return tensors


def sums(src, index, **options):
    return strew.segment_reduce(src, index, ROWS, **options)


def test_pytorchs_current_stream_orders_the_call_without_a_wait():
    src, index = on_gpu(SRC, INDEX)
    plan, stream = strew.Plan(index, ROWS), torch.cuda.Stream()
    with torch.cuda.stream(stream):
        # Loading a kernel may wait for the device, so the first round proves nothing about waits.
        for _ in range(2):
            stream.synchronize()
            torch.cuda._sleep(STALL_CYCLES)
            src *= 2
            results = [sums(src, plan), sums(src, index, bounds="clip")]
            results += [sums(src, index, bounds="defer")]
            results += [sums(src, strew.Plan(index, ROWS, bounds="defer"))]
            still_busy = not stream.query()
        for result in results:
            assert_same_bits(result.cpu().numpy(), sums(SRC * 4, INDEX))
    assert still_busy


def test_cupys_current_stream_orders_the_call():
    import cupy

    with cupy.cuda.Stream(non_blocking=True) as stream:
        src, index = cupy.asarray(SRC), cupy.asarray(INDEX)
        for _ in range(2):
            with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
                torch.cuda._sleep(STALL_CYCLES)
            src *= 2
            result = sums(src, index, bounds="clip")
        assert_same_bits(result.get(), sums(SRC * 4, INDEX))


def test_jax_results_are_ready_for_jax():
    import jax

    src, index = jax.device_put(SRC), jax.device_put(INDEX.astype(np.int32))
    for _ in range(20):
        result = sums(src * 2, index, bounds="clip") * 2
    assert_same_bits(np.asarray(result), sums(SRC * 4, INDEX))


def test_out_of_another_library_is_ready():
    import cupy

    src, index = on_gpu(SRC, INDEX)
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(2):
            out = cupy.zeros((ROWS, SRC.shape[1]), np.float32)
            torch.cuda._sleep(STALL_CYCLES)
            result = sums(src, index, bounds="clip", out=out).get()
    assert_same_bits(result, sums(SRC, INDEX))


def test_threads_share_a_plan_across_streams():
    src, index = on_gpu(SRC, INDEX)
    plan = strew.Plan(index, ROWS)

    def work(factor):
        with torch.cuda.stream(torch.cuda.Stream()):
            return [sums(src * factor, by).cpu().numpy() for by in [plan, index] * 10]

    with ThreadPoolExecutor(4) as pool:
        for factor, results in enumerate(pool.map(work, range(4))):
            for result in results:
                assert_same_bits(result, sums(SRC * factor, INDEX))


@pytest.mark.parametrize("reduce", ["assign", "add", "max"])
@pytest.mark.parametrize(("planned", "bounds"), [(False, "drop"), (False, "defer"), (True, "drop")])
def test_graph_replays_on_new_values(planned, bounds, reduce):
    src, index = on_gpu(SRC, INDEX)
    by = strew.Plan(index, ROWS) if planned else index
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = sums(src, by, reduce=reduce, bounds=bounds)
    for factor in (2, 4):
        src *= 2
        graph.replay()
        assert_same_bits(result.cpu().numpy(), sums(SRC * factor, INDEX, reduce=reduce))


@pytest.mark.parametrize("planned", [False, True])
def test_graph_checks_the_index_of_each_replay(planned):
    src, index, good = on_gpu(SRC, INDEX, INDEX[::-1].copy())
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        by = strew.Plan(index, ROWS, bounds="defer") if planned else index
        result = sums(src, by, bounds="defer")
        del by
    for _ in range(2):
        index[7] = ROWS
        graph.replay()
        with pytest.raises(IndexError, match=f"index {ROWS} at position 7"):
            strew.check()
        assert not result.cpu().numpy().any()
        index.copy_(good)
        graph.replay()
        strew.check()
        assert_same_bits(result.cpu().numpy(), sums(SRC, INDEX[::-1]))


def test_the_first_of_two_errors_is_kept():
    data, first, second = on_gpu(SRC, np.array([0, 60_000]), np.array([70_000, 0]))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):  # In a graph, the second call cannot find the first error.
        for index in (first, second):
            strew.gather_slices(data, index, bounds="defer")
    graph.replay()
    with pytest.raises(IndexError, match="index 60000 at position 1"):
        strew.check()


def test_check_waits_for_a_side_stream_without_the_gil():
    src, index = on_gpu(SRC, INDEX + 1)
    sums(src, index - 1, bounds="defer")  # Loading a kernel may wait for the device.
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(STALL_CYCLES)
        sums(src, index, bounds="defer")
    with ThreadPoolExecutor(1) as pool:
        checking, turns = pool.submit(strew.check), 0
        while not checking.done():
            time.sleep(0.001)
            turns += 1
    assert isinstance(checking.exception(), IndexError)
    assert turns > 10


def test_waits_in_python_do_not_break_pytorchs_capture():
    import cupy
    import jax

    src, index, wide, out = on_gpu(SRC, INDEX, SRC.astype(np.float64), np.zeros_like(SRC[:ROWS]))
    cupy_src, cupy_index = cupy.asarray(SRC), cupy.asarray(INDEX)
    jax_src = jax.device_put(SRC).block_until_ready()
    waiting = {
        "convert src": lambda: strew.scatter_slices(out, index, wide, out=out, bounds="defer"),
        "convert indices": lambda: strew.take_along_axis(src[:, :3], index, None, bounds="defer"),
        "index is from another": lambda: sums(src, cupy_index, bounds="defer"),
        "from another library": lambda: sums(cupy_src, index, bounds="defer"),
        "stream of src": lambda: sums(jax_src, index, bounds="defer"),
        "deferred error": strew.check,
    }
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for reason, call in waiting.items():
            with pytest.raises(RuntimeError, match=f"cannot be captured .*{reason}"):
                call()
        sums(src, index, bounds="defer", out=out)
    graph.replay()
    assert_same_bits(out.cpu().numpy(), sums(SRC, INDEX))


def test_graph_refuses_a_call_that_waits():
    src, index = on_gpu(SRC, INDEX)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        with pytest.raises(RuntimeError, match="CUDA graph"):
            sums(src, index)
        result = sums(src, index, bounds="clip")
    graph.replay()
    assert_same_bits(result.cpu().numpy(), sums(SRC, INDEX))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int32], ids=str)
@pytest.mark.parametrize("reduce", ["assign", "add", "max"])
@pytest.mark.parametrize(("updates", "width"), [(4_000_000, 1), (200_000, 128)])
def test_half_on_one_row_matches_the_cpu(updates, width, reduce, dtype):
    generator = torch.Generator().manual_seed(0)
    index = torch.randint(-100_000, 100_000, (updates,), generator=generator).clamp(min=0)
    src = (torch.randn(updates, width, generator=generator) * 100).to(dtype)
    result = strew.segment_reduce(src.cuda(), index.cuda(), reduce=reduce)
    assert torch.equal(result.cpu(), strew.segment_reduce(src, index, reduce=reduce))


def test_offsets_beyond_32_bits():
    data = torch.zeros((5, 2**30 + 8), dtype=torch.uint8, device="cuda")
    rows, columns = on_gpu(np.array([4, 2, 4]), np.array([2**30, 1, 2**30]))
    strew.index_put(data, (rows, columns), 5, reduce="add", out=data)
    assert strew.index_get(data, (rows, columns)).tolist() == [10, 5, 10]
    assert (data[4, 2**30].item(), data[2, 1].item()) == (10, 5)


def test_release_memory_frees_the_scratch_of_cupys_calls():
    import cupy

    index = cupy.asarray(np.tile(INDEX, 160))
    src = cupy.asarray(np.ones(len(index), np.float32))
    sums(src, index)
    torch.cuda.synchronize()
    free_before, _ = torch.cuda.mem_get_info()
    strew.release_memory()
    assert torch.cuda.mem_get_info()[0] >= free_before + 8 * len(index)
