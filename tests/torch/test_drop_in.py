"""Switching the drop-in, and living with the rest of PyTorch."""

import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
import torch
from comparing import assert_same_bits, only_strew, routes

import strew
import strew.torch
from strew._probe import probe
from strew.torch import _gate


def strew_is_on():
    """PyTorch rounds this sum at each step, and stalls at 2048."""
    ones, index = torch.ones(3000, dtype=torch.float16), torch.zeros(3000, dtype=torch.int64)
    total = torch.zeros(1, dtype=torch.float16).index_put_((index,), ones, accumulate=True)
    return {3000: True, 2048: False}[total.item()]


def test_enable_and_disable_may_be_repeated():
    for switch in (strew.torch.disable, strew.torch.enable, strew.torch.enable) * 2:
        switch()
        assert strew_is_on() == (switch is strew.torch.enable)


def test_enabled_nests_and_survives_errors():
    with strew.torch.enabled():
        with pytest.raises(ZeroDivisionError), strew.torch.enabled():
            _ = 1 / 0
        assert strew_is_on()
    assert not strew_is_on()


def test_cuda_kernels_are_replaced_only_on_request():
    def replaced():
        lines = torch._C._dispatch_dump("aten::index_add_").splitlines()
        return {line.split()[0] for line in lines if "(inactive)" in line} & {"CPU", "CUDA"}

    with strew.torch.enabled():
        with strew.torch.enabled(cuda=True):
            assert replaced() == ({"CPU", "CUDA"} if torch.backends.cuda.is_built() else {"CPU"})
        assert replaced() == {"CPU"}
    assert replaced() == set()


@pytest.mark.filterwarnings("ignore:(?s).*Overriding a previously registered kernel")
def test_another_library_has_replaced_an_operator():
    calls, original = [], torch.library.get_kernel("aten::gather", "CPU")

    def theirs(keys, data, dim, index, **keywords):
        calls.append(len(index))
        return original.call_boxed(keys, data, dim, index, **keywords)

    def gather(count):
        assert torch.ones(1).gather(0, torch.zeros(count, dtype=torch.int64)).sum() == count

    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("gather", theirs, "CPU", with_keyset=True, allow_override=True)
        with routes() as taken:
            gather(0)
            gather(50_000)
        gather(60_000)
    assert taken == {("gather", "pytorch"): 1, ("gather", "strew"): 1}
    assert calls == [0, 60_000]


def test_a_small_call_runs_no_python():
    data, index, files = torch.zeros(4, 2), torch.tensor([3, 0]), set()
    with routes() as taken:
        sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
        data.index_copy_(0, index, data[index]).index_fill_(0, index, 1)
        sys.setprofile(None)
    assert files == {__file__}
    assert taken == {
        ("index", "strew"): 1,
        ("index_copy", "strew"): 1,
        ("index_fill", "pytorch"): 1,
    }


class Disguised(torch.Tensor):
    """The drop-in routes it as a CUDA tensor, while strew finds it on the CPU."""

    is_cuda = True


@pytest.mark.usefixtures("no_gate")
@pytest.mark.parametrize(("capturing", "route"), [(True, "pytorch"), (False, "strew")])
def test_a_capture_leaves_masks_to_pytorch(monkeypatch, capturing, route):
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: capturing)
    data = torch.ones(3).as_subclass(Disguised)
    with routes() as taken:
        data.gather(0, torch.tensor([1]))
        data.index_put_((torch.tensor([True, False, True]),), torch.tensor(5.0))
    assert taken == {("gather", "strew"): 1, ("index_put", route): 1}
    assert data.tolist() == [5, 1, 5]


@pytest.mark.usefixtures("no_gate")
def test_an_index_error_on_a_gpu_does_not_fall_back():
    data = torch.ones(3).as_subclass(Disguised)
    with routes() as taken, pytest.raises(IndexError, match="index 7 at position 0"):
        data.gather(0, torch.tensor([7]))
    assert not taken
    with routes(), pytest.raises(IndexError, match="Dimension out of range"):
        data.gather(1, torch.tensor([0]))


