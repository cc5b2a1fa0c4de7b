"""PyTorch and JAX tensors, as users hold them, give the result of a clean NumPy array."""

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
from comparing import assert_same_bits, random_values

import strew

TYPES = [
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
]


def to_torch(array):
    bits = torch.tensor(array.reshape(-1).view("u1"))
    return bits.view(getattr(torch, array.dtype.name)).reshape(array.shape)


def to_numpy(array):
    if not isinstance(array, torch.Tensor):
        return np.asarray(array)
    bits = array.resolve_conj().resolve_neg().contiguous().view(torch.uint8).numpy()
    return bits.view(str(array.dtype).removeprefix("torch."))


LIBRARIES = {"torch": (to_torch, torch.Tensor), "jax": (jnp.array, jax.Array)}


@pytest.fixture(autouse=True)
def _jax_keeps_64_bits():
    with (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64(True):
        yield


def operands(dtype="float32"):
    rng = np.random.default_rng(1)
    data, src = random_values(rng, (4, 3), dtype), random_values(rng, (6, 3), dtype)
    return [data, rng.integers(-4, 4, (6, 3)), src]


def check_against_numpy(data, index, src, result_type):
    clean = [to_numpy(operand).copy() for operand in (data, index, src)]
    added, gathered = strew.scatter(data, index, src, reduce="add"), strew.gather(data, index)
    assert isinstance(added, result_type)
    assert isinstance(gathered, result_type)
    assert_same_bits(to_numpy(added), strew.scatter(*clean, reduce="add"))
    assert_same_bits(to_numpy(gathered), np.take_along_axis(clean[0], clean[1], 0))
    assert_same_bits(to_numpy(data), clean[0])


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("library", LIBRARIES)
def test_every_type(library, dtype):
    convert, result_type = LIBRARIES[library]
    check_against_numpy(*map(convert, operands(dtype)), result_type)


@pytest.mark.parametrize("library", LIBRARIES)
def test_float8_is_moved_but_not_added(library):
    convert, _ = LIBRARIES[library]
    clean = operands(ml_dtypes.float8_e4m3fn)
    assert_same_bits(to_numpy(strew.scatter(*map(convert, clean))), strew.scatter(*clean))
    with pytest.raises(TypeError):
        strew.scatter(*map(convert, clean), reduce="add")


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_result_is_of_the_library_of_data(library):
    convert, result_type = LIBRARIES[library]
    data, index, src = operands("bfloat16")
    check_against_numpy(convert(data), jnp.array(index), to_torch(src), result_type)
    check_against_numpy(data, convert(index), convert(src), np.ndarray)


TORCH_VIEWS = {
    "expanded": lambda x: x[:, :1].expand(x.shape),
    "transposed": lambda x: x.T.contiguous().T,
    "offset and stepped": lambda x: x.repeat_interleave(2, 1)[:, 1::2],
    "lazily negated": lambda x: torch._neg_view(-x),
    "lazily conjugated": lambda x: x.conj(),
    "inference": torch.inference_mode()(lambda x: x.clone()),
    "frozen parameter": lambda x: torch.nn.Parameter(x, requires_grad=False),
}


@pytest.mark.parametrize("operand", range(3), ids=["data", "index", "src"])
@pytest.mark.parametrize("view", TORCH_VIEWS)
def test_torch_views(view, operand):
    arguments = list(map(to_torch, operands("complex64")))
    arguments[operand] = TORCH_VIEWS[view](arguments[operand])
    check_against_numpy(*arguments, torch.Tensor)


@pytest.mark.parametrize("view", [name for name in TORCH_VIEWS if "lazily" not in name][1:])
def test_writing_through_a_torch_view(view):
    data, index, src = operands()
    target = TORCH_VIEWS[view](to_torch(data))
    assert strew.scatter(target, index, src, reduce="add", out=target) is target
    assert_same_bits(to_numpy(target), strew.scatter(data, index, src, reduce="add"))


@pytest.mark.parametrize("view", ["expanded", "lazily negated", "lazily conjugated"])
def test_writing_through_a_view_that_cannot_take_it(view):
    data, index, src = operands("complex64")
    target = TORCH_VIEWS[view](to_torch(data))
    before = to_numpy(target).copy()
    with pytest.raises(ValueError, match="out"):
        strew.scatter(target, index, src, out=target)
    assert_same_bits(to_numpy(target), before)


def test_autograd_notices_a_write():
    weight, saved = torch.ones(2, requires_grad=True), torch.ones(2)
    loss = (weight * saved).sum()
    strew.scatter(saved, [0], 5, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("name", ["data", "src", "out"])
def test_a_tensor_that_requires_a_gradient_is_refused(name):
    arguments = {key: torch.zeros(2, requires_grad=key == name) for key in ("data", "src", "out")}
    with pytest.raises(TypeError, match="grad"):
        strew.scatter(index=[0], **arguments)


@pytest.mark.parametrize("kind", ["sparse", "meta"])
def test_a_tensor_without_dense_memory_is_refused(kind):
    data = torch.ones(2).to_sparse() if kind == "sparse" else torch.ones(2, device="meta")
    with pytest.raises((TypeError, ValueError), match="(?i)sparse|layout|strided|meta"):
        strew.gather(data, [0])


@pytest.mark.parametrize("library", [torch, jnp], ids=LIBRARIES)
def test_empty_and_scalar_tensors(library):
    nowhere, first = library.zeros(0, dtype=library.int32), library.zeros((), dtype=library.int32)
    data = library.ones((2, 3))
    assert strew.scatter_slices(data, nowhere, data[:0]).tolist() == data.tolist()
    assert strew.gather_slices(data, nowhere).shape == (0, 3)
    assert strew.scatter_slices(data[:, :0], first, 1).shape == (2, 0)
    assert strew.scatter(data[0, 0], first, data[0, 0], reduce="add").tolist() == 2


def test_a_jax_array_is_never_written():
    data = jnp.zeros(2)
    with pytest.raises((TypeError, ValueError), match="JAX"):
        strew.scatter(data, [0], 1, out=data)
    with pytest.raises((TypeError, ValueError), match="JAX"):
        strew.at(np.add, data, [0], 1)
    view = np.asarray(data)
    with pytest.raises(ValueError, match="read-only"):
        strew.scatter(view, [0], 1, out=view)
    assert data.tolist() == [0, 0]


def test_a_jax_array_that_is_still_being_computed():
    data = jnp.ones((600, 600), "f4") @ jnp.ones((600, 600), "f4")
    assert strew.gather_nd(data, [[599, 599]]).tolist() == [600]


def test_a_jax_tracer_is_refused():
    with pytest.raises(TypeError, match="(?i)trace"):
        jax.jit(lambda data: strew.gather(data, [0]))(jnp.zeros(2))


def test_a_jax_that_is_too_old_is_named(monkeypatch):
    monkeypatch.delattr(jax, "enable_x64", raising=False)
    monkeypatch.setattr(jax, "__version__", "0.4.30")
    with pytest.raises(ImportError, match=r"jax 0\.5 or later, not 0\.4\.30"):
        strew.gather(jnp.zeros(2), [0])
