"""Under every transform, the differentiable functions agree with plain PyTorch."""

import io
import warnings
from functools import partial

import onnx
import onnxruntime
import pytest
import torch
from comparing import jit_trace
from torch import func
from torch.autograd import forward_ad
from torch.autograd.functional import hessian, jacobian
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import strew
from strew import torch_scatter as ts
from strew.torch import edge_dot, propagate, segment_reduce, segment_softmax

SOURCES = torch.tensor([0, 1, 9, 3, 4, 2, 0])
GROUPS = torch.tensor([2, 0, 2, -1, 2, 0, 9])
DROP = {"bounds": "drop", "fill": 1.5}
PLAN = strew.Plan(GROUPS, 5, bounds="drop")
LINE = torch.tensor([2, 0, 2, 4, 2, 0, 3])
CELLS = torch.stack([LINE, LINE.flip(0)], 1)
OFFSETS = torch.tensor([1, 3, 3, 6])
LANE_OFFSETS = torch.tensor([[1, 3, 3, 6], [0, 0, 2, 7]])

# Each takes the members of one group.
FOLDS = {
    "assign": lambda rows: rows[-1],
    "add": lambda rows: rows.sum(0),
    "mul": lambda rows: rows.prod(0),
    "min": lambda rows: rows.min(0).values,
    "max": lambda rows: rows.max(0).values,
    "mean": lambda rows: rows.mean(0),
    "logsumexp": lambda rows: rows.logsumexp(0),
    "std": lambda rows: rows.std(0) if len(rows) > 1 else (rows[0] - rows[0]).square(),
}


def folded(x, labels, size, name, fill=0.0):
    """A label that is out of range has no group. Each column may have labels of its own."""
    if labels.dim() > 1:
        pairs = zip(x.unbind(1), labels.unbind(1), strict=True)
        return torch.stack([folded(*pair, size, name, fill) for pair in pairs], 1)
    members = (x[labels == group] for group in range(size))
    empty = x.new_full(x.shape[1:], fill)
    return torch.stack([FOLDS[name](rows) if len(rows) else empty for rows in members])


def softmax(x, labels, log, fill=0.0):
    if labels.dim() > 1:
        pairs = zip(x.unbind(1), labels.unbind(1), strict=True)
        return torch.stack([softmax(*pair, log) for pair in pairs], 1)
    result = torch.full_like(x, fill)
    for group in range(5):
        rows = x[labels == group]
        result[labels == group] = rows.log_softmax(0) if log else rows.softmax(0)
    return result


KEYS = torch.tensor([2, 0, 2, 4, 2, 0, -1])  # These are the groups, resolved.
KEPT = torch.tensor([0, 1, 3, 4, 5])  # These edges have both ends in range.


def dots(x):
    products = (x[SOURCES[KEPT]] * x[2:][KEYS[KEPT]]).sum(1)
    return x.new_full((7,), 1.5).index_copy(0, KEPT, products)


def labels_of(offsets):
    return (
        torch.searchsorted(offsets, torch.arange(7).repeat(*offsets.shape[:-1], 1), right=True) - 1
    )


def reduction_cases(name):
    yield (
        "segment_reduce",
        lambda x: segment_reduce(x, GROUPS, 5, name, **DROP),
        lambda x: folded(x, KEYS, 5, name, 1.5),
    )
    yield (
        "propagate",
        lambda x: propagate(x[:5], SOURCES, GROUPS, 5, x[:, 0], name, **DROP),
        lambda x: folded(x[SOURCES[KEPT]] * x[KEPT, :1], KEYS[KEPT], 5, name, 1.5),
    )
    if name == "assign":
        return
    for form, index in (("scatter", LINE), ("scatter by element", CELLS)):
        yield (
            form,
            lambda x, index=index: ts.scatter(x, index, 0, dim_size=5, reduce=name),
            lambda x, index=index: folded(x, index, 5, name, name == "mul"),
        )
    if name in ("add", "max"):
        yield (
            "scatter into out",
            lambda x: ts.scatter(x, LINE, 0, x[:5].cos(), reduce=name),
            lambda x: folded(
                torch.cat([x[:5].cos(), x]), torch.cat([torch.arange(5), LINE]), 5, name
            ),
        )
    if name in ("mean", "min"):
        yield (
            "segment_csr",
            lambda x: ts.segment_csr(x, OFFSETS, reduce=name),
            lambda x: folded(x, labels_of(OFFSETS), 3, name),
        )
        yield (
            "segment_csr by lane",
            lambda x: ts.segment_csr(x.T, LANE_OFFSETS, reduce=name).T,
            lambda x: folded(x, labels_of(LANE_OFFSETS).T, 3, name),
        )


