"""PyTorch's rules hold: seeded calls, many of them invalid, end alike with and without strew."""

import math
import random
import warnings

import pytest
import torch
from comparing import DTYPES, HALVES, assert_same_bits, assert_same_layout, only_strew, routes

from strew.torch import _gate

OTHER_DTYPES = (torch.uint16, torch.uint64, torch.float8_e4m3fn)
SCALARS = (1, 2, True, -1, 2.5, 300, 1e6, 1e300, 2**40, math.inf, math.nan, 1j, 2 + 0j)
REDUCTIONS = ("sum", "prod", "mean", "amin", "amax")
OTHER_REDUCTIONS = ("add", "multiply", "min", "max", "SUM", "assign")
SEEDS = 1500
AWKWARD = (0.0, -0.0, 0.1, -0.7, 3.3, 100.0, 1e4, -1e4)


class Draw:
    """Draws a valid choice most of the time."""

    def __init__(self, seed, mistakes, values):
        self.random = random.Random(seed)
        self.mistakes = mistakes
        self.values = torch.tensor(values, dtype=torch.float64)
        torch.default_generator.manual_seed(seed)  # torch.manual_seed formats three tracebacks
        self.dtype = self.usually(DTYPES, OTHER_DTYPES)
        self.shape = self.sizes(self.usually((1, 2, 3), (0,)))
        self.data = self.tensor(self.shape)
        rank = max(len(self.shape), 1)
        self.dim = self.usually(range(-rank, rank), (rank, -rank - 1))
        self.axis = self.dim % rank
        self.length = self.shape[self.axis] if self.shape else 1

    def usually(self, valid, others):
        return self.random.choice(others if self.random.random() < self.mistakes else valid)

    def sizes(self, rank):
        return [self.usually((1, 2, 3, 4), (0,)) for _ in range(rank)]

    def near(self, shape):
        shape = [self.usually([n], (1, n + 1)) for n in shape]
        return self.usually([shape], ([1, *shape], shape[1:]))

    def laid_out(self, tensor):
        order = self.random.sample(range(tensor.dim()), tensor.dim())
        permuted = torch.empty_permuted(tensor.shape, order, dtype=tensor.dtype).copy_(tensor)
        spaced = torch.stack([tensor, tensor], -1)[..., 0]
        expanded = tensor[:1].expand_as(tensor) if tensor.dim() else tensor
        return self.usually((tensor, tensor, permuted, spaced), [expanded])

    def tensor(self, shape, dtype=None):
        values = self.values[torch.randint(len(self.values), shape)]
        dtype = dtype or self.dtype
        integral = not (dtype.is_floating_point or dtype.is_complex)
        return self.laid_out((values.long() if integral else values).to(dtype))

    def source(self, shape):
        return self.tensor(self.near(shape), self.usually([self.dtype], DTYPES))

    def index(self, shape, length):
        low, high = self.usually([(0, length)], ((-length, length), (-length - 1, length + 2)))
        dtype = self.usually((torch.int64, torch.int64, torch.int32), DTYPES[:4] + DTYPES[8:9])
        return self.laid_out(torch.randint(low, max(high, 1), shape).to(dtype))

    def scalar(self):
        return self.random.choice(SCALARS) if self.mistakes else self.random.choice((1, 2, 0.1))

    def element_index(self):
        shape = [self.random.randint(min(n, 1), n) for n in self.shape]
        shape[self.axis : self.axis + 1] = [self.random.randint(1, 5)] * bool(shape)
        return self.index(self.near(shape), self.length)

    def slice_index(self):
        return self.index(self.sizes(self.usually((1, 1, 1, 0), (2,))), self.length)

    def slices(self, index):
        return self.source(
            [index.numel() if a == self.axis else n for a, n in enumerate(self.shape)]
        )

    def subscript(self):
        indices, axis = [], 0
        common = self.sizes(self.random.randint(0, 2))
        shape = self.usually([self.shape], [[*self.shape, 2]])
        while axis < len(shape) and (not indices or self.random.random() < 0.8):
            kind = self.random.choice(("whole", "index", "index", "mask"))
            span = self.usually((1, 2), (0,)) if kind == "mask" else 1
            if kind == "mask":
                mask = torch.rand(self.near(shape[axis : axis + span])) < 0.6
                indices.append(self.laid_out(mask))
            elif kind == "index":
                sizes = [self.random.choice((n, n, 1)) for n in self.near(common)]
                indices.append(self.index(sizes, shape[axis]))
            else:
                indices.append(None)
            axis += span
        return indices

    def reduction(self):
        return self.usually(REDUCTIONS, OTHER_REDUCTIONS)

    def flag(self):
        return self.random.random() < 0.5


