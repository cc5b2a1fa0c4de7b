"""strew for PyTorch: a drop-in, differentiable graph operations, and a torch.compile back end."""

from strew._extras import requires_extra

with requires_extra("torch"):
    from strew.torch import _plain  # noqa: F401  It completes the operators.
    from strew.torch._compile import Fusion, fusions
    from strew.torch._drop_in import disable, enable, enabled, stats
    from strew.torch._graph import edge_dot, propagate, segment_reduce, segment_softmax

__all__ = [
    "Fusion",
    "disable",
    "edge_dot",
    "enable",
    "enabled",
    "fusions",
    "propagate",
    "segment_reduce",
    "segment_softmax",
    "stats",
]
