"""See, and for tests and benchmarks force, the path that a call takes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

from strew import _core

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

STRATEGIES = _core._strategies()
# These are the instruction sets that this CPU has.
INSTRUCTION_SETS = ("baseline", "avx2", "avx512")[: _core._best_isa()]


@dataclass(frozen=True)
class Explanation:
    """How a call runs. Each loop is its kind ("updates", "lanes" or "slice") and its length."""

    loops: tuple[tuple[str, int], ...]
    strategy: str
    threads: int
    instruction_set: str
    scratch_bytes: int


def probe(
    action: Callable[[], _Result],
    *,
    strategy: str | None = None,
    instruction_set: str | None = None,
    miniature: bool = False,
) -> tuple[_Result, Explanation]:
    """Return `action()`, and how the last strew call that it made on this thread ran.

    `strategy` is taken wherever it can run the call. `miniature` shrinks every threshold, so that
    small inputs take the paths of large ones.
    """
    isa = INSTRUCTION_SETS.index(instruction_set) + 1 if instruction_set else 0
    result, report = _core._probed(action, strategy, isa, miniature)
    return result, Explanation(*report)


def explain(
    function: Callable[_Parameters, Any], /, *args: _Parameters.args, **kwargs: _Parameters.kwargs
) -> Explanation:
    """Say how `function(*args, **kwargs)` would run, without changing any argument.

    The result has `loops`, `strategy`, `threads`, `instruction_set` and `scratch_bytes`. It is
    for people to read: strategies and their names may change with any release.

    >>> data, src = np.zeros((5, 8)), np.ones((3, 8))
    >>> how = strew.explain(strew.scatter_slices, data, [4, 0, 4], src, reduce="add", out=data)
    >>> sorted(how.loops), how.threads, bool(data.any())
    ([('slice', 8), ('updates', 3)], 1, False)
    """
    return Explanation(*_core._explain(function, *args, **kwargs))
