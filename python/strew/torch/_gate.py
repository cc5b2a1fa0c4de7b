"""Puts the extension's gate in front of strew's kernels, which spares most calls all Python.

The gate reads C++ objects that PyTorch does not promise to keep as they are; see torch_abi.h.
"""

import ctypes
import enum
import functools
import sys
from ctypes import byref, c_bool, c_char_p, c_int64, c_void_p
from typing import Any, NamedTuple

import torch

from strew import _core
from strew.torch._runtime import address_of, native

# Before raising this, compare torch_abi.h with the new release's headers.
_NEWEST_KNOWN = (2, 16)

# torch_stack.c takes these functions of PyTorch's stable C ABI in this order.
_STABLE_FUNCTIONS = (
    "aoti_torch_is_defined",
    "aoti_torch_get_dtype",
    "aoti_torch_get_dim",
    "aoti_torch_get_sizes",
    "aoti_torch_get_strides",
    "aoti_torch_get_storage_offset",
    "torch_get_const_data_ptr",
    "torch_get_mutable_data_ptr",
    "aoti_torch_empty_strided",
    "aoti_torch_assign_tensors",
    "aoti_torch_delete_tensor_object",
    "aoti_torch_int64_to_ivalue",
    "aoti_torch_delete_c10_value_object",
)
# These are the constructor and destructor of torch::CppFunction, and torch::Library::_impl.
_REGISTRARS = (
    "_ZN5torch11CppFunctionC1EN3c1014KernelFunctionESt8optionalINS1_4impl12CppSignatureEE"
    "St10unique_ptrINS1_14FunctionSchemaESt14default_deleteIS8_EE",
    "_ZN5torch11CppFunctionD1Ev",
    "_ZNR5torch7Library5_implEPKcONS_11CppFunctionENS_17_RegisterOrVerifyE",
)
_SYNONYMS = {"indices": "index", "src": "values", "source": "values"}
_Storage = c_void_p * 64  # This is several times what either C++ object needs.


class Unit(enum.IntEnum):
    """What one entry of an index addresses. torch_kernels.h has the same list."""

    ELEMENT = 0
    SLICE = 1
    SUBSCRIPT = 2
    TOKEN = 3
    BAGGED_TOKEN = 4


class Form(enum.IntEnum):
    """Where the result goes. torch_kernels.h has the same list."""

    NEW = 0  # It returns a contiguous tensor.
    CLONE = 1  # PyTorch clones the data with its layout, and calls the in-place form.
    IN_PLACE = 2
    OUT = 3


class Rule(NamedTuple):
    """What the gate must know of an operator."""

    unit: Unit
    reduce: str = ""  # An argument may override it. It is empty for a read.
    races: bool = False  # PyTorch's threads share the colliding updates of a large call.


class Counts(ctypes.Structure):
    """The calls that a gate has run itself, and those that it has handed to PyTorch."""

    _fields_ = (("strew", c_int64), ("pytorch", c_int64))


class _NoSignature(ctypes.Structure):
    """An empty std::optional<c10::impl::CppSignature>."""

    _fields_ = (("value", c_void_p), ("has_value", c_bool))


@functools.cache
def is_available() -> bool:
    release = tuple(map(int, torch.__version__.split(".")[:2]))
    is_known = sys.platform == "linux" and release <= _NEWEST_KNOWN
    return is_known and all(hasattr(native, name) for name in _REGISTRARS)


@functools.cache
def _stable_addresses() -> bytes:
    return bytes((c_void_p * len(_STABLE_FUNCTIONS))(*map(address_of, _STABLE_FUNCTIONS)))


@functools.cache
def _parameters(overload: str) -> tuple[int, tuple[int, ...]]:
    """Their number, and the positions of those that the gate reads."""
    name, _, variant = overload.partition(".")
    parameters = torch._C._get_schema(f"aten::{name}", variant).arguments
    names = [_SYNONYMS.get(each.name, each.name) for each in parameters]
    wanted = ("index", "values", "reduce", "include_self", "alpha", "accumulate")
    return len(names), tuple(names.index(each) if each in names else 0 for each in wanted)


class Gates:
    """Those of one dispatch key. They stay in place until `close`."""

    def __init__(self, key: str) -> None:
        self.key, self.library = key, c_void_p()
        self.kernels: list[Any] = []  # The extension only borrows them.
        native.aoti_torch_library_init_impl(b"aten", key.encode(), b"strew", 0, byref(self.library))

    def add(
        self, overload: str, original: Any, rule: Rule, form: Form, small: int, counts: Counts
    ) -> None:
        """The gate goes in front of the kernel that has replaced `original`."""
        replacement = torch.library.get_kernel(f"aten::{overload}", self.key)
        self.kernels += (original, replacement)
        entry = _core._set_torch_gate(
            _stable_addresses(),
            self.key == "CPU",
            (original.op_handle, original, replacement),
            ctypes.addressof(counts),
            rule,
            form,
            small,
            *_parameters(overload),
        )
        construct, destroy, register = (getattr(native, name) for name in _REGISTRARS)
        function, kernel, no_schema = _Storage(), _Storage(None, entry), c_void_p()
        construct(function, kernel, _NoSignature(), byref(no_schema))
        register(self.library, c_char_p(overload.encode()), function, 0)
        destroy(function)

    def close(self) -> None:
        native.aoti_torch_delete_library_object(self.library)