def composite_cases(index):
    for name in ("logsumexp", "std"):
        function = getattr(ts, f"scatter_{name}")
        yield (
            name,
            partial(function, index=index, dim=0, dim_size=5),
            partial(folded, labels=index, size=5, name=name),
        )
    for log, function in ((False, ts.scatter_softmax), (True, ts.scatter_log_softmax)):
        yield (
            function.__name__,
            partial(function, index=index, dim=0, dim_size=5),
            partial(softmax, labels=index, log=log),
        )


CASES = (
    {f"{form} {name}": pair for name in list(FOLDS)[:6] for form, *pair in reduction_cases(name)}
    | {f"{name} {i.dim()}-D": pair for i in (LINE, CELLS) for name, *pair in composite_cases(i)}
    | {
        "last axis": (
            lambda x: segment_reduce(x.T, LINE, None, "max", -1).T,
            lambda x: folded(x, LINE, 5, "max"),
        ),
        "plan": (
            lambda x: segment_reduce(x, PLAN, reduce="mean"),
            lambda x: folded(x, KEYS, 5, "mean"),
        ),
        "dot": (lambda x: edge_dot(x[:5], x[2:], SOURCES, PLAN, **DROP), dots),
        "softmax": (
            lambda x: segment_softmax(x, GROUPS, 5, **DROP),
            lambda x: softmax(x, KEYS, False, 1.5),
        ),
        "log softmax": (
            lambda x: segment_softmax(x, GROUPS, 5, log=True, **DROP),
            lambda x: softmax(x, KEYS, True, 1.5),
        ),
        "gather_coo": (lambda x: ts.gather_coo(x, LINE), lambda x: x[LINE]),
        "gather_coo by lane": (
            lambda x: ts.gather_coo(x.T, CELLS.T).T,
            lambda x: x.gather(0, CELLS),
        ),
        "gather_csr": (
            lambda x: ts.gather_csr(x[:3], OFFSETS, -x),
            lambda x: torch.cat([-x[:1], x[[0, 0, 2, 2, 2]], -x[6:]]),
        ),
    }
)
every_case = pytest.mark.parametrize(("function", "plain"), CASES.values(), ids=CASES)


@pytest.fixture
def x():
    return torch.randn(7, 2, dtype=torch.float64)


def with_special_values(x):
    """Row 2 shares its group, and row 6 is dropped or alone."""
    batch = x.repeat(5, 1, 1)
    for each, special in zip(batch, [1, 0, torch.inf, -torch.inf, torch.nan], strict=True):
        each[2] = each[6] = special
    return batch


@every_case
def test_first_derivatives(function, plain, x):
    expected = jacobian(plain, x)
    assert_close(jacobian(function, x), expected)
    assert_close(jacobian(function, x, vectorize=True), expected)
    assert_close(func.jacfwd(function)(x), expected)
    assert_close(func.jacrev(function)(x), expected)
    with forward_ad.dual_level():
        value, tangent = forward_ad.unpack_dual(function(forward_ad.make_dual(x, x.cos())))
    assert_close((value, tangent), (plain(x), (expected * x.cos()).sum((-2, -1))))


@every_case
def test_second_derivatives(function, plain, x):
    def loss(function, x):
        return function(x).sin().sum()

    expected = hessian(partial(loss, plain), x)
    assert_close(hessian(partial(loss, function), x), expected)
    assert_close(hessian(partial(loss, function), x, vectorize=True), expected)
    assert_close(func.hessian(partial(loss, function))(x), expected)
    assert_close(func.jacfwd(func.jacfwd(partial(loss, function)))(x), expected)


@every_case
def test_special_values(function, plain, x):
    batch = with_special_values(x)
    expected = torch.stack([*map(plain, batch)])
    assert_close(torch.stack([*map(function, batch)]), expected, equal_nan=True)
    assert_close(func.vmap(function)(batch), expected, equal_nan=True)

    def loss(function, x):
        return function(x).flatten().cumsum(0).sum()

    expected = torch.stack([jacobian(partial(loss, plain), each) for each in batch])
    eager = torch.stack([jacobian(partial(loss, function), each) for each in batch])
    for actual in (eager, func.vmap(func.grad(partial(loss, function)))(batch)):
        # Where plain PyTorch has NaN there is no derivative, and any answer will do.
        assert_close(
            torch.where(expected.isnan(), 0, actual), torch.where(expected.isnan(), 0, expected)
        )


