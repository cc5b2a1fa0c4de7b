# The build copies the signatures and docstrings below into the extension module.
from collections.abc import Callable
from types import EllipsisType
from typing import Any, Protocol, TypeAlias, TypeVar, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Result = TypeVar("_Result")

class _DLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...

Tensor: TypeAlias = NDArray[Any] | _DLPack
Operand: TypeAlias = ArrayLike | _DLPack
_Entry: TypeAlias = Operand | Plan | slice | EllipsisType | None
Subscript: TypeAlias = _Entry | tuple[_Entry, ...]

_Report: TypeAlias = tuple[tuple[tuple[str, int], ...], str, int, str, int]

__version__: str
_REDUCTION_NAMES: dict[str, str]
_STATISTICS: set[str]

def scatter(
    data: Operand,
    index: Operand,
    src: Operand,
    axis: int = 0,
    reduce: str = "assign",
    *,
    include_self: bool = True,
    out: Tensor | None = None,
    bounds: str = "raise",
    allow_negative: bool = True,
    order: str = "exact",
) -> Any:
    """Write one element per index: for axis 0, `out[index[i, j], j]` takes `src[i, j]`.

    The ranks are equal. Off the axis, `index` may be smaller than `data`. `src` is a scalar, or at
    least as large as `index`. See `help(strew)` for the keywords.

    >>> strew.scatter(np.zeros((2, 3)), [[2, 2], [0, 1]], [[1, 2], [3, 4]], axis=1, reduce="add")
    array([[0., 0., 3.],
           [3., 4., 0.]])
    """

def gather(
    data: Operand,
    index: Operand,
    axis: int = 0,
    *,
    out: Tensor | None = None,
    bounds: str = "raise",
    allow_negative: bool = True,
    fill: Operand = 0,
) -> Any:
    """Read one element per index: for axis 0, `out[i, j]` is `data[index[i, j], j]`.

    >>> strew.gather([[1, 2], [3, 4]], [[1, 0]])
    array([[3, 2]])
    >>> strew.gather([10, 20], [1, 5], bounds="drop", fill=-1)
    array([20, -1])
    """

def scatter_slices(
    data: Operand,
    index: Operand | Plan,
    src: Operand,
    axis: int = 0,
    reduce: str = "assign",
    *,
    include_self: bool = True,
    out: Tensor | None = None,
    bounds: str = "raise",
    allow_negative: bool = True,
    order: str = "exact",
) -> Any:
    """Write one slice per index: for axis 0, `out[index[i]]` takes `src[i]`.

    `src` broadcasts to the shape of `data` with `axis` replaced by the shape of `index`.

    >>> data = np.full((3, 2), 9.0)
    >>> strew.scatter_slices(data, [0, 0], [[1, 2], [3, 6]], reduce="mean", include_self=False)
    array([[2., 4.],
           [9., 9.],
           [9., 9.]])
    """

def gather_slices(
    data: Operand,
    index: Operand | Plan,
    axis: int = 0,
    *,
    out: Tensor | None = None,
    bounds: str = "raise",
    allow_negative: bool = True,
    fill: Operand = 0,
) -> Any:
    """Read one slice per index, as `numpy.take` does.

    >>> strew.gather_slices([[1, 2], [3, 4]], [-1, 0])
    array([[3, 4],
           [1, 2]])
    """

def index_put(
    data: Operand,
    indices: Subscript,
    values: Operand,
    reduce: str = "assign",
    *,
    include_self: bool = True,
    out: Tensor | None = None,
    bounds: str = "raise",
    allow_negative: bool = True,
    order: str = "exact",
) -> Any:
    """`data[indices] = values` for any NumPy subscript, combining the updates that meet.

    >>> strew.index_put(np.zeros((2, 3), int), np.s_[:, [0, 2, 2]], [1, 2, 3], reduce="add")
    array([[1, 0, 5],
           [1, 0, 5]])
    """

def index_get(
    data: Operand,
    indices: Subscript,
    *,
    out: Tensor | None = None,
    bounds: str = "raise",
    allow_negative: bool = True,
    fill: Operand = 0,
) -> Any:
    """`data[indices]` for any NumPy subscript, always as a new array.

    >>> strew.index_get([[1, 2, 3], [4, 5, 6]], np.s_[::-1, [True, False, True]])
    array([[4, 6],
           [1, 3]])
    """

def scatter_nd(
    data: Operand,
    indices: Operand,
    updates: Operand,
    reduce: str = "assign",
    *,
    include_self: bool = True,
    out: Tensor | None = None,
    bounds: str = "raise",
    allow_negative: bool = True,
    order: str = "exact",
) -> Any:
    """ONNX ScatterND: the last axis of `indices` holds coordinates in the leading axes of `data`.

    >>> strew.scatter_nd([[0, 0], [0, 0]], [[0, 1], [1, 0], [0, 1]], [5, 6, 7], reduce="max")
    array([[0, 7],
           [6, 0]])
    """

