"""Reduces whatever users pass to a NumPy array in native byte order, or a DLPack capsule.

The extension handles plain arrays and numbers itself, and calls this module for the rest.
"""

import enum
import sys

import numpy as np

from strew import _core
from strew._convert import Array, DType, convert, convert_items, exact_integers, native
from strew._libraries import Tensor, wrap


class Role(enum.IntEnum):
    """Mirrors `role` in binding.h."""

    DATA = 0
    OUT = 1
    INDEX = 2
    SUBSCRIPT = 3
    VALUES = 4
    FILL = 5


def refuse_masked(given: object, name: str) -> None:
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(given, masked.MaskedArray):
        raise TypeError(f"{name} is a masked array, whose mask would be ignored")


def _as_array(given: object, name: str) -> Array:
    refuse_masked(given, name)
    if isinstance(given, _core.Plan):
        raise TypeError(f"{name} cannot be a Plan, which only stands for an index")
    if type(given).__name__ == "PyCapsule":
        return _core._view_capsule(given)
    try:
        return native(np.asarray(given))
    except ValueError as error:
        raise ValueError(f"{name} is not an array: {error}") from None


def _is_untyped(given: object, array: Array) -> bool:
    """Whether NumPy had to guess the array's type."""
    if isinstance(given, np.ndarray | np.generic):
        return False
    return array.dtype.kind == "O" or not hasattr(given, "__array__")


def _fit_64_bits(whole: Array, name: str, saturate: bool) -> Array:
    limits = np.iinfo(np.int64)
    if whole.size == 0 or limits.min <= whole.min() <= whole.max() <= limits.max:
        return whole.astype(np.int64)
    if 0 <= whole.min() <= whole.max() < 2**64:
        return whole.astype(np.uint64)
    if saturate:
        return np.asarray(np.clip(whole, limits.min, limits.max), dtype=np.int64)
    position = int(np.flatnonzero((whole < limits.min) | (whole > limits.max))[0])
    raise IndexError(
        f"{name} holds {whole.flat[position]} at position {position}, which is beyond 64 bits"
    )


def as_index(given: object, name: str, saturate: bool) -> Array:
    array = _as_array(given, name)
    if _is_untyped(given, array) and array.dtype.kind in "fO":
        whole = exact_integers(given)
        if whole is not None:
            return _fit_64_bits(whole, name, saturate)
    return array


def open_operand(
    given: object, name: str, role: int, lead: Tensor | None, saturate: bool
) -> tuple[object, Tensor | None, bool]:
    """Return the array or capsule, its library, and whether it is writable whatever it says.

    `lead` is the call's data, whose stream the call runs on.
    """
    tensor = wrap(given, name)
    if tensor is not None:
        if role == Role.OUT:
            tensor.check_writable()
        return tensor.export_for(lead), tensor, tensor.always_writable
    if role == Role.OUT and not isinstance(given, np.ndarray):
        raise ValueError(f"{name} must be an array to write to, not a {type(given).__name__}")
    if role not in (Role.INDEX, Role.SUBSCRIPT):
        return _as_array(given, name), None, False
    index = as_index(given, name, saturate)
    if role == Role.SUBSCRIPT and index.dtype.kind in "OSU":
        raise IndexError(
            "a subscript holds only integers, slices, '...', None, and integer or boolean "
            f"arrays, not {given!r:.60}"
        )
    return index, None, False


def as_values(given: object, name: str, role: int, dtype: DType, lead: Tensor | None) -> object:
    """The array or capsule of `given` converted to `dtype`, on the device where it was."""
    tensor = wrap(given, name)
    array = _as_array(given, name) if tensor is None else tensor.on_host()
    if role == Role.FILL and array.size != 1:
        raise ValueError(f"{name} must be one value, but has shape {array.shape}")
    if tensor is None and isinstance(given, list | tuple | range | int | bytes | str | float):
        return convert_items(given, array, dtype, name)
    if tensor is None and array.dtype.kind == "O" and _is_untyped(given, array):
        return convert_items(array, array, dtype, name)
    array = convert(array, dtype, name)
    if tensor is None or not tensor.on_gpu or array.size == 1:
        return array
    return type(tensor)(tensor.upload(array), name).export_for(lead)