def scatter(draw):
    index = draw.element_index()
    reduce = {"reduce": draw.usually(("add", "multiply"), REDUCTIONS)} if draw.flag() else {}
    return (draw.dim, index, draw.source(index.shape) if draw.flag() else draw.scalar()), reduce


def scatter_add(draw):
    index = draw.element_index()
    return (draw.dim, index, draw.source(index.shape)), {}


def scatter_reduce(draw):
    return (*scatter_add(draw)[0], draw.reduction()), {"include_self": draw.flag()}


def gather(draw):
    return (draw.dim, draw.element_index()), {}


def index_copy(draw):
    index = draw.slice_index()
    return (draw.dim, index, draw.slices(index)), {}


def index_add(draw):
    return index_copy(draw)[0], {"alpha": draw.scalar()} if draw.flag() else {}


def corrupts_pytorch(data, axis, index, source, reduce):
    """Whether index_reduce multiplies halves, twice or more, by a slice that is a single element.

    PyTorch's kernel then drops an operand from an iterator that it uses again, and either fails an
    internal assertion or crashes. `test_products_of_halves_by_one_element` checks strew there.
    """
    steps = zip(source.shape, source.stride(), strict=True)
    is_single = all(a == axis or n == 1 or stride == 0 for a, (n, stride) in enumerate(steps))
    multiplies_halves = reduce == "prod" and data.dtype == source.dtype and data.dtype in HALVES
    return multiplies_halves and data.dim() > 1 and index.numel() > 1 and is_single


def index_reduce(draw):
    (dim, index, source), reduce = index_copy(draw)[0], draw.reduction()
    if corrupts_pytorch(draw.data, draw.axis, index, source, reduce):
        reduce = "mean"
    return (dim, index, source, reduce), {"include_self": draw.flag()}


def index_fill(draw):
    return (draw.dim, draw.slice_index(), draw.source([]) if draw.flag() else draw.scalar()), {}


def index_select(draw):
    return (draw.dim, draw.slice_index()), {}


def index(draw):
    return (draw.subscript(),), {}


def index_put(draw):
    indices = draw.subscript()
    selected = outcome(lambda: torch.ops.aten.index(draw.data, indices))
    shape = list(selected.shape) if torch.is_tensor(selected) else []
    return (indices, draw.source(shape[draw.random.choice((0, 0, 1, 9)) :]), draw.flag()), {}


OPERATORS = (
    *(scatter, scatter_add, scatter_reduce, gather, index_copy, index_add),
    *(index_reduce, index_fill, index_select, index, index_put),
)


def outcome(call):
    try:
        return call()
    except (RuntimeError, IndexError, TypeError, ValueError) as error:
        return type(error), str(error)


def draw_call(operator, seed, mistakes, values):
    """The same seed gives an equal call on tensors of its own."""
    draw = Draw(seed, mistakes, values)
    arguments, keywords = operator(draw)
    name = operator.__name__
    form = draw.random.choice(("new", "in place", "out"))
    if form == "in place" and hasattr(torch.ops.aten, f"{name}_"):
        name += "_"
    elif form == "out":
        empty = torch.empty(0, dtype=draw.usually([draw.dtype], DTYPES))
        keywords["out"] = draw.usually((empty, draw.source(draw.shape)), [draw.data])
    return lambda: getattr(torch.ops.aten, name)(draw.data, *arguments, **keywords)


