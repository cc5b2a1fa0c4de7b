"""The loops that a Numba user would write. They run on one thread and check nothing.

Each returns the array that it wrote. An index goes through `uint64`, which spares Numba the test
for a negative one.
"""

from numba import njit, uint64


@njit
def add_at(out, index, src):
    for k in range(len(index)):
        out[uint64(index[k])] += src[k]
    return out


@njit
def max_at(out, index, src):
    for k in range(len(index)):
        at = uint64(index[k])
        out[at] = max(out[at], src[k])
    return out


@njit
def add_rows(out, index, src):
    for k in range(len(index)):
        into, row = out[uint64(index[k])], src[k]
        for j in range(len(row)):
            into[j] += row[j]
    return out


@njit
def max_rows(out, index, src):
    for k in range(len(index)):
        into, row = out[uint64(index[k])], src[k]
        for j in range(len(row)):
            into[j] = max(into[j], row[j])
    return out


@njit
def add_along_middle(out, index, src):
    for i in range(index.shape[0]):
        for k in range(index.shape[1]):
            for j in range(index.shape[2]):
                out[i, uint64(index[i, k, j]), j] += src[i, k, j]
    return out


@njit
def max_along_middle(out, index, src):
    for i in range(index.shape[0]):
        for k in range(index.shape[1]):
            for j in range(index.shape[2]):
                at = uint64(index[i, k, j])
                out[i, at, j] = max(out[i, at, j], src[i, k, j])
    return out


@njit
def multiply_along_last(out, index, src):
    for i in range(index.shape[0]):
        for k in range(index.shape[1]):
            out[i, uint64(index[i, k])] *= src[i, k]
    return out


@njit
def add_by_columns(out, index, src):
    for j in range(out.shape[1]):
        add_at(out[:, j], index, src[:, j])
    return out


@njit
def add_clipped(out, index, src):
    for k in range(len(index)):
        out[uint64(min(max(index[k], 0), len(out) - 1))] += src[k]
    return out


@njit
def assemble(out, corners, blocks):
    for e in range(blocks.shape[0]):
        for i in range(blocks.shape[1]):
            for j in range(blocks.shape[2]):
                out[uint64(corners[e, i]), uint64(corners[e, j])] += blocks[e, i, j]
    return out


@njit
def put_two_columns(out, values):
    for i in range(len(out)):
        out[i, 0], out[i, 1] = values[i, 0], values[i, 1]
    return out


@njit
def take_pairs(out, data, pairs):
    for k in range(len(pairs)):
        out[k, 0], out[k, 1] = data[uint64(pairs[k, 0])], data[uint64(pairs[k, 1])]
    return out


@njit
def take_middle(out, data, index):
    for i in range(out.shape[0]):
        for k in range(out.shape[1]):
            for j in range(out.shape[2]):
                out[i, k, j] = data[i, uint64(index[k]), j]
    return out


@njit
def take_along_last(out, data, index):
    for i in range(index.shape[0]):
        for k in range(index.shape[1]):
            out[i, k] = data[i, uint64(index[i, k])]
    return out


@njit
def take_clipped(out, data, index):
    for k in range(len(index)):
        out[k] = data[uint64(min(max(index[k], 0), len(data) - 1))]
    return out


@njit
def take_wrapped(out, data, index):
    for k in range(len(index)):
        out[k] = data[uint64(index[k] % len(data))]
    return out


@njit
def reduce_runs(out, offsets, src, adds):
    for group in range(len(out)):
        run = src[offsets[group] : offsets[group + 1]]
        total = run[0]
        for value in run[1:]:
            total = total + value if adds else max(total, value)
        out[group] = total
    return out


@njit
def argmax_at(out, positions, index, src):
    for k in range(len(index)):
        at = uint64(index[k])
        if src[k] > out[at]:
            out[at], positions[at] = src[k], k
    return out, positions


@njit
def propagate_scalars(out, x, sources, destinations, weights):
    for e in range(len(sources)):
        out[uint64(destinations[e])] += x[uint64(sources[e])] * weights[e]
    return out
