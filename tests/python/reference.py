"""The plain loop, in Python. It shares no code with strew.

Each function has the signature of strew's, less `out` and `order`, and takes clean NumPy arrays of
valid shapes whose values already have the data's type. An index out of range is an IndexError.
"""

import math

import numpy as np


def resolve(index, length, bounds="raise", allow_negative=True):
    """The position that an index addresses, or None if it is dropped."""
    index = int(index)
    if allow_negative and -length <= index < 0:
        index += length
    if 0 <= index < length:
        return index
    if bounds == "drop":
        return None
    if bounds in ("raise", "defer") or length == 0:
        raise IndexError(f"{index} is out of range for length {length}")
    return index % length if bounds == "wrap" else min(max(index, 0), length - 1)


def _fold_bools(values, reduce):
    trues = sum(map(bool, values))
    if reduce == "mean":
        return 2 * trues > len(values)
    return trues > 0 if reduce in ("add", "max") else trues == len(values)


def _fold_integers(values, reduce, dtype):
    values = [int(value) for value in values]
    if reduce == "mean":
        return sum(values) // len(values)
    exact = {"add": sum, "mul": math.prod, "min": min, "max": max}[reduce](values)
    low = int(np.iinfo(dtype).min)
    return (exact - low) % 2 ** (8 * dtype.itemsize) + low


def _first_extreme(values, reduce):
    """The position of the first real minimum or maximum. NaN wins, and -0 is below +0."""
    numbers = [int(x) if x.dtype.kind in "biu" else float(x) for x in values]
    for position, number in enumerate(numbers):
        if math.isnan(number):
            return position
    keys = [(number, math.copysign(1, number)) for number in numbers]
    return keys.index(min(keys) if reduce == "min" else max(keys))


def _horner(x, coefficients):
    total = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def _ln2_parts(real):
    parts = (
        ("1.62ep-1", "1.0bfbe8p-15")
        if real is np.float32
        else ("1.62e42fefp-1", "1.473de6af278edp-34")
    )
    return [real(float.fromhex(part)) for part in parts]


def exp(x):
    """strew's exp of a float32 or float64, whose operations are part of the promise."""
    real = type(x)
    if not -750 < x < 750:
        return real(0) if x < 0 else x * real(np.inf)
    (high, low), k = _ln2_parts(real), np.rint(x * real(1 / math.log(2)))
    r, last = (x - k * high) - k * low, 7 if real is np.float32 else 13
    series = _horner(r, [1 / real(math.factorial(n)) for n in range(2, last + 1)])
    return np.ldexp(1 + (r + r * r * series), int(k))


def log(x):
    """strew's log, in the same way."""
    real = type(x)
    if not 0 < x < np.inf:
        return np.log(x)
    (high, low), (fraction, k) = _ln2_parts(real), np.frexp(x)
    f, k = (2 * fraction - 1, real(k - 1)) if fraction < real(0.5**0.5) else (fraction - 1, real(k))
    s, last = f / (2 + f), 9 if real is np.float32 else 21
    series = _horner(s * s, [2 / real(n) for n in range(3, last + 1, 2)])
    return k * high + (f - (s * (f - s * s * series) - k * low))


def _fold_centred(values, reduce, ddof):
    wide = values[0].dtype
    if reduce == "logsumexp":
        top = _fold_floats(values, "max", wide)
        total = _fold_floats([exp(x - top) for x in values], "add", wide)
        return top + log(total) if np.isfinite(top) else top
    mean = _fold_floats(values, "mean", wide)
    total = _fold_floats([(x - mean) * (x - mean) for x in values], "add", wide)
    variance = total / wide.type(len(values) - ddof) if len(values) > ddof else np.nan
    return np.sqrt(variance) if reduce == "std" else variance


def _fold_floats(values, reduce, dtype):
    if reduce in ("min", "max"):
        return values[_first_extreme(values, reduce)]
    wide = np.float64 if dtype.itemsize == 8 else np.float32
    total = wide(values[0])
    for value in values[1:]:
        total = total * wide(value) if reduce == "mul" else total + wide(value)
    return dtype.type(total / wide(len(values)) if reduce == "mean" else total)