def test_stats_count_each_call_once():
    data = torch.zeros(4, 16)
    few, many = torch.zeros(3, dtype=torch.int64), torch.zeros(50_000, dtype=torch.int64)
    with routes() as taken:
        for index in (few, few, many):
            data.gather(0, index[:, None])
            data.index_fill(0, index, 1)
    assert taken == {
        ("gather", "strew"): 3,
        ("index_fill", "pytorch"): 2,
        ("index_fill", "strew"): 1,
    }


def test_large_calls_that_pytorch_does_as_fast():
    """The bits are those of strew's kernels, whichever is chosen."""
    count, length = 40_000, 300_000
    index = torch.randint(50, (count,))
    lines, cells = torch.randn(4, count), torch.randint(50, (count, 4))
    few, many = (torch.randint(50, (rows, count)) for rows in (8, 16))
    calls = [
        ("pytorch", "scatter_add", lambda: torch.ones(8, 50).scatter_add_(1, few, few.float())),
        ("strew", "scatter_add", lambda: torch.ones(16, 50).scatter_add_(1, many, many.float())),
        ("pytorch", "scatter_add", lambda: torch.ones(4, 50).T.scatter_add_(0, cells, lines.T)),
        ("strew", "scatter_add", lambda: torch.ones(50, 4).scatter_add_(0, cells, lines.T)),
        ("pytorch", "index_add", lambda: torch.ones(4, 50).index_add_(1, index, lines)),
        ("strew", "index_add", lambda: torch.ones(4, 50).half().index_add_(1, index, lines.half())),
        ("pytorch", "index_select", lambda: lines.view(-1, 64).index_select(0, index[:999])),
        ("strew", "index_select", lambda: lines.view(-1, 4).index_select(0, index)),
        ("pytorch", "scatter", lambda: torch.ones(length).scatter_(0, index, lines[0])),
        ("strew", "index_copy", lambda: torch.ones(length).index_copy_(0, index, lines[0])),
    ]
    torch.set_num_threads(3)
    for route, name, call in calls:
        with routes() as taken:
            actual = call()
        assert taken[name, route] == 1, name
        with mock.patch.object(_gate, "is_available", lambda: False), routes() as taken:
            assert_same_bits(actual, call())
        assert only_strew(taken)


def test_a_call_keeps_no_reference():
    data, index, out = torch.zeros(3), torch.tensor([2, 0]), torch.empty(2)
    with routes() as taken:
        results = data[index], data.scatter_reduce(0, index, out, "amax")
        data.index_put_((index,), out)
        assert torch.gather(data, 0, index, out=out) is out
    assert only_strew(taken)
    assert [tensor._use_count() for tensor in (data, index, out, *results)] == [1] * 5


def test_a_lazy_copy_is_not_written_through():
    first, index = torch.zeros(2), torch.tensor([1])
    with routes() as taken:
        second = first._lazy_clone().index_add_(0, index, torch.ones(1))
    assert only_strew(taken)
    assert (first.tolist(), second.tolist()) == ([0, 0], [0, 1])


def test_where_values_differ_from_pytorchs():
    def reduce(dtype, values, name):
        src, index = torch.tensor(values, dtype=dtype), torch.zeros(len(values), dtype=torch.int64)
        return src[:1].scatter_reduce(0, index, src, name, include_self=False)

    strew.torch.enable()
    assert reduce(torch.int8, [100, 100], "mean") == 100
    assert reduce(torch.bfloat16, [3] * 400, "mean") == 3
    assert reduce(torch.float32, [-0.0], "sum").signbit()
    assert reduce(torch.float32, [0.0, -0.0], "amin").signbit()


