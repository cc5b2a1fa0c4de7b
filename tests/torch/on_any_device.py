"""Tests that take a `device` fixture. test_large.py runs them on the CPU, test_cuda.py on a GPU."""

import numpy as np
import pytest
import torch
from bench import reference
from comparing import assert_same_bits, only_strew, routes

import strew.torch

ROWS, UPDATES = 1500, 40_000
REDUCTIONS = {"sum": "add", "mean": "mean", "prod": "mul", "amin": "min", "amax": "max"}


def operands(width, dtype=torch.float32):
    index = (torch.rand(UPDATES) ** 3 * ROWS).long()  # skewed toward row 0
    src = 1 + torch.randn(UPDATES, width) / 16
    return torch.randn(ROWS, width).to(dtype), index, src.to(dtype)


def plain_loop(data, where, src, reduce):
    data_array, src_array = data.float().numpy(), src.float().numpy()
    result = reference.plain_loop(data_array, where, src_array, REDUCTIONS[reduce])
    return torch.from_numpy(result).to(data.dtype)


def on_strew(device, function, *tensors):
    """The function's result, once it has proved to be the same on 1, 2 and 7 threads."""
    results = []
    for threads in (1, 2, 7):
        torch.set_num_threads(threads)
        copies = [tensor.to(device, copy=True) for tensor in tensors]
        with routes(cuda=device == "cuda") as taken:
            result = function(*copies)
        assert only_strew(taken), taken
        assert result.device.type == device
        assert result.untyped_storage().resizable()
        results.append(result.cpu())
        assert_same_bits(results[-1], results[0])
    return results[0]


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize(("width", "dtype"), [(1, torch.float32), (19, torch.bfloat16)])
def test_stride_0_index(device, reduce, width, dtype):
    data, index, src = operands(width, dtype)

    def call(data, index, src):
        return data.scatter_reduce(0, index[:, None].expand_as(src), src, reduce)

    expected = plain_loop(data, index.numpy(), src, reduce)
    assert_same_bits(on_strew(device, call, data, index, src), expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda data, index, src: data.index_add(0, index, src),
        lambda data, index, src: data.index_add_(0, index.int(), src),
        lambda data, index, src: torch.index_add(data, 0, index, src, out=data),
        lambda data, index, src: data.t().index_add(1, index, src.t()).t(),
        lambda data, index, src: data.index_put((index - ROWS,), src, accumulate=True),
        lambda data, index, src: data.index_put_((index.cpu(),), src, accumulate=True),
        lambda data, index, src: data.scatter_add_(0, index[:, None].repeat(1, 8), src),
    ],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_row_sums(device, call, dtype):
    data, index, src = operands(8, dtype)
    expected = plain_loop(data, index.numpy(), src, "sum")
    assert_same_bits(on_strew(device, call, data, index, src), expected)


def test_stride_0_source_and_an_index_per_element(device):
    data, _, src = operands(8)
    index = torch.randint(ROWS, src.shape)

    def call(data, index, row):
        return data.scatter_add(0, index, row.expand_as(index))

    expected = plain_loop(data, (index.numpy(), np.arange(8)), src[0].expand_as(src), "sum")
    assert_same_bits(on_strew(device, call, data, index, src[0]), expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda data, index, src: data.index_copy(0, index, src),
        lambda data, index, src: data.index_put_((index,), src),
        lambda data, index, src: data.scatter(0, index[:, None].expand_as(src), src),
    ],
)
def test_the_last_assignment_wins(device, call):
    data, index, src = operands(8)
    expected = data.clone()
    for row, position in {row: position for position, row in enumerate(index.tolist())}.items():
        expected[row] = src[position]
    assert_same_bits(on_strew(device, call, data, index, src), expected)


def assign_through_mask(data, index, src):
    src[src > 1] = -src[src > 1]
    return src


@pytest.mark.parametrize(
    "call",
    [
        lambda data, index, src: data.index_select(0, index),
        lambda data, index, src: data.gather(0, index[:, None].expand_as(src)),
        lambda data, index, src: data[index.view(200, -1)],
        lambda data, index, src: data[index, index % 32],
        lambda data, index, src: src[index > 10],
        lambda data, index, src: src[:, src[0] > 1],
        lambda data, index, src: src.index_fill(0, index, 7),
        lambda data, index, src: data.scatter(0, index[:, None].expand_as(src), 7),
        assign_through_mask,
    ],
)
def test_reads_and_fills(device, call):
    tensors = operands(32)
    assert_same_bits(on_strew(device, call, *tensors), call(*tensors))


def test_backward_passes_run_on_strew(device):
    data, index, src = operands(8)

    def call(data, index, src):
        data.requires_grad_()
        return torch.autograd.grad([data[index]], [data], [src])[0]

    expected = plain_loop(torch.zeros_like(data), index.numpy(), src, "sum")
    assert_same_bits(on_strew(device, call, data, index, src), expected)


@pytest.mark.parametrize("reduce", ["add", "mean", "max"])
def test_propagate_and_its_gradients(device, reduce):
    x, sources, _ = operands(8)
    destinations, weights, grad = sources.flip(0), torch.rand(UPDATES), torch.randn_like(x)

    def step(function, *tensors):
        x, weights = (tensor.detach().requires_grad_() for tensor in tensors[:2])
        out = function(x, *tensors[2:4], ROWS, weights, reduce)
        return [t.cpu() for t in (out, *torch.autograd.grad(out, (x, weights), tensors[4]))]

    def unfused(x, sources, destinations, size, weights, reduce):
        return strew.torch.segment_reduce(x[sources] * weights[:, None], destinations, size, reduce)

    tensors = (x, weights, sources, destinations, grad)
    actual = step(strew.torch.propagate, *(tensor.to(device) for tensor in tensors))
    with strew.torch.enabled():
        expected = step(unfused, *tensors)
    assert_same_bits(actual[0], expected[0])
    if reduce == "max":  # Its gradient is summed in the order of the results, not of the edges.
        _, edges = strew.propagate(x, sources, destinations, ROWS, weights, reduce, return_arg=True)
        in_order = np.zeros(x.shape, np.float32)
        for row, column in np.argwhere(edges.numpy() >= 0):
            edge = edges[row, column]
            in_order[sources[edge], column] += (grad[row, column] * weights[edge]).numpy()
        torch.testing.assert_close(torch.from_numpy(in_order), expected[1])
        expected[1] = torch.from_numpy(in_order)
    assert_same_bits(actual[1], expected[1])
    torch.testing.assert_close(actual[2], expected[2])  # PyTorch sums each edge's products
