"""The stored form of a Plan. Pickles name this module and `load`, so neither may be renamed."""

import copyreg
import sys
from typing import Any

from strew._core import Plan, check, gather_slices

_VERSION = 1


def load(version: int, *state: Any) -> Plan:
    """Version 1 has the offsets, or else each index as a position, with -1 if it was dropped."""
    if version != _VERSION:
        raise ValueError(f"this Plan was stored in format {version}, which needs a newer strew")
    is_offsets, array, size = state
    if is_offsets:
        return Plan.from_offsets(array)
    return Plan(array, size, bounds="drop", allow_negative=False)


def _read_from_gpu(plan: Plan, index_type: type, device: int) -> Any:
    """The positions stay in their own library, whose pickle puts them back on a GPU."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and issubclass(index_type, torch.Tensor):
        positions = torch.arange(plan.size, device=f"cuda:{device}")
    elif cupy and issubclass(index_type, cupy.ndarray):
        with cupy.cuda.Device(device):
            positions = cupy.arange(plan.size)
    else:
        raise TypeError(
            f"a Plan on a GPU can be pickled if its index was PyTorch's or CuPy's, not {index_type}"
        )
    keys = gather_slices(positions, plan, fill=-1)
    check()  # A plan whose check was deferred may hold a bad index.
    return keys


def _reduce(plan: Plan) -> tuple[Any, ...]:
    is_offsets, array, index_type, device = plan._contents()
    if array is None:
        array = _read_from_gpu(plan, index_type, device)
    return load, (_VERSION, is_offsets, array, plan.size)


copyreg.pickle(Plan, _reduce)