def gather_nd(
    data: Operand,
    indices: Operand,
    batch_dims: int = 0,
    *,
    out: Tensor | None = None,
    bounds: str = "raise",
    allow_negative: bool = True,
    fill: Operand = 0,
) -> Any:
    """ONNX GatherND. The first `batch_dims` axes of `data` and `indices` run together.

    >>> strew.gather_nd([[1, 2], [3, 4]], [[1], [0]], batch_dims=1)
    array([2, 3])
    """

def put_along_axis(
    arr: Operand,
    indices: Operand,
    values: Operand,
    axis: int | None,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
    *,
    out: Tensor | None = None,
    bounds: str = "raise",
    allow_negative: bool = True,
    order: str = "exact",
) -> Any:
    """`scatter`, with `indices` broadcast against `arr` off the axis and `values` against both.

    `axis=None` counts positions in row-major order. Unlike NumPy's function, this returns a new
    array unless `out=arr`.

    >>> strew.put_along_axis([[1, 2], [3, 4]], [[0]], 10, axis=1, reduce="mul")
    array([[10,  2],
           [30,  4]])
    """

def take_along_axis(
    arr: Operand,
    indices: Operand,
    axis: int | None,
    broadcast: bool = True,
    *,
    out: Tensor | None = None,
    bounds: str = "raise",
    allow_negative: bool = True,
    fill: Operand = 0,
) -> Any:
    """`gather`, with `indices` broadcast against `arr` off the axis. `axis=None` flattens `arr`.

    >>> strew.take_along_axis([[1, 2], [3, 4]], [[1]], axis=1)
    array([[2],
           [4]])
    """

def at(
    ufunc: np.ufunc,
    a: Tensor,
    indices: Subscript,
    values: Operand,
    /,
) -> None:
    """`ufunc.at(a, indices, values)`, for NumPy's add, multiply, minimum and maximum.

    >>> counts = np.zeros(3, int)
    >>> strew.at(np.add, counts, [2, 0, 2], 1)
    >>> counts
    array([1, 0, 2])
    """

def segment_reduce(
    src: Operand,
    index: Operand | Plan,
    size: int | None = None,
    reduce: str = "add",
    axis: int = 0,
    fill: Operand = 0,
    return_arg: bool = False,
    *,
    out: Tensor | None = None,
    bounds: str = "raise",
    allow_negative: bool = True,
    order: str = "exact",
    dtype: Any = None,
    skip_nan: bool = False,
    ddof: int = 0,
) -> Any:
    """Reduce the slices of `src` in the groups that a 1-D `index` gives. Empty groups get `fill`.

    `size` defaults to the largest index plus one. For a real min or max, `return_arg` also returns
    the first position of each result, or -1 for an empty group.

    `reduce` may also be "count", "first" or "last", and for real floats "var", "std" or
    "logsumexp". A variance divides by the count less `ddof`. `src` is converted to `dtype` first,
    which takes no copy if that widens it. Under `skip_nan`, a NaN is no member of its group.

    >>> strew.segment_reduce([1.0, np.nan, 4.0], [0, 0, 0], reduce="var", skip_nan=True)
    array([2.25])
    >>> strew.segment_reduce([1, 7, 4], [0, 2, 2])
    array([ 1,  0, 11])
    >>> strew.segment_reduce([1, 7, 4], [0, 2, 2], reduce="min", return_arg=True)
    (array([1, 0, 4]), array([ 0, -1,  2]))
    """

def propagate(
    x: Operand,
    src_index: Operand | Plan,
    dst_index: Operand | Plan,
    size: int | None = None,
    weights: Operand | None = None,
    reduce: str = "add",
    *,
    fill: Operand = 0,
    return_arg: bool = False,
    out: Tensor | None = None,
    bounds: str = "raise",
    allow_negative: bool = True,
    order: str = "exact",
) -> Any:
    """`segment_reduce(x[src_index] * weights, dst_index)`, without the temporary.

    `x` holds real floats. `weights` gets trailing axes of length 1 and then broadcasts, so it can
    have one for each edge, head or channel. `size` defaults to `len(x)`. With `return_arg`, a min
    or max also returns the number of the edge that gave each result.

    >>> strew.propagate([[1.0, 2.0], [3.0, 4.0]], [0, 1], [1, 1], weights=[10, 1])
    array([[ 0.,  0.],
           [13., 24.]])
    """