def _fold_complex(values, reduce):
    if reduce in ("min", "max"):
        for value in values:
            if np.isnan(value):
                return value
        sizes = [float(z.real) * float(z.real) + float(z.imag) * float(z.imag) for z in values]
        return values[sizes.index(min(sizes) if reduce == "min" else max(sizes))]
    a, b = values[0].real, values[0].imag
    for value in values[1:]:
        c, d = value.real, value.imag
        a, b = (a * c - b * d, a * d + b * c) if reduce == "mul" else (a + c, b + d)
    if reduce == "mean":
        count = type(a)(len(values))
        a, b = a / count, b / count
    return complex(a, b)


def fold(values, reduce, dtype, ddof=0):
    """Reduce the NumPy scalars that meet in one element, in order."""
    if reduce in ("assign", "last", "first"):
        return values[0 if reduce == "first" else -1]
    if reduce == "count":
        return len(values)
    with np.errstate(all="ignore"):
        if reduce in ("var", "std", "logsumexp"):
            wide = np.float64 if dtype.itemsize == 8 else np.float32
            return dtype.type(_fold_centred([wide(value) for value in values], reduce, ddof))
        if dtype.kind == "b":
            return _fold_bools(values, reduce)
        if dtype.kind in "iu":
            return _fold_integers(values, reduce, dtype)
        if dtype.kind == "c":
            return _fold_complex(values, reduce)
        return _fold_floats(values, reduce, dtype)


# Each form of indexing comes down to `cells`: for every update or read, the row-major position
# in the data that it addresses, or -1 if it is dropped.


def _resolve_all(index, length, options):
    """Every value is checked, even if nothing uses it."""
    index = np.asarray(index)
    found = [resolve(value, length, **options) for value in index.flat]
    return np.array([-1 if x is None else x for x in found], np.int64).reshape(index.shape)


def _cells(data_shape, shape, coordinates_at):
    cells = np.empty(shape, np.int64)
    for position in np.ndindex(*shape):
        coordinates = coordinates_at(position)
        cell = 0
        for coordinate, length in zip(coordinates, data_shape, strict=True):
            cell = cell * length + coordinate
        cells[position] = -1 if -1 in coordinates else cell
    return cells


def _element_cells(shape, index, axis, options, broadcast=False):
    shape = shape or (1,)
    axis %= len(shape)
    keys = _resolve_all(np.atleast_1d(index), shape[axis], options)
    if broadcast:
        others = (*shape[:axis], 1, *shape[axis + 1 :])
        keys = np.broadcast_to(keys, np.broadcast_shapes(keys.shape, others))

    def coordinates_at(position):
        within = [0 if length == 1 else i for i, length in zip(position, shape, strict=True)]
        return (*within[:axis], keys[position], *within[axis + 1 :])

    cells = _cells(shape, keys.shape, coordinates_at)
    return cells if np.ndim(index) else cells.reshape(())


def _slice_cells(shape, index, axis, options):
    axis %= len(shape)
    keys = _resolve_all(index, shape[axis], options)
    end = axis + keys.ndim
    return _cells(
        shape,
        (*shape[:axis], *keys.shape, *shape[axis + 1 :]),
        lambda at: (*at[:axis], keys[at[axis:end]], *at[end:]),
    )


def _tuple_cells(shape, indices, batch_dims, options):
    end, length = indices.ndim - 1, indices.shape[-1]
    keys = [_resolve_all(indices[..., k], shape[batch_dims + k], options) for k in range(length)]
    return _cells(
        shape,
        (*indices.shape[:-1], *shape[batch_dims + length :]),
        lambda at: (*at[:batch_dims], *(key[at[:end]] for key in keys), *at[end:]),
    )


def _subscript_cells(shape, indices, options):
    """NumPy defines the placement, so it is asked; a spare slot of -1 catches what is dropped."""
    entries = list(indices) if isinstance(indices, tuple) else [indices]
    spans = []
    for i, entry in enumerate(entries):
        if entry is None or entry is Ellipsis or isinstance(entry, slice):
            spans.append(int(isinstance(entry, slice)))
        else:
            entries[i] = np.asarray(entry)
            spans.append(entries[i].ndim if entries[i].dtype == bool else 1)
    cells, axis = np.arange(math.prod(shape)).reshape(shape), 0
    for i, entry in enumerate(entries):
        if isinstance(entry, np.ndarray) and entry.dtype != bool:
            entries[i] = _resolve_all(entry, shape[axis], options)
            spare = np.full((*cells.shape[:axis], 1, *cells.shape[axis + 1 :]), -1)
            cells = np.concatenate([cells, spare], axis)
        axis += len(shape) - sum(spans) if entry is Ellipsis else spans[i]
    return np.asarray(cells[tuple(entries)])