@every_case
def test_a_transform_of_the_backward_pass_alone(function, plain, x):
    x.requires_grad_()
    results = []
    for out in (function(x), plain(x)):

        def pull_back(grad, out=out):
            return torch.autograd.grad(out, x, grad, create_graph=True)[0]

        grad = out.detach().sin()
        with forward_ad.dual_level():
            results.append(forward_ad.unpack_dual(pull_back(forward_ad.make_dual(grad, grad + 1))))
    assert_close(*results)


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 3, 0, 1), (0, 2, 1, 3), (2, 0, 3, 1)])
def test_a_product_that_overflows_beside_zeros(order):
    def product(x):
        return ts.scatter_mul(x[list(order)], torch.zeros(4, dtype=torch.int64)).sum()

    two, one = torch.tensor([0, 0, 1e30, -1e30]), torch.tensor([0, 1e30, 1e30, 1e30])
    for derivative in (partial(jacobian, product), func.grad(product), func.jacfwd(product)):
        assert derivative(two).tolist() == [0, 0, 0, 0]
    for derivative in (partial(jacobian, product), func.grad(product)):
        assert derivative(one).tolist() == [torch.inf, 0, 0, 0]


def test_a_tangent_that_is_not_the_innermost():
    def f(x, t):
        return (t * segment_reduce(x, torch.tensor([0, 0, 1]), 2)).sum()

    mixed = func.jacfwd(func.grad(f, 1), 0)(torch.zeros(3), torch.ones(()))
    assert mixed.tolist() == [1, 1, 1]


@pytest.mark.filterwarnings("error")  # PyTorch warns when it has to loop over the batch.
def test_vmap_over_an_index(x):
    groups = torch.randint(3, (4, 7))
    expected = torch.stack([folded(x, index, 3, "add") for index in groups])
    assert_close(func.vmap(lambda index: segment_reduce(x, index, 3))(groups), expected)
    assert_close(func.vmap(lambda index: ts.scatter(x, index, 0, None, 3))(groups), expected)


def test_autocast(x):
    layer, x = torch.nn.Linear(2, 2), x.float()
    with torch.autocast("cpu"):
        narrow = layer(x)
        for function, plain in CASES.values():
            expected = plain(narrow.float()).bfloat16()
            assert_close(function(narrow), expected, atol=0.02, rtol=0.02)
        assert_close(edge_dot(x, narrow, LINE, LINE), (x * narrow).sum(1)[LINE])


class Every(torch.nn.Module):
    def __init__(self, names):
        super().__init__()
        self.functions = [CASES[name][0] for name in names]

    def forward(self, x):
        return tuple(function(x) for function in self.functions)


RECORDERS = {
    "compile": lambda module, _: torch.compile(module, backend="eager", fullgraph=True),
    "export": lambda module, inputs: torch.export.export(module, inputs).module(),
    "make_fx": lambda module, inputs: make_fx(module)(*inputs),
    "jit.trace": jit_trace,
}


@pytest.mark.parametrize("recorder", RECORDERS)
def test_recorded_graphs(recorder, x):
    # A Plan breaks a compiled graph, which test_graph.py covers.
    names = [name for name in CASES if recorder != "compile" or name not in ("plan", "dot")]
    recorded = RECORDERS[recorder](Every(names), (torch.ones_like(x),))
    for each in with_special_values(x):
        actual = dict(zip(names, recorded(each.requires_grad_()), strict=True))
        assert_close(actual, {name: CASES[name][1](each) for name in names}, equal_nan=True)
    for name, out in zip(names, recorded(x.requires_grad_()), strict=True):
        plain = CASES[name][1]
        gradients = [
            torch.autograd.grad(y.sin().sum(), x, retain_graph=True) for y in (out, plain(x))
        ]
        assert_close(*gradients, msg=name)


# ---- Sizes that follow the input ----