def edge_dot(
    x: Tensor,
    y: Tensor,
    src_index: Operand | Plan,
    dst_index: Operand | Plan,
    *,
    fill: Operand = 0,
    out: Tensor | None = None,
    bounds: str = "raise",
    allow_negative: bool = True,
) -> Any:
    """`(x[src_index] * y[dst_index]).sum(-1)`, without the temporaries and in a fixed order.

    `x` and `y` hold one type of real floats, have rank 2 or more, and differ at most in length.

    >>> strew.edge_dot([[1.0, 2.0], [3.0, 4.0]], [[10.0, 1.0]], [1, 0], [0, 0])
    array([34., 12.])
    """

def segment_softmax(
    src: Tensor,
    index: Operand | Plan,
    size: int | None = None,
    axis: int = 0,
    *,
    log: bool = False,
    fill: Operand = 0,
    out: Tensor | None = None,
    bounds: str = "raise",
    allow_negative: bool = True,
) -> Any:
    """The softmax of `src` within the groups of `segment_reduce`, or with `log` its logarithm.

    A group whose maximum is infinite or NaN is all NaN. A dropped element gives `fill`.

    >>> strew.segment_softmax([2.0, 7.0, 2.0], [0, 1, 0])
    array([0.5, 1. , 0.5])
    """

@final
class Plan:
    """A 1-D index, checked and grouped once, to pass wherever a 1-D slice index goes.

    It owns a copy of the index, never changes, and may be shared between threads or pickled. Its
    `bounds` and `allow_negative` replace those of each call, and `size` must be the axis's length.

    >>> plan = strew.Plan([1, 0, 1], size=2)
    >>> strew.segment_reduce([1.0, 2.0, 4.0], plan)
    array([2., 5.])
    """

    def __new__(
        cls, index: Operand, size: int, *, bounds: str = "raise", allow_negative: bool = True
    ) -> Plan: ...
    def _contents(self) -> tuple[bool, Any, type, int]: ...
    @staticmethod
    def from_offsets(offsets: Operand) -> Plan:
        """The plan for groups that lie end to end: where each starts, then where the last ends.

        >>> strew.segment_reduce([1, 2, 4], strew.Plan.from_offsets([0, 2, 2, 3]))
        array([3, 0, 4])
        """

    @property
    def size(self) -> int: ...

def check() -> None:
    """Wait for the GPUs in use, and raise the first IndexError that `bounds="defer"` has recorded.

    That clears the error. The call that met the bad index left its `out` unchanged, or returned
    zeros. On the CPU, "defer" raises at once and records nothing.

    >>> strew.gather([4, 5], [1], bounds="defer")
    array([5])
    >>> strew.check()
    """

def set_num_threads(n: int) -> None:
    """Let calls use up to `n` threads, from 1 to 1024; 0 restores the default.

    The default is STREW_NUM_THREADS, else OMP_NUM_THREADS, else the CPUs that affinity and the
    cgroup quota allow. No result depends on it.

    >>> strew.set_num_threads(3)
    >>> strew.get_num_threads()
    3
    >>> strew.set_num_threads(0)
    """

def get_num_threads() -> int:
    """The most threads that a call may use.

    >>> strew.get_num_threads() >= 1
    True
    """

def release_memory() -> None:
    """Free the scratch memory and dead results kept for reuse, which STREW_CACHE_BYTES bounds.

    >>> strew.release_memory()
    """

def _resolve(
    index: Operand,
    size: int,
    *,
    axis: int = 0,
    origin: tuple[int, ...] = ...,
    bounds: str = "raise",
    allow_negative: bool = True,
) -> Any:
    """Each value of an index on the CPU as an int64 position in [0, size), or -1 if it is dropped.

    An error names `axis`, and adds `origin` to the bad value's coordinates.
    """

def _cache_idle_bytes() -> int: ...
def _strategies() -> tuple[str, ...]: ...
def _best_isa() -> int: ...
def _explain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> _Report: ...
def _probed(
    action: Callable[[], _Result], strategy: str | None, isa: int, miniature: bool, /
) -> tuple[_Result, _Report]: ...
def _use_torch_threads(parallel_for: int, get_num_threads: int, /) -> None: ...
def _advise_huge_pages(address: int, size: int, /) -> None: ...
def _set_torch_gate(
    addresses: bytes,
    is_cpu: bool,
    handle_and_kernels: tuple[Any, Any, Any],
    counts: int,
    rule: tuple[int, str, bool],
    form: int,
    small_elements: int,
    parameter_count: int,
    positions: tuple[int, ...],
    /,
) -> int: ...
def _run_in_torch(
    function: Callable[..., Any],
    allocate: Callable[[tuple[int, ...], bool], Any] | None,
    /,
    *args: Any,
    **kwargs: Any,
) -> Any: ...
def _shape_in_torch(function: Callable[..., Any], /, *args: Any) -> tuple[int, ...]: ...
def _exp(x: NDArray[Any], /) -> NDArray[Any]: ...
def _log(x: NDArray[Any], /) -> NDArray[Any]: ...