def _groups(cells):
    groups = {}
    for update, cell in enumerate(cells.flat):
        if cell >= 0:
            groups.setdefault(cell, []).append(update)
    return groups


def _write(data, cells, values, reduce, include_self):
    values = np.asarray(values, data.dtype)
    while values.ndim > cells.ndim:
        values = values.squeeze(0)
    values = np.broadcast_to(values, cells.shape).ravel()
    result = data.flatten()
    for cell, updates in _groups(cells).items():
        start = [result[cell]] if include_self else []
        result[cell] = fold(start + [values[i] for i in updates], reduce, data.dtype)
    return result.reshape(data.shape)


def _filled(shape, dtype, fill):
    return np.zeros(shape, dtype) if fill is None else np.full(shape, fill, dtype)


def _read(data, cells, fill):
    flat, result = data.ravel(), _filled(cells.size, data.dtype, fill)
    for position, cell in enumerate(cells.flat):
        if cell >= 0:
            result[position] = flat[cell]
    return result.reshape(cells.shape)


def scatter(data, index, src, axis=0, reduce="assign", include_self=True, **options):
    cells = _element_cells(data.shape, index, axis, options)
    if np.ndim(src):
        src = src[tuple(slice(length) for length in cells.shape or (1,))]
    return _write(data, cells, src, reduce, include_self)


def gather(data, index, axis=0, fill=None, **options):
    return _read(data, _element_cells(data.shape, index, axis, options), fill)


def scatter_slices(data, index, src, axis=0, reduce="assign", include_self=True, **options):
    return _write(data, _slice_cells(data.shape, index, axis, options), src, reduce, include_self)


def gather_slices(data, index, axis=0, fill=None, **options):
    return _read(data, _slice_cells(data.shape, index, axis, options), fill)


def index_put(data, indices, values, reduce="assign", include_self=True, **options):
    cells = _subscript_cells(data.shape, indices, options)
    return _write(data, cells, values, reduce, include_self)


def index_get(data, indices, fill=None, **options):
    return _read(data, _subscript_cells(data.shape, indices, options), fill)


def scatter_nd(data, indices, updates, reduce="assign", include_self=True, **options):
    cells = _tuple_cells(data.shape, indices, 0, options)
    return _write(data, cells, updates, reduce, include_self)


def gather_nd(data, indices, batch_dims=0, fill=None, **options):
    return _read(data, _tuple_cells(data.shape, indices, batch_dims, options), fill)


def put_along_axis(
    arr, indices, values, axis, reduce="assign", include_self=True, broadcast=True, **options
):
    data, axis = (arr.ravel(), 0) if axis is None else (arr, axis)
    if broadcast:
        cells = _element_cells(data.shape, indices, axis, options, broadcast=True)
        return _write(arr, cells, values, reduce, include_self)
    return scatter(data, indices, values, axis, reduce, include_self, **options).reshape(arr.shape)


def take_along_axis(arr, indices, axis, broadcast=True, fill=None, **options):
    data, axis = (arr.ravel(), 0) if axis is None else (arr, axis)
    return _read(data, _element_cells(data.shape, indices, axis, options, broadcast), fill)