@pytest.mark.parametrize("threads", [1, 3])
def test_calls_follow_pytorchs_thread_count(threads):
    torch.set_num_threads(threads)
    own = strew.get_num_threads()
    data, index = torch.zeros(9, 64), torch.randint(9, (200_000,))
    strew.torch.enable()
    assert probe(lambda: data[index])[1].threads == threads
    assert probe(lambda: strew.torch.propagate(data, index, index))[1].threads <= threads
    assert strew.get_num_threads() == own


def test_calls_from_many_threads():
    src, index = torch.randn(20_000, 8), torch.randint(50, (20_000,))
    expected = torch.zeros(50, 8).index_add_(0, index, src)
    with routes() as taken, ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: torch.zeros(50, 8).index_add_(0, index, src), range(16)))
    assert only_strew(taken)
    for result in results:
        assert_same_bits(result, expected)


def test_indices_above_strews_rank_limit_go_to_pytorch():
    index = torch.tensor([1, 0]).view(2, *[1] * 39)
    with routes() as taken:
        assert torch.arange(4).view(2, 2)[index, index].flatten().tolist() == [3, 0]
    assert taken == {("index", "pytorch"): 1}


def test_a_large_result_is_an_ordinary_tensor():
    with routes() as taken:
        result = torch.ones(2, 64).index_select(0, torch.zeros(150_000, dtype=torch.int64))
    assert only_strew(taken)
    assert (result._version, result._base, result.storage_offset()) == (0, None, 0)
    assert result.resize_(160_000, 64)[:150_000].eq(1).all()


@pytest.mark.usefixtures("no_small_route", "with_and_without_gate")
class TestAlongsidePytorchsFeatures:
    index = torch.tensor([2, 0, 2])

    def check(self, call, context=torch.enable_grad):
        with context():
            expected = call(torch.arange(3.0))
        with routes() as taken, context():
            actual = call(torch.arange(3.0))
        assert only_strew(taken)
        assert type(actual) is type(expected)
        assert_same_bits(actual, expected)

    def add(self, x):
        return x.clone().index_add_(0, self.index, x * 2)

    def test_the_version_rises_by_one(self):
        self.check(lambda x: torch.tensor(self.add(x)._version))

    def test_inference_mode(self):
        self.check(self.add, torch.inference_mode)

    def test_another_default_device(self):
        x = torch.arange(3.0)
        self.check(lambda _: x.index_fill(0, self.index, 1), lambda: torch.device("meta"))

    def test_subclasses(self):
        class Tagged(torch.Tensor):
            pass

        self.check(lambda x: x.as_subclass(Tagged)[self.index])

    def test_lazy_negation_and_conjugation(self):
        self.check(lambda x: (x * 1j).conj().index_add_(0, self.index, (x * 2j).conj()))
        self.check(lambda x: (x * 1j).conj().imag[self.index])

    def test_vmap_grad_and_forward_mode(self):
        self.check(lambda x: torch.vmap(self.add)(torch.stack([x, -x])))
        self.check(torch.func.grad(lambda x: self.add(x).square().sum()))
        self.check(lambda x: torch.func.jvp(self.add, (x,), (x,))[1])

    def test_dynamo_does_not_compile_the_kernels(self):
        graphs = []

        @torch.compile(backend=lambda graph, _: graphs.append(graph) or graph)
        def function(x):
            return uncompiled(x + 1)

        uncompiled = torch.compiler.disable(self.add, recursive=False)
        self.check(function)
        assert len(graphs) == 1


@pytest.mark.usefixtures("no_gate")
def test_a_lack_of_memory_is_an_error_and_not_other_bits(monkeypatch):
    def refuse(*_):
        raise MemoryError("no memory for 9 bytes of scratch")

    monkeypatch.setattr(strew.torch._runtime, "run_as_kernel", refuse)
    with strew.torch.enabled(), pytest.raises(torch.OutOfMemoryError, match="9 bytes of scratch"):
        strew_is_on()