def outcomes(operator, count, mistakes, values):
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    return [outcome(draw_call(operator, seed, mistakes, values)) for seed in range(count)]


@pytest.mark.usefixtures("no_small_route")
@pytest.mark.parametrize("operator", OPERATORS)
def test_errors_and_strides_are_pytorchs(operator, monkeypatch):
    # Such small whole numbers are exact in every type, so that values can be compared too.
    job = (operator, SEEDS, 0.05, (1, 1, 2))
    expected = outcomes(*job)
    for has_gate in (_gate.is_available(), False):
        monkeypatch.setattr(_gate, "is_available", lambda has_gate=has_gate: has_gate)
        with routes() as taken:
            actual = outcomes(*job)
        for seed, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
            if torch.is_tensor(theirs) and torch.is_tensor(ours):
                assert_same_layout(ours, theirs)
                if not torch.equal(ours, theirs):
                    torch.testing.assert_close(ours, theirs, equal_nan=True, msg=f"seed {seed}")
            else:
                assert ours == theirs, f"seed {seed}"
        assert taken[operator.__name__, "strew"] > SEEDS // 8
    assert sum(not torch.is_tensor(result) for result in expected) > SEEDS // 15


@pytest.mark.parametrize("operator", OPERATORS)
def test_the_gate_never_changes_a_bit(operator, monkeypatch):
    job = (operator, 600, 0, AWKWARD)
    with routes() as taken:
        routed = outcomes(*job)
    assert taken[operator.__name__, "pytorch"] > 0
    monkeypatch.setattr(_gate, "is_available", lambda: False)
    with routes():
        forced = outcomes(*job)
    for ours, theirs in zip(routed, forced, strict=True):
        if torch.is_tensor(theirs):
            assert_same_bits(ours, theirs)


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("include_self", [True, False])
@pytest.mark.parametrize("width", [1, 4])
def test_products_of_halves_by_one_element(dtype, include_self, width):
    data, index = torch.randn(3, width).to(dtype), torch.tensor([2, 0, 2, 2])
    source = torch.randn(4, 1).to(dtype).expand(4, width)
    assert corrupts_pytorch(data, 0, index, source, "prod")
    expected = data.float().index_reduce(
        0, index, source.float(), "prod", include_self=include_self
    )
    with routes() as taken:
        actual = data.index_reduce(0, index, source, "prod", include_self=include_self)
    assert only_strew(taken)
    assert_same_bits(actual, expected.to(dtype))


@pytest.mark.usefixtures("no_small_route", "with_and_without_gate")
@pytest.mark.parametrize(
    "call",
    [
        lambda a, i: a.scatter_(0, i, a),
        lambda a, i: i.scatter_add_(0, i, a),
        lambda a, i: a[:3].index_add_(0, i[:3], a[1:]),
        lambda a, i: a.index_put_((i,), a),
        lambda a, i: i.index_put_((i,), a),
        lambda a, i: i.index_fill_(0, i, 1),
        lambda a, i: torch.gather(a, 0, i, out=a),
        lambda a, i: torch.index_select(a, 0, i, out=i),
        lambda a, i: torch.ops.aten.index(a, [i], out=a),
        lambda a, i: a[:1].expand(4).index_copy_(0, i, a.clone()),
    ],
)
def test_overlap_is_refused_as_pytorch_does(call):
    def run():
        return outcome(lambda: call(torch.arange(4), torch.tensor([1, 2, 3, 0])))

    expected = run()
    with routes() as taken:
        assert run() == expected
    assert expected[0] is RuntimeError
    assert not only_strew(taken)
