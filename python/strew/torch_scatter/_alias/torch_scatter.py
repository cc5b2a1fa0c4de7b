"""strew.torch_scatter under that package's own name, with the submodules that others import."""

import sys
from types import ModuleType

from torch import Tensor

import strew.torch_scatter
from strew.torch_scatter import *  # noqa: F403
from strew.torch_scatter._groups import with_rank_of

__version__ = "2.1.2"  # This is the release whose signatures they have.


def _broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    return with_rank_of(other, src, dim + other.dim() if dim < 0 else dim).expand_as(other)


def _add_submodule(name: str, parent: ModuleType) -> ModuleType:
    module = ModuleType(f"{parent.__name__}.{name}")
    functions = {each: globals()[each] for each in strew.torch_scatter.__all__}
    vars(module).update(functions, broadcast=_broadcast)
    vars(parent).setdefault(name, module)  # As in that package, a function of this name hides it.
    sys.modules[module.__name__] = module
    return module


for _name in ("scatter", "segment_coo", "segment_csr", "utils"):
    _add_submodule(_name, sys.modules[__name__])
_composite = _add_submodule("composite", sys.modules[__name__])
for _name in ("logsumexp", "softmax", "std"):
    _add_submodule(_name, _composite)
