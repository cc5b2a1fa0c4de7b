"""The drop-in on a GPU. Only `make gpu-check` runs this file."""

import pytest
import torch
from comparing import assert_same_bits, routes
from on_any_device import *  # noqa: F403
from on_any_device import operands, plain_loop


@pytest.fixture
def device():
    assert torch.cuda.is_available(), "these tests need a GPU"
    return "cuda"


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


def test_graph_capture_keeps_pytorchs_kernels(device):
    data, index, _ = (tensor.to(device) for tensor in operands(8))
    data.index_select(0, index)  # loads the kernel before the capture
    graph = torch.cuda.CUDAGraph()
    with routes(cuda=True) as taken, torch.cuda.graph(graph):
        result = data.index_select(0, index)
    assert taken["index_select", "pytorch"] == 1
    assert all(route == "pytorch" for _, route in taken)
    data += 1
    graph.replay()
    assert_same_bits(result.cpu(), data.cpu()[index.cpu()])


def test_mixed_devices_get_pytorchs_error(device):
    data, index, src = operands(8)
    with routes(cuda=True), pytest.raises(RuntimeError, match="device"):
        data.to(device).index_add(0, index.to(device), src)
