"""strew's own functions on PyTorch's CPU tensors, which the extension reads without an adapter."""

import sys

import pytest
import torch
from generators import run_python

import strew

DTYPES = [torch.bool, torch.int64, torch.bfloat16, torch.float32, torch.complex64]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_small_result_is_an_ordinary_tensor(dtype):
    data, index = torch.tensor([[0, 1], [1, 1]]).to(dtype), torch.tensor([1, 0, 0])
    for result, expected in [
        (strew.gather_slices(data, index), data[index]),
        (strew.gather_slices(data, index[:0], 1), data[:, :0].clone()),
        (strew.index_get(data, (0, 1)), data[0, 1]),
    ]:
        assert (result.dtype, result.is_contiguous()) == (dtype, True)
        assert torch.equal(result, expected)
        assert result.resize_(100).shape == (100,)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_small_call_makes_no_adapter(dtype):
    data, index = torch.zeros(3, dtype=dtype), torch.tensor([2, 0])
    strew.gather(data, index)
    files = set()
    sys.setprofile(lambda frame, event, _: event == "call" and files.add(frame.f_code.co_filename))
    try:
        strew.scatter(data, index, index.sign(), out=data)
    finally:
        sys.setprofile(None)
    assert not any(file.endswith("_libraries.py") for file in files)
    assert (data.tolist(), data._version) == ([0, 0, 1], 1)


@pytest.mark.parametrize("size", [1, 100_000])
@pytest.mark.parametrize(
    ("keywords", "dtype", "first"),
    [
        ({"reduce": "count"}, torch.int64, 2),
        ({"reduce": "var"}, torch.bfloat16, 1),
        ({"reduce": "mean", "dtype": torch.float64}, torch.float64, 2),
        ({"dtype": "complex64"}, torch.complex64, 4),
    ],
)
def test_a_statistic_has_a_type_of_its_own(keywords, dtype, first, size):
    src = torch.tensor([1, torch.nan, 3], dtype=torch.bfloat16)
    result = strew.segment_reduce(src, [0, 0, 0], size, skip_nan=True, **keywords)
    assert (result.dtype, result.shape, result[0].item()) == (dtype, (size,), first)


def test_a_pytorch_without_the_quick_ways_in():
    code = """
        import torch
        torch.Tensor.__dlpack_c_exchange_api__ = None
        vars(torch._C._dynamo.guards).pop("_empty_strided_cpu", None)
        frozen = torch.nn.Parameter(torch.tensor([3.0, 1.0]), requires_grad=False)
        values, positions = strew.segment_reduce(frozen, torch.tensor([0, 0]), 1, "min", 0, 0, True)
        strew.scatter(values, [0], torch.tensor([2]), reduce="add", out=values)
        print(values, positions, values._version)
    """
    assert run_python(code) == "tensor([3.]) tensor([1]) 1"
