"""PyTorch's own samples and error inputs, with every call that strew can take sent to it."""

import pytest
import torch
from comparing import (
    DTYPES,
    HALVES,
    INTEGERS,
    assert_same_bits,
    assert_same_layout,
    only_strew,
    routes,
)
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

import strew.torch

NAMES = {
    *("scatter", "scatter_add", "scatter_reduce", "gather", "take_along_dim"),
    *("index_add", "index_reduce", "index_copy", "index_fill", "index_select"),
    *("__getitem__", "index_put", "_unsafe_masked_index", "_unsafe_masked_index_put_accumulate"),
}
OPS = [op for op in op_db if op.name in NAMES]
pytestmark = [
    pytest.mark.usefixtures("no_small_route"),
    pytest.mark.filterwarnings("ignore::UserWarning"),  # deprecations in PyTorch's own samples
]


def each(ops):
    return pytest.mark.parametrize("op", ops, ids=lambda op: op.full_name)


def samples_of(op, dtype, requires_grad=False):
    """Those of `op.sample_inputs`, which spends more time reading the call stack than we test."""
    return op.sample_inputs_func(op, "cpu", dtype, requires_grad)


def reference_samples_of(op, dtype):
    return op.reference_inputs_func(op, "cpu", dtype, False) if op.reference_inputs_func else ()


def by_the_spec(op, sample):
    """PyTorch's result, with its arithmetic widened where the spec's is wider."""
    dtype, arguments, keywords = sample.input.dtype, [sample.input, *sample.args], sample.kwargs
    if op.name == "index_add" and "alpha" in keywords and arguments[0].dim() and dtype in DTYPES:
        arguments[3], keywords = arguments[3] * torch.tensor(keywords["alpha"]).to(dtype), {}
    if dtype in HALVES and sample.input.dim():
        arguments = [
            a.float() if torch.is_tensor(a) and a.dtype == dtype else a
            for a in (round_scalar(a, dtype) for a in arguments)
        ]
    elif dtype in INTEGERS and op.variant_test_name == "mean":
        arguments = tree_map_only(torch.Tensor, torch.Tensor.long, arguments)
    return op(*arguments, **keywords).to(dtype)


def round_scalar(argument, dtype):
    return torch.tensor(argument, dtype=dtype).item() if isinstance(argument, float) else argument


def must_reach_strew(sample, result):
    """Empty calls, rank 0, complex32 and subscripts without an array stay with PyTorch."""
    tensors = [t for t in tree_leaves([sample.input, sample.args]) if torch.is_tensor(t)]
    return (
        sample.input.dtype in DTYPES
        and len(tensors) > 1
        and all(t.numel() for t in (*tensors, result))
        and all(t.dim() for t in tensors[:2])
        and (tensors[1].dtype != torch.bool or tensors[1].any())
    )


def column_major(like):
    return like.new_zeros(like.shape[::-1]).permute(tuple(reversed(range(like.dim()))))


def forms(op, sample, like):
    arguments, keywords = sample.args, sample.kwargs
    yield lambda: op(sample.input, *arguments, **keywords)
    if op.inplace_variant:
        yield lambda: op.inplace_variant(sample.input.clone(), *arguments, **keywords)
    if op.supports_out:
        yield lambda: op(sample.input, *arguments, **keywords, out=like.new_empty(0))
        yield lambda: op(sample.input, *arguments, **keywords, out=column_major(like))


def test_every_operator_has_samples():
    assert {op.name for op in OPS} == NAMES


@each(OPS)
def test_samples(op, record_property):
    torch.set_num_threads(1)
    samples = on_strew = 0
    for dtype in sorted(op.supported_dtypes("cpu"), key=str):
        cases = []
        for sample in (*samples_of(op, dtype), *reference_samples_of(op, dtype)):
            expected = by_the_spec(op, sample)
            cases.append((sample, expected, [(f, f()) for f in forms(op, sample, expected)]))
        with strew.torch.enabled():
            for sample, expected, calls in cases:
                for call, original in calls:
                    with routes() as taken:
                        actual = call()
                    assert_same_bits(actual, expected)
                    assert_same_layout(actual, original)
                    assert only_strew(taken) or not must_reach_strew(sample, actual), sample
                samples += 1
                on_strew += only_strew(taken)
    assert on_strew > 0
    record_property("samples", samples)
    record_property("on_strew", on_strew)


@each([op for op in OPS if op.error_inputs_func])
def test_error_inputs(op, record_property):
    strew.torch.enable()
    errors = 0
    for error in op.error_inputs("cpu"):
        sample = error.sample_input
        with pytest.raises(error.error_type, match=error.error_regex):
            op(sample.input, *sample.args, **sample.kwargs)
        errors += 1
    assert errors > 0
    record_property("errors", errors)


@each(OPS)
def test_first_and_second_derivatives(op):
    with routes() as taken:
        for sample in samples_of(op, torch.float64, requires_grad=True):
            arguments = (sample.input, *sample.args)

            def call(*arguments, keywords=sample.kwargs):
                return op(*arguments, **keywords)

            assert torch.autograd.gradcheck(call, arguments, fast_mode=True)
            assert torch.autograd.gradgradcheck(call, arguments, fast_mode=True)
    assert any(route == "strew" for _, route in taken)
