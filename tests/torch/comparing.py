"""What the PyTorch tests share."""

import contextlib
import warnings
from collections import Counter

import torch

import strew.torch

HALVES = (torch.float16, torch.bfloat16)
INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
FLOATS = (*HALVES, torch.float32, torch.float64)
DTYPES = (torch.bool, *INTEGERS, *FLOATS, torch.complex64, torch.complex128)


@contextlib.contextmanager
def routes(cuda=False):
    """Turns the drop-in on. Afterwards, what it yields counts the calls by (operator, route)."""
    taken = Counter()
    before = strew.torch.stats()
    try:
        with strew.torch.enabled(cuda=cuda):
            yield taken
    finally:
        for name, counts in strew.torch.stats().items():
            for route, count in counts.items():
                if count > before[name][route]:
                    taken[name, route] = count - before[name][route]


def only_strew(taken):
    return bool(taken) and all(route == "strew" for _, route in taken)


def assert_same_bits(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
    if actual.is_floating_point():
        numbers = ~expected.isnan()
        assert torch.equal(actual.signbit() & numbers, expected.signbit() & numbers)


def assert_same_layout(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.stride() == expected.stride()
    assert actual.untyped_storage().resizable() == expected.untyped_storage().resizable()


def jit_trace(module, inputs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It is deprecated, and PyTorch 2.16 has made it private.
        return torch.jit._trace.trace(module, inputs, check_trace=False)
