"""Registers strew in place of PyTorch's kernels, and routes each call to one or the other."""

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

import strew
from strew.torch import _embeddings, _gate, _jobs, _runtime
from strew.torch._gate import Form, Rule, Unit

# Below this many elements, preparing a strew call from Python costs more than it can save.
_SMALL_ELEMENTS = {"CPU": 500_000, "CUDA": 32768}

_Translator = Callable[..., _jobs.Job | None]


class _Operator(NamedTuple):
    translate: _Translator
    forms: dict[str, Form]
    rule: Rule
    keys: tuple[str, ...] = ("CPU", "CUDA")


def _forms(name: str) -> dict[str, Form]:
    return {name: Form.NEW, f"{name}_": Form.IN_PLACE, f"{name}.out": Form.OUT}


_SCATTERS = ("src", "value", "reduce", "value_reduce")

# The other forms of index_fill and index_put, and `x[i] = v`, end in those named here.
_OPERATORS = {
    "scatter": _Operator(
        _jobs.scatter,
        {f"scatter.{kind}": Form.NEW for kind in _SCATTERS}
        | {f"scatter_.{kind}": Form.IN_PLACE for kind in _SCATTERS}
        | {f"scatter.{kind}_out": Form.OUT for kind in _SCATTERS},
        Rule(Unit.ELEMENT, "assign"),
    ),
    "scatter_add": _Operator(_jobs.scatter_add, _forms("scatter_add"), Rule(Unit.ELEMENT, "add")),
    "scatter_reduce": _Operator(
        _jobs.scatter_reduce,
        {
            "scatter_reduce.two": Form.NEW,
            "scatter_reduce_.two": Form.IN_PLACE,
            "scatter_reduce.two_out": Form.OUT,
        },
        Rule(Unit.ELEMENT, "add"),
    ),
    "gather": _Operator(
        _jobs.gather, {"gather": Form.NEW, "gather.out": Form.OUT}, Rule(Unit.ELEMENT)
    ),
    "index_add": _Operator(_jobs.index_add, _forms("index_add"), Rule(Unit.SLICE, "add")),
    "index_reduce": _Operator(_jobs.index_reduce, _forms("index_reduce"), Rule(Unit.SLICE, "add")),
    "index_copy": _Operator(
        _jobs.index_copy, _forms("index_copy"), Rule(Unit.SLICE, "assign", races=True)
    ),
    "index_fill": _Operator(
        _jobs.index_fill,
        {
            "index_fill.int_Scalar": Form.CLONE,
            "index_fill.int_Tensor": Form.CLONE,
            "index_fill_.int_Scalar": Form.IN_PLACE,
            "index_fill_.int_Tensor": Form.IN_PLACE,
        },
        Rule(Unit.SLICE, "assign"),
    ),
    "index_select": _Operator(
        _jobs.index_select,
        {"index_select": Form.NEW, "index_select.out": Form.OUT},
        Rule(Unit.SLICE),
    ),
    "index": _Operator(
        _jobs.index_get,
        {"index.Tensor": Form.NEW, "index.Tensor_out": Form.OUT},
        Rule(Unit.SUBSCRIPT),
    ),
    "index_put": _Operator(
        _jobs.index_put,
        {"index_put": Form.CLONE, "_index_put_impl_": Form.IN_PLACE},
        Rule(Unit.SUBSCRIPT, "assign", races=True),
    ),
    "embedding_backward": _Operator(
        _embeddings.embedding_backward,
        {"embedding_dense_backward": Form.NEW},
        Rule(Unit.TOKEN, "add"),
        keys=("CPU",),
    ),
    "embedding_bag_backward": _Operator(
        _embeddings.embedding_bag_backward,
        {"_embedding_bag_dense_backward": Form.NEW},
        Rule(Unit.BAGGED_TOKEN, "add"),
        keys=("CPU",),
    ),
}

_counts = {name: {"strew": 0, "pytorch": 0} for name in _OPERATORS}
_gate_counts = {name: _gate.Counts() for name in _OPERATORS}
_replaced: dict[str, contextlib.ExitStack] = {}  # The keys are dispatch keys.
_switching = threading.Lock()


def _shares_storage(tensor: Tensor, arguments: Sequence[Any]) -> bool:
    for argument in arguments:
        if isinstance(argument, Tensor):
            if torch._C._is_alias_of(tensor, argument):  # type: ignore[attr-defined]
                return True
        elif isinstance(argument, list) and _shares_storage(tensor, argument):
            return True
    return False


def _destination(
    form: Form, job: _jobs.Job, arguments: Sequence[Any], out: Tensor | None
) -> Tensor | None:
    """The tensor to write, or None where PyTorch may refuse it or warn."""
    data: Tensor = arguments[0]
    if form is Form.NEW:
        return _runtime.new_result(job.shape, data)
    if form is Form.CLONE:
        return _runtime.new_result_like(data)
    if out is None:
        return None if _shares_storage(data, arguments[1:]) else data
    if out.dtype != data.dtype or out.device != data.device:
        return None
    is_in_place = out is data and job.function in (strew.scatter, strew.scatter_slices)
    if _shares_storage(out, arguments[1:] if is_in_place else arguments):
        return None
    return out if out.numel() else out.resize_(job.shape)


