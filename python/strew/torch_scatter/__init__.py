"""The functions of the torch_scatter package: `import strew.torch_scatter as torch_scatter`.

All are twice differentiable. An empty group gives 0 (1 for a product), and its position is the
length of `src` along `dim`. A given `out` takes part in a reduction, unless that is over offsets.
"""

import sys
from pathlib import Path

from strew._extras import requires_extra

with requires_extra("torch"):
    from strew.torch_scatter._indices import (
        gather_coo,
        scatter,
        scatter_log_softmax,
        scatter_logsumexp,
        scatter_max,
        scatter_mean,
        scatter_min,
        scatter_mul,
        scatter_softmax,
        scatter_std,
        scatter_sum,
        segment_coo,
        segment_max_coo,
        segment_mean_coo,
        segment_min_coo,
        segment_sum_coo,
    )
    from strew.torch_scatter._offsets import (
        gather_csr,
        segment_csr,
        segment_max_csr,
        segment_mean_csr,
        segment_min_csr,
        segment_sum_csr,
    )

__all__ = [
    "gather_coo",
    "gather_csr",
    "scatter",
    "scatter_add",
    "scatter_log_softmax",
    "scatter_logsumexp",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_softmax",
    "scatter_std",
    "scatter_sum",
    "segment_add_coo",
    "segment_add_csr",
    "segment_coo",
    "segment_csr",
    "segment_max_coo",
    "segment_max_csr",
    "segment_mean_coo",
    "segment_mean_csr",
    "segment_min_coo",
    "segment_min_csr",
    "segment_sum_coo",
    "segment_sum_csr",
]

scatter_add = scatter_sum
segment_add_coo = segment_sum_coo
segment_add_csr = segment_sum_csr

_ALIAS_FOLDER = str(Path(__file__).with_name("_alias"))


def install() -> None:
    """Makes `import torch_scatter` give these functions, here and in multiprocessing's workers.

    Call it before importing the code that needs them, such as PyTorch Geometric.
    """
    other = sys.modules.get("torch_scatter")
    if other is not None and getattr(other, "scatter", None) is not scatter:
        raise RuntimeError(f"another torch_scatter has been imported already: {other!r}")
    if sys.path[:1] != [_ALIAS_FOLDER]:
        sys.path.insert(0, _ALIAS_FOLDER)
