"""Threads with small stacks, pinned threads, and signals."""

import pytest
from generators import run_python


@pytest.mark.parametrize("kibibytes", [32, 96, 272])
def test_a_small_stack(kibibytes):
    code = f"""
        import concurrent.futures, threading
        rng = np.random.default_rng(0)
        data, src = rng.random((300, 40), "f4"), rng.random((20_000, 40)).astype("f2")
        index, deep = rng.integers(0, 300, 20_000), np.zeros((2,) * 6)
        lanes = rng.integers(0, 300, src.shape)

        def calls():
            strew.set_num_threads(2)
            yield strew.scatter(data, lanes, src, reduce="mean", include_self=False)
            yield strew.gather(data, lanes, bounds="drop", fill=1)
            yield strew.scatter_slices(data.astype(">f2"), index, src, reduce="add")
            yield strew.gather_slices(data, strew.Plan(index, 300))
            yield strew.index_put(data, data > 0.5, [2**70], reduce="max")
            yield strew.index_get(deep, ([0, 1],) * 6)
            yield strew.scatter_nd(data, index[:, None], src)
            yield strew.gather_nd(data, index[:, None])
            yield strew.put_along_axis(data.T, index, 1, None)
            yield strew.take_along_axis(data, lanes, 0)
            yield from strew.segment_reduce(src, index, reduce="max", return_arg=True)
            yield strew.segment_reduce(src, strew.Plan.from_offsets([0, 5, 20_000]))
            yield strew.propagate(data, index, index[::-1], weights=src[:, 0])
            try:
                strew.gather_slices(data, index + 1)
            except IndexError as error:
                yield np.array(str(error))

        def results():
            return [result.tobytes() for result in calls()]

        try:
            threading.stack_size({kibibytes} << 10)
        except ValueError:  # From 3.14 on, Python itself needs more than the least of these.
            threading.stack_size(64 << 10)
        print(concurrent.futures.ThreadPoolExecutor().submit(results).result() == results())
    """
    assert run_python(code) == "True"
