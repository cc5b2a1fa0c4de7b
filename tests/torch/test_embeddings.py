"""The drop-in's backward passes of Embedding and EmbeddingBag."""

import pytest
import torch
from comparing import FLOATS, assert_same_bits, assert_same_layout, routes
from torch.nn import functional

pytestmark = pytest.mark.usefixtures("no_small_route", "with_and_without_gate")

WORDS, WIDTH = 7, 5
OFFSETS = torch.tensor([0, 4, 4, 5, 21])


def gradient(look_up, dtype, operator=None, route="strew"):
    """With no operator, it is PyTorch's own. The results' gradients are exact in every type."""
    weight = torch.zeros(WORDS, WIDTH, dtype=dtype, requires_grad=True)
    out = look_up(weight)
    grad = (torch.arange(out.numel()) % 13 - 6).to(dtype).view(out.shape[::-1])
    grad = grad.permute(*reversed(range(out.dim())))
    if operator is None:
        return torch.autograd.grad(out, weight, grad)[0]
    with routes() as taken:
        (result,) = torch.autograd.grad(out, weight, grad)
    assert taken[operator, route] == 1
    return result


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("padding_idx", [None, 0, -2])
def test_embedding(dtype, padding_idx):
    tokens = torch.randint(WORDS - 1, (6, 4))
    for given in (tokens, tokens.T.int(), tokens[0, 0]):

        def look_up(weight, given=given):
            return functional.embedding(given, weight, padding_idx)

        actual, expected = gradient(look_up, dtype, "embedding_backward"), gradient(look_up, dtype)
        assert_same_bits(actual, expected)
        assert_same_layout(actual, expected)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("mode", ["sum", "mean", "weighted"])
def test_embedding_bag(dtype, mode):
    tokens, factors = torch.randint(WORDS - 1, (21,)), torch.randint(4, (21,))
    for given, offsets, keywords in [
        (tokens, OFFSETS, {}),
        (tokens, OFFSETS, {"padding_idx": 2}),
        (tokens.int(), OFFSETS.int(), {"include_last_offset": True, "padding_idx": 0}),
        (tokens.view(7, 3), None, {}),
    ]:

        def look_up(weight, given=given, offsets=offsets, keywords=keywords):
            weighted = {"mode": "sum", "per_sample_weights": factors.to(weight).view(given.shape)}
            more = weighted if mode == "weighted" else {"mode": mode}
            return functional.embedding_bag(given, weight, offsets, **keywords, **more)

        actual = gradient(look_up, dtype, "embedding_bag_backward")
        expected = gradient(look_up, torch.float64).to(dtype)
        tolerance = 16 * torch.finfo(dtype).eps if mode == "mean" else 0
        torch.testing.assert_close(actual, expected, atol=tolerance, rtol=0)
        assert_same_layout(actual, expected)


def test_what_stays_with_pytorch():
    tokens = torch.randint(WORDS, (21,))
    for operator, look_up in [
        ("embedding", lambda w: functional.embedding(tokens, w, scale_grad_by_freq=True)),
        ("embedding_bag", lambda w: functional.embedding_bag(tokens, w, OFFSETS, None, 2, True)),
        ("embedding_bag", lambda w: functional.embedding_bag(tokens, w, OFFSETS, mode="max")),
    ]:
        actual = gradient(look_up, torch.float32, f"{operator}_backward", "pytorch")
        assert_same_bits(actual, gradient(look_up, torch.float32))


def test_a_long_sum_of_halves_does_not_stall():
    layer = torch.nn.Embedding(2, 1, dtype=torch.float16)
    with routes():
        layer(torch.zeros(3000, dtype=torch.int64)).sum().backward()
    assert layer.weight.grad.tolist() == [[3000], [0]]


def test_second_derivatives():
    tokens, weight = torch.tensor([2, 0, 2]), torch.randn(3, 2, dtype=torch.float64)
    with routes() as taken:
        assert torch.autograd.gradgradcheck(
            lambda weight: functional.embedding(tokens, weight), weight.requires_grad_()
        )
    assert taken["embedding_backward", "strew"]