class Pooling(torch.nn.Module):
    """TorchScript can compile this."""

    def forward(self, x: torch.Tensor, index: torch.Tensor, indptr: torch.Tensor):
        cells = torch.stack([index, index.flip(0)], 1)
        size = x.size(0)
        return (
            ts.scatter_add(x, index, 0, dim_size=size),
            ts.scatter_mean(x, cells, 0, dim_size=size),
            ts.scatter_max(x, index, 0, dim_size=size)[1],
            ts.scatter(x, index, 0, x.cos(), reduce="min"),
            ts.scatter_mul(x, index, 0, dim_size=size),
            ts.scatter_softmax(x, index, 0, size),
            ts.scatter_logsumexp(x, index, 0, dim_size=size),
            ts.scatter_std(x, index, 0, dim_size=size),
            ts.gather_coo(ts.segment_coo(x, index, dim_size=size, reduce="max"), index),
            ts.segment_csr(x, indptr, reduce="mean"),
            ts.segment_min_csr(x, indptr)[0],
        )


class SizedByValues(torch.nn.Module):
    def forward(self, x: torch.Tensor, index: torch.Tensor, indptr: torch.Tensor):
        return ts.scatter_add(x, index, 0), ts.gather_csr(ts.segment_csr(x, indptr), indptr)


class Attention(torch.nn.Module):
    def forward(self, x, index, indptr):
        sources = index.flip(0) - x.size(0)
        shares = segment_softmax(edge_dot(x, x, sources, index), index)
        return (
            propagate(x, sources, index, weights=shares),
            segment_reduce(x, index + 1, x.size(0), "max", bounds="drop"),
            segment_reduce(x, index - 2, x.size(0), "mean", bounds="wrap"),
            segment_reduce(x, 3 * sources, x.size(0), "add", bounds="clip"),
        )


class Together(torch.nn.Module):
    """The newer ONNX exporter takes seconds to start."""

    def forward(self, x, index, indptr):
        kinds = (Pooling, SizedByValues, Attention)
        return tuple(out for kind in kinds for out in kind.forward(self, x, index, indptr))


def graph_of(rows):
    index = torch.randint(rows - 1, (rows,))
    index[0] = rows - 1
    return torch.randn(rows, 2), index, torch.arange(0, rows + 1, 2)


def jit_script(module, _):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return torch.jit._script.script(module)


def export(module, inputs):
    sizes = [{0: torch.export.Dim.DYNAMIC}] * 3
    program = torch.export.export(module, inputs, dynamic_shapes=sizes)
    assert isinstance(module, Attention) or "ops.strew" not in program.graph_module.code
    return program.module()


def to_onnx(module, inputs, dynamo=False):
    names, file = ["x", "index", "indptr"], io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if dynamo:
            sizes = [{0: torch.export.Dim.DYNAMIC}] * 3
            program = torch.onnx.export(module, inputs, dynamic_shapes=sizes, optimize=False)
            model = program.model_proto
        else:
            axes = {name: {0: name} for name in names}
            torch.onnx.export(
                module, inputs, file, input_names=names, dynamic_axes=axes, dynamo=False
            )
            model = onnx.load_from_string(file.getvalue())
    assert {node.domain for node in model.graph.node} == {""}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def run(*tensors):
        given = dict(zip(names, tensors, strict=True))
        feeds = {each.name: given[each.name].numpy() for each in session.get_inputs()}
        return tuple(map(torch.from_numpy, session.run(None, feeds)))

    return run


def symbolic_make_fx(module, inputs):
    return make_fx(module, tracing_mode="symbolic")(*inputs)


def compile_whole(module, inputs):
    compiled = torch.compile(module, backend="eager", fullgraph=True, dynamic=True)
    compiled(*inputs)
    return torch.compiler.set_stance("fail_on_recompile")(compiled.__call__)


@pytest.mark.parametrize(
    ("record", "module"),
    [
        *(
            (record, module)
            for record in (jit_trace, export, to_onnx, symbolic_make_fx)
            for module in (Pooling, SizedByValues, Attention)
        ),
        *((jit_script, module) for module in (Pooling, SizedByValues)),
        (partial(to_onnx, dynamo=True), Together),
        (compile_whole, Pooling),
    ],
)
def test_sizes_follow_the_input(record, module):
    recorded, larger = record(module(), graph_of(5)), graph_of(9)
    assert_close(recorded(*larger), module()(*larger))


@pytest.mark.parametrize("module", [Pooling, Attention])
def test_a_trace_still_refuses_a_bad_index(module):
    x, index, indptr = graph_of(5)
    with pytest.raises(RuntimeError, match="out of bounds"):
        jit_trace(module(), (x, index, indptr))(x, index + 5, indptr)


def test_a_trace_still_refuses_offsets_that_decrease():
    x, index, indptr = graph_of(5)
    with pytest.raises(RuntimeError, match="out of bounds"):
        jit_trace(Pooling(), (x, index, indptr))(x, index, indptr.flip(0))
