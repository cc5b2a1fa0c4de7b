"""torch.compile(backend="strew") fuses the usual spellings, and keeps a model's meaning."""

import pytest
import torch
import torch._inductor.config
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import strew.torch

NODES, EDGES, WIDTH = 6, 20, 4


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()
    strew.torch.fusions(clear=True)


def inputs(nodes=NODES, edges=EDGES, dtype=torch.float64):
    x, w = (torch.randn(shape, dtype=dtype) for shape in [(nodes, WIDTH), (edges,)])
    return x.requires_grad_(), w.requires_grad_(), *torch.randint(nodes, (2, edges))


def results(model, x, w, *ends):
    """Outputs, gradients and second derivatives, with the same random numbers each time."""
    torch.manual_seed(1)
    out = model(x, w, *ends)
    first = torch.autograd.grad(out.sin().sum(), (x, w), create_graph=True, materialize_grads=True)
    penalty = sum(each.square().sum() for each in first)
    return out, *first, *torch.autograd.grad(penalty, (x, w), materialize_grads=True)


def operations():
    return [fusion.operation for fusion in strew.torch.fusions() if fusion.operation]


def reasons():
    return " ".join(fusion.reason or "" for fusion in strew.torch.fusions())


def check(model, given=None, **options):
    given = given or inputs()
    assert_close(
        results(torch.compile(model, backend="strew", **options), *given), results(model, *given)
    )


def add_rows(messages, j, nodes=NODES):
    return messages.new_zeros(nodes, *messages.shape[1:]).index_add_(0, j, messages)


def reduce_rows(messages, j, reduce, nodes=NODES):
    index = j.view(-1, *[1] * (messages.dim() - 1)).expand_as(messages)
    out = messages.new_zeros(nodes, *messages.shape[1:])
    return out.scatter_reduce_(0, index, messages, reduce, include_self=False)


def softmax(scores, j, nodes=NODES, epsilon=1e-16):
    powers = (scores - reduce_rows(scores.detach(), j, "amax", nodes)[j]).exp()
    return powers / (add_rows(powers, j, nodes) + epsilon).index_select(0, j)


def attention(x, w, i, j):
    shares = softmax((x[i] * x[j]).sum(-1) * w, j, len(x))
    return add_rows(x[i] * shares.unsqueeze(-1), j, len(x))


def statement(x, w, i, j):
    out = torch.zeros_like(x)
    out.scatter_add_(0, j[:, None].expand(-1, WIDTH), w[:, None] * torch.index_select(x, 0, i))
    return out.relu_()


def shared_rows(x, w, i, j):
    messages = x[i] * w[:, None]
    return add_rows(messages, j) + messages.square().sum()


def dropped_out(x, w, i, j):
    shares = torch.nn.functional.dropout(softmax(w, j), 0.5)
    return torch.nn.functional.dropout(add_rows(x[i] * shares[:, None], j), 0.5)


def changed_afterwards(x, w, i, j):
    hidden, shares = x * 2, softmax(w, j).mul_(2)
    out = add_rows(hidden[i] * shares[:, None], j)
    hidden += 1
    return out + hidden


def checkpointed(x, w, i, j):
    def layer(x, w):
        return add_rows(torch.nn.functional.dropout(x, 0.5)[i] * w[:, None], j).sin()

    return checkpoint(layer, x, w, use_reentrant=False)


def residual(x, w, i, j):
    hidden = x * 2
    return hidden.index_add_(0, j, hidden[i] * w[:, None]).tanh()


def weights_changed_afterwards(x, w, i, j):
    weights = w * 2
    out = add_rows(x.detach()[i] * weights[:, None], j)
    return out * weights.relu_().sum() + x


def changed_with_a_gradient(x, w, i, j):
    with torch.no_grad():
        out = add_rows(x[i], j)
    return out.add_(x * w[0])


def rows_of_one_tensor(x, w, i, j):
    ends = torch.stack([i, j])
    rows = x.index_select(0, ends.select(0, index=0))
    return add_rows(rows * w[:, None], ends.select(0, index=1))


def transposed_target(x, w, i, j):
    return x.t().contiguous().t().index_add(0, j, x[i] * w[:, None]).view(-1)


def by_keyword(x, w, i, j):
    scores = (x[i] * x[j]).sum(axis=1) * w
    powers = torch.exp(input=scores - torch.detach(input=reduce_rows(scores, j, "amax"))[j])
    return powers / add_rows(powers, j).clamp(min=1e-16)[j]


