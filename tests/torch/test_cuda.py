"""The drop-in on a GPU. Only `make gpu-check` runs this file."""

import pytest
import torch
from comparing import assert_same_bits, only_strew, routes
from on_any_device import *  # noqa: F403
from on_any_device import ROWS, operands, plain_loop
from test_compile import attention, inputs, reduce_rows, results

import strew
import strew.torch


@pytest.fixture
def device():
    assert torch.cuda.is_available(), "these tests need a GPU"
    yield "cuda"
    strew.check()


def test_cuda_tensors_are_left_alone_by_default(device):
    data, index, src = (tensor.to(device) for tensor in operands(8))
    with routes() as taken:
        data.index_add(0, index, src)
    assert not taken


def test_a_call_follows_the_current_stream(device):
    data, index, src = operands(8)
    expected = plain_loop(data, index.numpy(), src * 2, "sum")
    with torch.cuda.stream(torch.cuda.Stream()), routes(cuda=True) as taken:
        data, index, src = (tensor.to(device) for tensor in (data, index, src))
        torch.cuda._sleep(50_000_000)  # work on another stream would now run ahead of the product
        result = data.index_add(0, index, src * 2).cpu()
    assert taken == {("index_add", "strew"): 1}
    assert_same_bits(result, expected)


def test_a_call_does_not_wait(device):
    data, index, src = (tensor.to(device) for tensor in operands(8))
    with routes(cuda=True) as taken:
        # Loading a kernel may wait for the device, so the first round proves nothing about waits.
        for _ in range(2):
            torch.cuda.synchronize()
            torch.cuda._sleep(400_000_000)
            data.index_add_(0, index, src)
            data.index_put_((index,), data[index])
            still_busy = not torch.cuda.current_stream().query()
    assert only_strew(taken), taken
    assert still_busy


def test_a_captured_training_step_has_strews_bits(device):
    data, index, src = operands(8, torch.float16)
    x, rows, grad = (tensor.to(device, copy=True) for tensor in (data, index, src))

    def step():
        leaf = x.detach().requires_grad_()
        return x.index_add(0, rows, grad), *torch.autograd.grad([leaf[rows]], [leaf], [grad])

    graph = torch.cuda.CUDAGraph()
    with routes(cuda=True) as taken:
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda.synchronize()
            step()  # PyTorch asks for a round on a side stream before a capture.
        with torch.cuda.graph(graph):
            results = step()
    assert only_strew(taken), taken
    for order in (index, index.flip(0)):
        rows.copy_(order)
        graph.replay()
        for result, start in zip(results, (data, torch.zeros_like(data)), strict=True):
            assert_same_bits(result.cpu(), plain_loop(start, order.numpy(), src, "sum"))


def test_a_captured_mask_goes_to_pytorch(device):
    _, _, src = operands(8)
    x, mask, graph = src.to(device, copy=True), (src > 1).to(device), torch.cuda.CUDAGraph()
    zero = torch.scalar_tensor(0.0)
    with routes(cuda=True) as taken, torch.cuda.graph(graph):
        x.index_put_((mask,), zero)
    assert taken == {("index_put", "pytorch"): 1}
    graph.replay()
    assert_same_bits(x.cpu(), src.masked_fill(src > 1, 0))


@pytest.mark.parametrize(
    "call",
    [
        lambda data, index, src: data.index_select(0, index),
        lambda data, index, src: data[index],
        lambda data, index, src: data.index_add(0, index, src),
        lambda data, index, src: data.index_put((index,), src),
        lambda data, index, src: data.t().contiguous().t().index_put((index,), src),
        lambda data, index, src: data.scatter_add(0, index[:, None].expand_as(src), src),
    ],
)
def test_a_bad_index_gives_zeros_and_an_error_from_the_next_call(device, call):
    data, index, src = (tensor.to(device) for tensor in operands(8))
    bad = index.clone()
    bad[9] = ROWS
    with routes(cuda=True) as taken:
        assert not call(data, bad, src).cpu().any()
        with pytest.raises(IndexError, match=f"index {ROWS} at position"):
            call(data, index, src)
        assert call(data, index, src).cpu().any()
    assert only_strew(taken), taken


def test_check_reports_a_bad_index_that_changed_nothing(device):
    data, index, src = operands(8)
    index[9] = -1
    target = data.to(device, copy=True)
    with routes(cuda=True):
        target.index_add_(0, index.to(device), src.to(device))
    with pytest.raises(IndexError, match="index -1 at position 9"):
        strew.check()
    assert_same_bits(target.cpu(), data)


def test_a_bad_axis_gets_pytorchs_error(device):
    data, index, src = (tensor.to(device) for tensor in operands(8))
    with routes(cuda=True), pytest.raises(IndexError, match="Dimension out of range"):
        data.scatter_add(2, index[:, None].expand_as(src), src)


def test_graph_operations_raise_at_once_unless_they_defer(device):
    _, index, src = (tensor.to(device) for tensor in operands(8))
    with pytest.raises(IndexError):
        strew.torch.segment_reduce(src, index, 10)
    result = strew.torch.segment_reduce(src, index, 10, bounds="defer")
    with pytest.raises(IndexError):
        strew.check()
    assert not result.cpu().any()


def test_a_captured_propagate_has_the_cpus_gradient(device):
    data, index, _ = operands(8)

    def step(x, sources, destinations):
        leaf = x.detach().requires_grad_()
        out = strew.torch.propagate(leaf, sources, destinations, bounds="defer")
        return out.detach(), *torch.autograd.grad([out], [leaf], [x])

    tensors = (data, index, index.flip(0))
    on_device, graph = [tensor.to(device) for tensor in tensors], torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        step(*on_device)
    with torch.cuda.graph(graph):
        results = step(*on_device)
    graph.replay()
    for result, expected in zip(results, step(*tensors), strict=True):
        assert_same_bits(result.cpu(), expected)


def largest_neighbours(x, w, i, j):
    return reduce_rows(x[i] * w[:, None], j, "amax")


@pytest.mark.parametrize("model", [attention, largest_neighbours])
def test_a_fused_model_agrees_with_eager_and_does_not_wait(device, model):
    given = [t.detach().to(device).requires_grad_(t.requires_grad) for t in inputs()]
    compiled = torch.compile(model, backend="strew", fullgraph=True)
    torch.testing.assert_close(results(compiled, *given), results(model, *given))
    for _ in range(2):
        torch.cuda.synchronize()
        torch.cuda._sleep(800_000_000)
        torch.autograd.grad(compiled(*given).sum(), given[:2])
        is_busy = not torch.cuda.current_stream().query()
    assert is_busy


def test_mixed_devices_get_pytorchs_error(device):
    data, index, src = operands(8)
    with routes(cuda=True), pytest.raises(RuntimeError, match="device"):
        data.to(device).index_add(0, index.to(device), src)
