"""The functions that take an index."""

from torch import Tensor

from strew.torch import _aten
from strew.torch_scatter import _groups


def reduction_named(reduce: str, has_product: bool) -> str:
    names = ["sum", "add", "mean", "min", "max"]
    if has_product:
        names.append("mul")
    if reduce not in names:
        raise ValueError("reduce must be one of " + ", ".join(names) + f", not '{reduce}'")
    return "add" if reduce == "sum" else reduce


def _read(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> tuple[Tensor, int, int]:
    """The index, the axis and the number of groups."""
    dim = _groups.axis_of(dim, src, index)
    index = _groups.fitted(index, src, dim, src.size(dim))
    return index, dim, _groups.size_of(src, index, dim, out, dim_size)


def _reduce(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None, name: str
) -> Tensor:
    index, dim, size = _read(src, index, dim, out, dim_size)
    if out is None:
        return _groups.reduce(src, index, dim, size, name)
    return _groups.update(out, src, index, dim, name)


def _locate(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None, name: str
) -> tuple[Tensor, Tensor]:
    index, dim, size = _read(src, index, dim, out, dim_size)
    if out is None:
        return _groups.extremes(src, index, dim, size, name)
    return _groups.update_extremes(out, src, index, dim, name)


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduces the elements of `src` that share a value of `index`, along `dim`.

    >>> scatter(torch.tensor([1, 2, 4]), torch.tensor([2, 0, 2]), reduce="max")
    tensor([2, 0, 4])
    """
    return _reduce(src, index, dim, out, dim_size, reduction_named(reduce, True))


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The sum of each group."""
    return _reduce(src, index, dim, out, dim_size, "add")


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The product of each group."""
    return _reduce(src, index, dim, out, dim_size, "mul")


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The mean of each group, rounded down for integers."""
    return _reduce(src, index, dim, out, dim_size, "mean")


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The minimum of each group, and its first position."""
    return _locate(src, index, dim, out, dim_size, "min")


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The maximum of each group, and its first position."""
    return _locate(src, index, dim, out, dim_size, "max")


# ---- Along the last axis of the index, which need not be sorted ----


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """`scatter` along the last axis of `index`."""
    return _reduce(src, index, index.dim() - 1, out, dim_size, reduction_named(reduce, False))


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """`scatter_sum` along the last axis of `index`."""
    return scatter_sum(src, index, index.dim() - 1, out, dim_size)


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """`scatter_mean` along the last axis of `index`."""
    return scatter_mean(src, index, index.dim() - 1, out, dim_size)


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """`scatter_min` along the last axis of `index`."""
    return scatter_min(src, index, index.dim() - 1, out, dim_size)


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """`scatter_max` along the last axis of `index`."""
    return scatter_max(src, index, index.dim() - 1, out, dim_size)


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """Gives each member the value of its group, along the last axis of `index`.

    >>> gather_coo(torch.tensor([5, 6, 7]), torch.tensor([0, 0, 2]))
    tensor([5, 5, 7])
    """
    dim = _groups.axis_of(index.dim() - 1, src, index)
    length = index.size(dim)
    members = _groups.spread(src, _groups.fitted(index, src, dim, length), dim)
    if out is None:
        return members
    _groups.check_out(out, src, dim, length)
    return out.copy_(members)


# ---- Composite functions ----


def _require_floats(src: Tensor, name: str) -> None:
    if not src.is_floating_point():
        raise ValueError(f"{name} takes only floating point data types")


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    """The softmax of each group, in the shape of `src`."""
    index, dim, size = _read(src, index, dim, None, dim_size)
    _require_floats(src, "scatter_softmax")
    return _groups.softmax(src, index, dim, size, False)


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """The logarithm of that. `eps` is not used, since it would guard a sum that is at least 1."""
    index, dim, size = _read(src, index, dim, None, dim_size)
    _require_floats(src, "scatter_log_softmax")
    return _groups.softmax(src, index, dim, size, True)


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """The logarithm of each group's sum of exponentials. `eps` is not used here either."""
    index, dim, size = _read(src, index, dim, out, dim_size)
    _require_floats(src, "scatter_logsumexp")
    if out is None:
        return _groups.logsumexp(src, index, dim, size)
    return _groups.update(out, src, index, dim, "logsumexp")


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """The standard deviation of each group. `out` adds to the sum of the squared deviations.

    >>> scatter_std(torch.tensor([1.0, 5.0, 3.0]), torch.tensor([0, 0, 1]), unbiased=False)
    tensor([2., 0.])
    """
    if not src.is_floating_point():
        src = src / 1
    index, dim, size = _read(src, index, dim, out, dim_size)
    variances = _groups.variance(_aten.widened(src), index, dim, size)
    counts = _groups.counts(src, index, dim, size).to(variances.dtype)
    divisors = (counts - 1 if unbiased else counts).clamp(min=1)
    variances = variances * (counts / divisors)
    if out is not None:
        variances = variances + out / divisors
    # The square root has no derivative at 0, where torch.std takes it to be 0 too.
    is_zero = variances == 0
    roots = (variances + is_zero.to(variances.dtype)).sqrt()
    deviations = roots.masked_fill(is_zero, 0).to(src.dtype)
    return deviations if out is None else out.copy_(deviations)