FUSED = {
    "checkpointed": (checkpointed, ["propagate"]),
    "residual": (residual, ["propagate"]),
    "weights changed afterwards": (weights_changed_afterwards, ["propagate"]),
    "changed with a gradient": (changed_with_a_gradient, ["propagate"]),
    "rows of one tensor": (rows_of_one_tensor, ["propagate"]),
    "transposed target": (transposed_target, ["propagate"]),
    "by keyword": (by_keyword, ["segment_softmax", "edge_dot"]),
    "size from data": (
        lambda x, w, i, j: add_rows(x[i] * w[:, None], j, j.max() + 1),
        ["propagate", "gather_slices"],
    ),
    "mask": (lambda x, w, i, j: add_rows((x[i] * (w > 0)[:, None]).to(x.dtype), j), ["propagate"]),
    "statement": (statement, ["propagate"]),
    "no weights": (lambda x, w, i, j: add_rows(x[i], j) * w[0], ["propagate"]),
    "several factors": (
        lambda x, w, i, j: add_rows(0.5 * x[i, :] * w[:, None] * x[0], j),
        ["propagate"],
    ),
    "scalars": (lambda x, w, i, j: add_rows(x[:, 0][i] * w, j), ["propagate"]),
    "heads": (
        lambda x, w, i, j: add_rows((x[i].view(-1, 2, 2) * w.view(-1, 1, 1)).flatten(1), j),
        ["propagate"],
    ),
    "broadcast rows": (
        lambda x, w, i, j: add_rows(x[i].unsqueeze(1) * w.view(-1, 1, 1).repeat(1, 3, 1), j),
        ["propagate"],
    ),
    "gather": (
        lambda x, w, i, j: add_rows(x.gather(0, i[:, None].expand(-1, WIDTH)) * w[:, None], j),
        ["propagate"],
    ),
    "own target": (lambda x, w, i, j: x.index_add(0, j, x[i] * w[:, None]), ["propagate"]),
    "mean": (lambda x, w, i, j: reduce_rows(x[i] * w[:, None], j, "mean"), ["propagate"]),
    "max": (lambda x, w, i, j: reduce_rows(x[i] * w[:, None], j, "amax"), ["propagate"]),
    "promoted": (lambda x, w, i, j: add_rows(x.round().float()[i] * w[:, None], j), ["propagate"]),
    "negative": (lambda x, w, i, j: add_rows(x[i - NODES] * w[:, None], j), ["propagate"]),
    "attention": (attention, ["segment_softmax", "edge_dot", "propagate"]),
    "used twice": (shared_rows, ["propagate", "gather_slices"]),
    "dropout": (dropped_out, ["segment_softmax", "propagate"]),
    "changed afterwards": (changed_afterwards, ["segment_softmax", "propagate"]),
}


@pytest.mark.parametrize(("model", "expected"), FUSED.values(), ids=FUSED)
def test_fused(model, expected):
    check(model, fullgraph=True)
    assert operations() == expected


def rows_changed(x, w, i, j):
    rows = x[i]
    rows[0] = 1
    return add_rows(rows * w[:, None], j)


def data_changed(x, w, i, j):
    hidden = x * 2
    rows = hidden[i]
    torch.nn.functional.relu(hidden.view(-1), True)
    return add_rows(rows * w[:, None], j) + hidden


def index_changed(x, w, i, j):
    i = i.clone()
    rows = x.detach()[i]
    i.clamp_(max=2)
    return add_rows(rows * w[:, None], j) + x[i].sum()


def copy_of_index_changed(x, w, i, j):
    index = j[:, None].repeat(1, WIDTH)
    index[:, 0] = 0
    return torch.zeros_like(x).scatter_add_(0, index, x.gather(0, index) * w[:, None])


def gathered_without_gradient(x, w, i, j):
    with torch.no_grad():
        rows = x[i]
    return add_rows(rows * w[:, None], j)


def reshaped_in_place(x, w, i, j):
    return add_rows(x[i] * w[:, None], j).t_()


def with_the_target(x, w, i, j):
    index = j[:, None].expand(-1, WIDTH)
    return torch.zeros_like(x).scatter_reduce(0, index, x[i] * w[:, None], "amax")


def unshifted_softmax(x, w, i, j):
    powers = w.exp()
    return powers / add_rows(powers, j)[j]


LEFT = {
    "in place": [rows_changed, data_changed, index_changed, copy_of_index_changed],
    "gradient mode": [gathered_without_gradient],
    "reshapes a tensor in place": [reshaped_in_place],
    "its target starts with": [with_the_target],
    "epsilon": [lambda x, w, i, j: softmax(w, j, epsilon=1e-3)],
    "maximum": [unshifted_softmax],
    "same groups": [
        lambda x, w, i, j: (p := (w - reduce_rows(w, i, "amax")[i]).exp()) / add_rows(p, j)[j]
    ],
    "come from relu": [lambda x, w, i, j: add_rows((x[i] * w[:, None]).relu(), j)],
    "whole slices": [
        lambda x, w, i, j: x.scatter_add(0, torch.stack([i, j, j, i], 1), x[i] * w[:, None])
    ],
    "argument": [lambda x, w, i, j: x.index_add(0, j, x[i] * w[:, None], alpha=2)],
}


@pytest.mark.parametrize(
    ("reason", "model"), [(r, m) for r, models in LEFT.items() for m in models]
)
def test_left_with_a_reason(reason, model):
    check(model, fullgraph=True)
    assert reason in reasons()
    assert not {"propagate", "segment_softmax"} & set(operations())