def segment_reduce(
    src,
    index,
    size=None,
    reduce="add",
    axis=0,
    fill=None,
    return_arg=False,
    *,
    dtype=None,
    skip_nan=False,
    ddof=0,
    **options,
):
    if size is None:
        size = max([0, *(int(value) + 1 for value in index)])
        options["allow_negative"] = False
    axis %= src.ndim
    shape = (*src.shape[:axis], size, *src.shape[axis + 1 :])
    cells = _slice_cells(shape, index, axis, options)
    with np.errstate(all="ignore"):
        values = src.astype(dtype or src.dtype).ravel()
        if skip_nan:
            cells = np.where(np.isnan(values), -1, cells.ravel())
    result = _filled(shape, np.int64 if reduce == "count" else values.dtype, fill)
    positions = np.full(shape, -1, np.int64)
    for cell, updates in _groups(cells).items():
        members = [values[i] for i in updates]
        result.reshape(-1)[cell] = fold(members, reduce, values.dtype, ddof)
        if return_arg:
            winner = updates[_first_extreme(members, reduce)]
            positions.flat[cell] = np.unravel_index(winner, src.shape)[axis]
    return (result, positions) if return_arg else result


def _widened(array):
    return array.astype(np.promote_types(array.dtype, np.float32))


def _with_fill(results, is_computed, dtype, fill):
    filled = _filled(results.shape, dtype, fill)
    filled[is_computed] = results[is_computed].astype(dtype)
    return filled


@np.errstate(all="ignore")
def propagate(
    x,
    src_index,
    dst_index,
    size=None,
    weights=None,
    reduce="add",
    fill=None,
    return_arg=False,
    **options,
):
    size = len(x) if size is None else size
    sources = _resolve_all(src_index, len(x), options)
    targets = _resolve_all(dst_index, size, options)
    edges = np.flatnonzero((sources >= 0) & (targets >= 0))
    messages = _widened(x)[sources[edges]]
    if weights is not None:
        weights = _widened(weights).reshape(weights.shape + (1,) * (x.ndim - weights.ndim))
        messages = messages * np.broadcast_to(weights, (len(sources), *x.shape[1:]))[edges]
    found = segment_reduce(messages, targets[edges], size, reduce, return_arg=return_arg)
    is_hit = np.isin(np.arange(size), targets[edges])
    result = _with_fill(found[0] if return_arg else found, is_hit, x.dtype, fill)
    return (result, np.append(edges, -1)[found[1]]) if return_arg else result


@np.errstate(all="ignore")
def edge_dot(x, y, src_index, dst_index, fill=None, **options):
    sources = _resolve_all(src_index, len(x), options)
    targets = _resolve_all(dst_index, len(y), options)
    kept = (sources >= 0) & (targets >= 0)
    sums = np.zeros((16, len(kept), *x.shape[1:-1]), _widened(x).dtype)
    for j in range(x.shape[-1]):
        sums[j % 16, kept] += (
            _widened(x)[sources[kept], ..., j] * _widened(y)[targets[kept], ..., j]
        )
    for step in (8, 4, 2, 1):
        sums = sums[:step] + sums[step:]
    return _with_fill(sums[0], kept, x.dtype, fill)


@np.errstate(all="ignore")
def segment_softmax(src, index, size=None, axis=0, *, is_log=False, fill=None, **options):
    if size is None:
        size = max([0, *(int(value) + 1 for value in index)])
        options["allow_negative"] = False
    axis %= src.ndim
    cells = _slice_cells((*src.shape[:axis], size, *src.shape[axis + 1 :]), index, axis, options)
    results = _widened(src).flatten()
    for members in _groups(cells).values():
        distances = results[members] - fold(list(results[members]), "max", results.dtype)
        powers = [exp(distance) for distance in distances]
        total = fold(powers, "add", results.dtype)
        results[members] = distances - log(total) if is_log else np.array(powers) / total
    return _with_fill(results.reshape(src.shape), cells.reshape(src.shape) >= 0, src.dtype, fill)


def _bytes_of(array):
    """One row of bytes per element, or per part of a complex one, with every NaN made alike."""
    flat = array.flatten()
    if flat.dtype.kind == "c":
        flat = flat.view(flat.real.dtype)
    if flat.dtype.kind == "f" or flat.dtype.name == "bfloat16":
        with np.errstate(all="ignore"):
            flat[np.isnan(flat)] = np.nan
    return flat.view(np.uint8).reshape(flat.size, flat.itemsize)


def assert_same_bits(actual, expected):
    """The promise: equal types, shapes and bits, but for a NaN's sign and payload."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert np.array_equal(_bytes_of(actual), _bytes_of(expected)), f"{actual!r}\n!=\n{expected!r}"
