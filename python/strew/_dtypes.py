"""Types that NumPy has no name for: some of DLPack's, and PyTorch's."""

import importlib
import sys
from typing import Any

import numpy as np

DType = np.dtype[Any]

_DLPACK_NAMES = {
    (4, 16): "bfloat16",
    (7, 8): "float8_e3m4",
    (8, 8): "float8_e4m3",
    (9, 8): "float8_e4m3b11fnuz",
    (10, 8): "float8_e4m3fn",
    (11, 8): "float8_e4m3fnuz",
    (12, 8): "float8_e5m2",
    (13, 8): "float8_e5m2fnuz",
    (14, 8): "float8_e8m0fnu",
}
_dlpack_dtypes: dict[tuple[int, int, int], DType] = {}


def dlpack_dtype(code: int, bits: int, lanes: int) -> DType:
    """The dtype for a DLPack type that NumPy lacks: ml_dtypes', or else a record named after it.

    The extension borrows the result, so it is kept for ever.
    """
    key = (code, bits, lanes)
    if key not in _dlpack_dtypes:
        name = _DLPACK_NAMES.get((code, bits), f"dlpack{code}_{bits}")
        name += f"x{lanes}" if lanes > 1 else ""
        try:
            dtype = np.dtype(getattr(importlib.import_module("ml_dtypes"), name))
        except (ImportError, AttributeError):
            dtype = np.dtype([(name, f"V{bits * lanes // 8}")])
        _dlpack_dtypes.setdefault(key, dtype)
    return _dlpack_dtypes[key]


def empty_of(dtype: Any) -> Any:
    """An empty array of a PyTorch dtype, or of anything that NumPy takes for one."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(dtype, torch.dtype):
        return torch.empty(0, dtype=dtype, device="cpu")
    return np.empty(0, np.dtype(dtype))
