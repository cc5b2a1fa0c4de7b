"""PyTorch's CUDA tensors, which the extension handles itself, with PyTorch's allocator."""

import gc
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from reference import assert_same_bits

import strew

pytestmark = pytest.mark.usefixtures("real_gpu")

ROWS = 1000

_random = np.random.default_rng(0)
INDEX = _random.integers(0, ROWS, 200_000)
SRC = _random.standard_normal((len(INDEX), 4), dtype=np.float32)
SUMS = strew.segment_reduce(SRC, INDEX, ROWS)


@pytest.fixture
def operands():
    gc.collect()  # The tests count bytes, which an earlier test's garbage must not change.
    return [torch.from_numpy(array).cuda() for array in (np.zeros_like(SUMS), INDEX, SRC)]


def add_rows(data, index, src, **options):
    return strew.scatter_slices(data, index, src, reduce="add", **options)


def test_a_call_runs_no_python(operands):
    data, index, src = operands
    add_rows(data, index, src)
    files, version = set(), data._version
    sys.setprofile(lambda frame, event, _: event == "call" and files.add(frame.f_code.co_filename))
    try:
        new = add_rows(data, index, src, bounds="defer")
        add_rows(data, index, src, out=data, bounds="defer")
    finally:
        sys.setprofile(None)
    assert files == {__file__}
    assert data._version == version + 1
    assert (new.device, new.untyped_storage().resizable()) == (data.device, True)
    for result in (new, data):
        assert_same_bits(result.cpu().numpy(), SUMS)


def test_tensors_that_need_an_adapter(operands):
    class Subclass(torch.Tensor):
        pass

    data, index, src = operands
    for arguments in [
        (data.as_subclass(Subclass), index, src),
        (data, index.as_subclass(Subclass), src),
        (data, index, torch._neg_view(-src)),
        (torch._neg_view(-data), index, src.double()),
    ]:
        assert_same_bits(add_rows(*arguments).cpu().numpy(), SUMS)
    with pytest.raises(TypeError, match="requires a gradient"):
        add_rows(data, index, src.requires_grad_())


def test_scratch_comes_from_pytorch_and_goes_back(operands):
    data, index, src = operands
    scratch = strew.explain(strew.scatter_slices, *operands, reduce="add", out=data).scratch_bytes
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    add_rows(data, index, src, out=data)
    assert torch.cuda.max_memory_allocated() - before >= scratch // 2 > 0
    assert torch.cuda.memory_allocated() == before


@pytest.mark.parametrize("bounds", ["raise", "defer"])
def test_another_thread_frees_a_plans_memory(operands, bounds):
    _, index, src = operands
    before = torch.cuda.memory_allocated()
    plans = [strew.Plan(index, ROWS, bounds=bounds)]
    assert torch.cuda.memory_allocated() >= before + 4 * len(INDEX)
    assert_same_bits(strew.segment_reduce(src, plans[0]).cpu().numpy(), SUMS)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(plans.clear).result()
    assert torch.cuda.memory_allocated() == before


def test_scratch_is_not_reused_while_a_side_stream_needs_it(operands):
    data, index, src = operands
    streams, results = [torch.cuda.Stream() for _ in range(3)], []
    torch.cuda.synchronize()
    for turn in range(30):
        with torch.cuda.stream(streams[turn % 3]):
            torch.cuda._sleep(turn % 4 * 100_000)
            results.append(add_rows(data, index, src, bounds="defer"))
            torch.full((len(INDEX),), -1, device="cuda")  # It takes the block that was just freed.
    strew.check()
    for result in results:
        assert_same_bits(result.cpu().numpy(), SUMS)


def test_a_graph_keeps_its_scratch_to_itself(operands):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = add_rows(*operands, bounds="defer")
    torch.cuda.empty_cache()
    others = [torch.full((len(INDEX),), -1, device="cuda") for _ in range(8)]
    graph.replay()
    assert_same_bits(result.cpu().numpy(), SUMS)
    assert all((other == -1).all() for other in others)


def test_no_memory_for_the_result(operands):
    _, index, src = operands
    with pytest.raises(MemoryError, match="result"):
        strew.segment_reduce(src, index, 2**40)
    assert_same_bits(strew.segment_reduce(src, index, ROWS).cpu().numpy(), SUMS)


def test_no_memory_for_scratch(operands):
    data, index, src = operands
    index, src = index.repeat(200), src[:1].expand(200 * len(INDEX), -1)
    torch.cuda.empty_cache()
    _, total = torch.cuda.mem_get_info()
    torch.cuda.set_per_process_memory_fraction(torch.cuda.memory_reserved() / total)
    try:
        with pytest.raises(MemoryError, match="bytes"):
            add_rows(data, index, src, out=data)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert_same_bits(add_rows(*operands).cpu().numpy(), SUMS)


def test_a_process_may_start_with_a_capture_and_exit_with_plans():
    code = """
        import strew, torch
        src, index = torch.ones(4, device="cuda"), torch.tensor([0, 2, 2, 2], device="cuda")
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            deferred = strew.Plan(index, 3, bounds="defer")
            result = strew.segment_reduce(src, deferred)
        graph.replay()
        plan = strew.Plan(index, 3)
        print(result.tolist())
    """
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, "[1.0, 0.0, 3.0]\n"), done.stderr
