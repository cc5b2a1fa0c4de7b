"""Tensor scatter and gather with reductions, always with the bits of the plain loop.

>>> import strew
>>> strew.scatter([0, 0, 0], [2, 0, 2], [1, 2, 3], reduce="add")
array([2, 0, 4])

Every writing function but `at` takes these keywords:

include_self
    Whether the target's own value comes first in a reduction. An element that nothing hits keeps
    its value either way.
out
    Where the result goes, and what is returned. None makes a new array; `out=data` works in place.
bounds
    What an index out of range does: "raise", "drop", "clip" or "wrap". "defer" is "raise"
    without the wait that a GPU needs for it: see `check`.
allow_negative
    Whether -n..-1 count from the end. If not, they are out of range.
order
    "exact", or "any" to let float sums, products and means be reordered for speed.

Reading functions take `out`, `bounds`, `allow_negative`, and `fill`: what a dropped read gives.
`reduce` is "assign", "add", "mul", "min", "max" or "mean"; `segment_reduce` and `group_reduce` also
take statistics. A call that fails changes nothing.
"""

# The extension's helpers are loaded now, so that no call has to import them.
from strew import _elements, _inputs, _libraries, _plan_pickles  # noqa: F401
from strew._core import (
    Plan,
    at,
    check,
    edge_dot,
    gather,
    gather_nd,
    gather_slices,
    get_num_threads,
    index_get,
    index_put,
    propagate,
    put_along_axis,
    release_memory,
    scatter,
    scatter_nd,
    scatter_slices,
    segment_reduce,
    segment_softmax,
    set_num_threads,
    take_along_axis,
)
from strew._core import __version__ as __version__
from strew._groups import group_reduce
from strew._probe import explain

__all__ = [
    "Plan",
    "at",
    "check",
    "edge_dot",
    "explain",
    "gather",
    "gather_nd",
    "gather_slices",
    "get_num_threads",
    "group_reduce",
    "index_get",
    "index_put",
    "propagate",
    "put_along_axis",
    "release_memory",
    "scatter",
    "scatter_nd",
    "scatter_slices",
    "segment_reduce",
    "segment_softmax",
    "set_num_threads",
    "take_along_axis",
]