def _try_strew(
    translate: _Translator,
    form: Form,
    arguments: Sequence[Any],
    keywords: dict[str, Any],
    out: Tensor | None,
) -> Tensor | None:
    data = arguments[0]
    job = translate(*arguments, **keywords)
    # PyTorch's checks of empty calls differ from operator to operator.
    if job is None or job.elements == 0 or data.numel() == 0:
        return None
    result = _destination(form, job, arguments, out)
    if result is None:
        return None
    is_new = form is Form.NEW or form is Form.CLONE
    if job.data is not None:
        data = job.data
    try:
        _runtime.run_as_kernel(job.function, data, job.arguments, job.options, result, is_new)
    except (ValueError, TypeError):  # These include AxisError.
        return None  # Nothing has changed, and the error is PyTorch's to raise.
    except IndexError:
        if data.is_cuda:  # This call defers its own, so the error is an earlier call's.
            raise
        return None
    except MemoryError as error:  # PyTorch's kernel might succeed, but with other bits.
        raise torch.OutOfMemoryError(str(error)) from None
    return result


def _kernel(name: str, form: Form, original: Any) -> Any:
    translate, counts = _OPERATORS[name].translate, _counts[name]

    def kernel(keys: Any, *arguments: Any, out: Tensor | None = None, **keywords: Any) -> Any:
        # Subclasses and function modes have seen this call already.
        with torch._C.DisableTorchFunction():
            result = _try_strew(translate, form, arguments, keywords, out)
            if result is not None:
                counts["strew"] += 1
                return result
            if form is not Form.CLONE:  # That form comes back here, and is counted as in place.
                counts["pytorch"] += 1
            if out is not None:
                keywords["out"] = out
            return original.call_boxed(keys, *arguments, **keywords)

    # Between the graphs of a compiled function, Dynamo would try to compile this frame too.
    return torch.compiler.disable(kernel)


def _replace_kernels(key: str) -> contextlib.ExitStack:
    """Closing the result restores them."""
    with contextlib.ExitStack() as undo, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        library = torch.library.Library("aten", "IMPL")
        undo.callback(library._destroy)
        gates = _gate.Gates(key) if _gate.is_available() else None
        if gates:
            undo.callback(gates.close)
        for name, (_, forms, rule, keys) in _OPERATORS.items():
            for overload, form in forms.items() if key in keys else ():
                original = torch.library.get_kernel(f"aten::{overload}", key)
                kernel = _kernel(name, form, original)
                library.impl(overload, kernel, key, with_keyset=True, allow_override=True)
                if gates:
                    small = _SMALL_ELEMENTS[key]
                    gates.add(overload, original, rule, form, small, _gate_counts[name])
        return undo.pop_all()


def _refill_mallocs_cache() -> None:
    """Registering kernels uses up the small blocks that glibc keeps for each thread.

    The scraps left by aligning a tensor would go there, and keep its memory from being reused once
    it is freed. The next dozen large results would then each pay for fresh pages.
    """
    _ = [torch.UntypedStorage(size, device="cpu") for size in range(128)]


def _switch(keys: set[str]) -> set[str]:
    """Replaces the kernels of exactly these dispatch keys, and returns the previous ones."""
    with _switching:
        previous = set(_replaced)
        for key in previous - keys:
            _replaced.pop(key).close()
        for key in keys - previous:
            _replaced[key] = _replace_kernels(key)
            _refill_mallocs_cache()
        return previous


def _keys(cuda: bool) -> set[str]:
    # A PyTorch that was built without CUDA has no such kernels to replace.
    return {"CPU", "CUDA"} if cuda and torch.backends.cuda.is_built() else {"CPU"}


def enable(*, cuda: bool = False) -> None:
    """Runs PyTorch's scatter, gather and indexing operators on strew, in the whole process.

    With `cuda=True` that includes CUDA tensors. Those calls defer their index check, so a bad index
    is an IndexError from a later call or from `strew.check()`.
    Do not switch while another thread is running one of these operators.
    """
    _switch(_keys(cuda))


def disable() -> None:
    """Restores PyTorch's own kernels."""
    _switch(set())


@contextlib.contextmanager
def enabled(*, cuda: bool = False) -> Iterator[None]:
    """`enable` for the length of a `with` block, which then restores the state that it found."""
    previous = _switch(_keys(cuda))
    try:
        yield
    finally:
        _switch(previous)


def stats() -> dict[str, dict[str, int]]:
    """For each operator, how many calls went to `"strew"` and to `"pytorch"` while enabled."""
    return {
        name: {route: n + getattr(_gate_counts[name], route) for route, n in counts.items()}
        for name, counts in _counts.items()
    }