def test_a_returned_intermediate_keeps_its_gradient():
    def model(x, w, i, j):
        rows = x[i]
        return add_rows(rows * w[:, None], j), rows

    x, w, i, j = inputs()
    out, rows = torch.compile(model, backend="strew")(x, w, i, j)
    assert_close(torch.autograd.grad(out.sum(), rows)[0], w[:, None].expand_as(rows))
    assert "returned" in reasons()
    assert __file__ in strew.torch.fusions()[0].place


def test_an_input_may_change_before_the_backward_pass():
    x, w, i, j = inputs()
    hidden = x * 2
    out = torch.compile(statement, backend="strew")(hidden.abs_(), w.abs(), i, j)
    expected = hidden[i].sum(1).detach() * w.sign()
    hidden.zero_()
    assert_close(torch.autograd.grad(out.sum(), w)[0], expected)


@pytest.mark.parametrize(("end", "value"), [(0, NODES), (0, -NODES - 1), (1, NODES), (1, -1)])
def test_a_bad_index_is_an_error(end, value):
    x, w, *ends = inputs()
    ends[end][3] = value
    model = torch.compile(lambda x, i, j: add_rows(x[i] * w[:, None], j), backend="strew")
    with pytest.raises(IndexError, match=str(value)):
        model(x, *ends)


def test_sizes_change_without_a_compilation_for_each():
    compiled = torch.compile(attention, backend="strew", fullgraph=True)
    for nodes, edges in [(6, 20), (7, 25), (9, 31), (12, 17), (30, 90)]:
        given = inputs(nodes, edges)
        assert_close(results(compiled, *given), results(attention, *given))
    assert operations() == 2 * ["segment_softmax", "edge_dot", "propagate"]


def test_a_literal_width_and_a_number_among_symbolic_sizes():
    def model(x, w, i, j, scale=0.3):
        out = torch.zeros(len(x), WIDTH, dtype=x.dtype)
        return out.index_add_(0, j, x[i] * w[:, None] * scale)

    check(model, dynamic=True)
    assert set(operations()) == {"propagate"}


def test_an_index_is_grouped_once(monkeypatch):
    from strew.torch._compile import calls

    plans = []

    def group(index, size, allows_negative, uses_plans):
        plans.append(strew.Plan(index, size, allow_negative=allows_negative))
        return plans[-1]

    def model(x, w, i, j):
        rows = x.index_select(0, i)
        shares = softmax((rows * x.index_select(0, j)).sum(-1) * w, j)
        return add_rows(rows * shares[:, None], j)

    monkeypatch.setattr(calls, "group", group)  # It does this for a GPU.
    check(model)
    assert len(plans) == 2


def test_autocast_and_inference():
    x, w, i, j = inputs(dtype=torch.float32)

    def model(x, w, i, j):
        return add_rows((x @ x.T)[i] * softmax(w, j)[:, None], j)

    compiled = torch.compile(model, backend="strew")
    with torch.autocast("cpu"), torch.inference_mode():
        assert_close(compiled(x, w, i, j), model(x, w, i, j))
    assert operations() == ["segment_softmax", "propagate"]


# Inductor's probes of the instruction sets, and its vector headers, would take most of the time.
@torch._inductor.config.patch({"cpp.vec_isa_ok": False})
def test_inductor_takes_the_rest():
    x, w, *ends = inputs()
    compiled = torch.compile(attention, backend="strew", options={"inductor": True})
    with torch.profiler.profile() as profile:
        actual = torch.autograd.grad(compiled(x, w, *ends).square().sum(), (x, w))
    assert_close(actual, torch.autograd.grad(attention(x, w, *ends).square().sum(), (x, w)))
    names = {event.name for event in profile.events()}
    assert {"strew::propagate", "strew::edge_dot", "CompiledFunction"} <= names


def test_an_unknown_option_is_named():
    with pytest.raises(Exception, match="only the option 'inductor'"):
        torch.compile(attention, backend="strew", options={"fast": True})(*inputs())


def test_a_force_field_is_trained_on_its_forces():
    filters, embedding = torch.nn.Linear(3, WIDTH).double(), torch.randn(NODES, WIDTH).double()
    _, _, i, j = inputs()

    def energy(positions):
        distances = (positions[i] - positions[j] + 0.1).norm(dim=-1, keepdim=True)
        weights = filters(torch.exp(-((distances - torch.arange(3)) ** 2)))
        hidden = embedding
        for _ in range(2):
            hidden = hidden + add_rows(hidden[i] * weights, j).tanh()
        return hidden.square().sum()

    def gradients(model, positions):
        (forces,) = torch.autograd.grad(-model(positions), positions, create_graph=True)
        return forces, *torch.autograd.grad(forces.square().sum(), [*filters.parameters()])

    positions = torch.randn(NODES, 3, dtype=torch.float64, requires_grad=True)
    compiled = torch.compile(energy, backend="strew", fullgraph=True)
    assert_close(gradients(compiled, positions), gradients(energy, positions))
    assert operations().count("propagate") == 2
