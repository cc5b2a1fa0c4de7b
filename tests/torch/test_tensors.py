"""strew's own functions on PyTorch's CPU tensors, which the extension reads without an adapter."""

import itertools
import sys

import numpy as np
import pytest
import torch
from comparing import jit_trace
from generators import run_python
from torch import distributed
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad
from torch.distributed.tensor import DTensor
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils.flop_counter import FlopCounterMode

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


# ---- What a plain read of memory would get wrong ----

INDEX = torch.tensor([0, 1])
CALLS = {
    "data": lambda x: strew.gather_slices(x, [0, 1]),
    "values": lambda x: strew.scatter_slices(torch.zeros(2), [0, 1, 1], x),
    "out": lambda x: strew.gather_slices(np.ones(2, np.float32), [0, 1, 1], out=x),
    "segments": lambda x: strew.segment_reduce(x, [0, 0, 1]),
    "in a list": lambda x: strew.gather_slices([x, x], [0, 1]),
    "groups": lambda x: strew.group_reduce(x, [0, 0, 1]),
}


def freed(tensor):
    tensor.untyped_storage().resize_(0)
    return tensor


def with_tangent(call, x):
    with forward_ad.dual_level():
        call(forward_ad.make_dual(x, x))


SETTINGS = {
    "TwoTensor, and this subclass has no memory": lambda call, x: call(TwoTensor(x, x)),
    "FakeTensor, and this subclass has no": lambda call, x: call(FakeTensorMode().from_tensor(x)),
    "storage is freed": lambda call, x: call(freed(x)),
    "torch.func": lambda call, x: torch.vmap(call)(x[None]),
    "wrapped": lambda call, x: torch.func.functionalize(call)(x),
    "transform": lambda call, x: torch.func.jvp(call, (x,), (x,)),
    "tangent": with_tangent,
    "torch.jit.trace": lambda call, x: jit_trace(call, x),
    "make_fx": lambda call, x: make_fx(call)(x),
    "recorded by make_fx": lambda call, x: make_fx(call, pre_dispatch=True)(x),
}


@pytest.mark.parametrize("cause", SETTINGS)
def test_what_cannot_be_served_is_refused(cause):
    for call, offset in itertools.product(CALLS.values(), (0, 4)):
        call(torch.ones(9)[offset : offset + 3])
        with pytest.raises(TypeError, match=f"{cause}.*strew.torch"):
            SETTINGS[cause](call, torch.ones(9)[offset : offset + 3])


def test_a_traced_index_is_refused():
    for call in (lambda index: strew.gather([1, 2], index), lambda index: strew.Plan(index, 2)):
        with pytest.raises(TypeError, match="index is being recorded"):
            make_fx(call)(INDEX)


def test_a_distributed_tensor_is_refused():
    distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=1)
    try:
        tensor = DTensor.from_local(torch.ones(9), distributed.init_device_mesh("cpu", (1,)))
        with pytest.raises(TypeError, match="DTensor, and this subclass has no memory of its own"):
            strew.gather_slices(tensor[4:7], [0, 1])
    finally:
        distributed.destroy_process_group()


@pytest.mark.filterwarnings("ignore:Dynamo does not know")
def test_calls_that_nothing_misses_are_served():
    def pick(x: torch.Tensor) -> torch.Tensor:
        return strew.gather_slices(x, INDEX)

    class Pick(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: pick(x))
        jvp = staticmethod(lambda ctx, tangent: pick(tangent))

    class Tagged(torch.Tensor):
        pass

    def compiled(function):
        return torch.compile(lambda x: function(x + 0) + 0, backend="eager")

    x, operator = torch.arange(3.0), torch.library.custom_op("tests::pick", pick, mutates_args=())
    for function in (
        compiled(pick),
        compiled(lambda x: pick(x.as_subclass(Tagged))),
        make_fx(lambda x: operator(x))(-x),
        jit_trace(lambda x: operator(x), -x),
        jit_trace(lambda x: Pick.apply(x), -x),
    ):
        assert function(x).tolist() == [0, 1]
    with forward_ad.dual_level(), torch.device("cpu"), FlopCounterMode(display=False):
        assert pick(x).tolist() == [0, 1]
        assert forward_ad.unpack_dual(Pick.apply(forward_ad.make_dual(x, x + 1)))[1][1] == 2
