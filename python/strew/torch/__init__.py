"""strew for PyTorch: a drop-in for its indexing kernels, and differentiable graph operations."""

from strew._extras import requires_extra

with requires_extra("torch"):
    from strew.torch._drop_in import disable, enable, enabled, stats
    from strew.torch._graph import propagate, segment_reduce

__all__ = ["disable", "enable", "enabled", "propagate", "segment_reduce", "stats"]
