"""Threads, memory, references, and the environment variables that govern them."""

import contextlib
import gc
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from generators import byte_swapped, linux_only, run_python

import strew
from strew._probe import INSTRUCTION_SETS

MIB = 2**20
# Not ru_maxrss, which starts from the parent's peak and so hides growth below that.
PEAK = "peak = lambda: int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) << 10"


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"STREW_NUM_THREADS": "5", "OMP_NUM_THREADS": "3"}, "5"),
        ({"OMP_NUM_THREADS": "3"}, "3"),
        ({"STREW_NUM_THREADS": "many", "OMP_NUM_THREADS": "3"}, "3"),
    ],
)
def test_thread_count_from_the_environment(environment, expected):
    assert run_python("print(strew.get_num_threads())", **environment) == expected


@linux_only
def test_thread_count_follows_affinity():
    code = """
        import os
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(strew.get_num_threads())
    """
    assert run_python(code) == "1"


@pytest.mark.parametrize("cap", ["baseline", "avx2", "avx512"])
def test_instruction_set_cap(cap):
    code = "print(strew.explain(strew.gather, [1, 2], [1, 0]).instruction_set)"
    assert run_python(code, STREW_ISA=cap) == (
        cap if cap in INSTRUCTION_SETS else INSTRUCTION_SETS[-1]
    )


@pytest.mark.parametrize(
    ("bad", "error"), [(-1, ValueError), (10**30, ValueError), (2.0, TypeError)]
)
def test_bad_thread_counts(bad, error):
    strew.set_num_threads(3)
    with pytest.raises(error, match="thread count"):
        strew.set_num_threads(bad)
    assert strew.get_num_threads() == 3


def test_many_threads_at_once():
    index = np.arange(6000) * 7 % 1500
    plan = strew.Plan(index, 1500)

    def work(worker):
        src = np.full((6000, 32), worker, np.float32)
        for step in range(6):
            strew.set_num_threads(1 + step % 3)
            assert (strew.segment_reduce(src, plan if step % 2 else index) == 4 * worker).all()
            assert strew.gather([worker], [0]) == [worker]
            with pytest.raises(IndexError, match=str(100 + worker)):
                strew.gather([0], [100 + worker])
            strew.explain(strew.gather, src, [[0]])
            strew.release_memory()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


@pytest.mark.parametrize("in_place", [True, False])
def test_a_large_call_releases_the_gil(in_place):
    """With forced switches off, another thread can run only if the call lets it."""
    data, index = np.zeros((4, 4096)), np.zeros(2000, int)
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(2000):
            if not ran:
                strew.scatter_slices(data, index, 1.0, 0, "add", out=data if in_place else None)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


@linux_only
def test_impossible_sizes_are_refused_under_a_memory_cap():
    code = """
        import resource
        from numpy.lib.stride_tricks import as_strided
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
        one, deep = np.zeros(1), np.zeros((1,) * 33, int)
        def zeros(*shape): return np.broadcast_to(np.int8(0), shape)
        for call in [
            lambda: strew.gather(deep, deep),
            lambda: strew.gather_slices(deep[(0,) * 13], deep[(0,) * 13]),
            lambda: strew.gather_slices(zeros(1, 2**40), zeros(2**40)),
            lambda: strew.index_put(np.zeros((1, 1)), (zeros(2**40, 1), zeros(2**40)), 1),
            lambda: strew.gather(as_strided(one, (4,), (2**62,)), [0]),
            lambda: strew.segment_reduce(one, [0], 2**62),
            lambda: strew.segment_reduce(one, [0], 2**70),
            lambda: strew.segment_reduce(one, [2**63 - 1]),
            lambda: strew.segment_reduce(one, [2**40]),
            lambda: strew.scatter(zeros(2**40), [0], 1),
            lambda: strew.gather(one, zeros(2**40)),
        ]:
            try:
                call()
            except (ValueError, MemoryError) as error:
                print("memory" if isinstance(error, MemoryError) else "value")
        print(strew.gather([7], [0])[0])
    """
    assert run_python(code).split() == ["value"] * 8 + ["memory"] * 3 + ["7"]


@linux_only
def test_cost_in_place_follows_the_updates():
    code = f"""
        import mmap, ml_dtypes
        {PEAK}
        memory = mmap.mmap(-1, 4 * 2**30, mmap.MAP_PRIVATE)
        types = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16 >f4".split()
        start, calls = peak(), 0
        for dtype in [*types, ml_dtypes.bfloat16]:
            flat = np.frombuffer(memory, dtype)
            rows = flat.reshape(-1, 64)
            for reduce in "assign add mul min max mean".split():
                for include_self in True, False:
                    keywords = dict(reduce=reduce, include_self=include_self)
                    strew.scatter(flat, [0, -1, 0], 1, out=flat, **keywords)
                    strew.scatter_slices(rows, [0, -1, 0], 1, out=rows, **keywords)
                    strew.put_along_axis(rows.T, [0, -1, 0], 1, None, out=rows.T, **keywords)
            assert flat[-1] == 1
        print(peak() - start)
    """
    assert int(run_python(code)) < 64 * MIB


CACHE_CODE = """
    idle = strew._core._cache_idle_bytes
    results = [strew.segment_reduce([1.0], [0], 2**19) for _ in range(8)]
    while_alive = idle()
    del results
    when_dead = idle()
    kept = strew.segment_reduce([1.0], [1], 2**19, fill=2)
    assert kept[:3].tolist() == [2, 1, 2]
    reused = when_dead - idle()
    strew.release_memory()
    assert kept[-1] == 2
    print(while_alive, when_dead, reused, idle())
"""


@pytest.mark.parametrize(
    ("environment", "least", "most"),
    [
        ({}, 32 * MIB, 512 * MIB),
        ({"STREW_CACHE_BYTES": str(10 * MIB)}, 4 * MIB, 10 * MIB),
        ({"STREW_CACHE_BYTES": "0"}, 0, 0),
    ],
)
def test_dead_results_are_kept_within_the_bound(environment, least, most):
    while_alive, when_dead, reused, released = map(
        int, run_python(CACHE_CODE, **environment).split()
    )
    assert while_alive < MIB
    assert least <= when_dead <= most
    assert (reused >= 4 * MIB) == (most > 0)
    assert released == 0


def test_no_references_or_memory_leak():
    data, index, src = np.zeros((3, 2)).T, np.array([1, 0]), np.ones((2, 3), np.float32)
    swapped, listed, huge = byte_swapped(data), [1, 0], 2**70
    plan, dates = strew.Plan(index, 2), np.zeros(2, "M8[s]")
    calls = [
        lambda: strew.scatter_slices(data, index, src, out=data),
        lambda: strew.scatter_slices(swapped, listed, src, out=swapped),
        lambda: strew.gather_slices(dates, plan, fill=dates[0]),
        lambda: strew.index_get(data, (listed, None, huge), bounds="wrap", fill=0.5),
        lambda: strew.put_along_axis(data, index, listed, None),
        lambda: strew.segment_reduce(src, plan, reduce="max", return_arg=True),
        lambda: strew.propagate(data, index, listed, weights=listed),
        lambda: strew.at(np.add, data, index, src),
        lambda: strew.explain(strew.gather_slices, data, index),
        lambda: strew.Plan(listed, 2),
        lambda: strew.Plan(index, 1),
        lambda: strew.gather_slices(data[:1], index),
        lambda: strew.gather_slices(data, index, 5),
        lambda: strew.scatter(index, index, huge),
    ]
    watched = [data, index, src, swapped, listed, huge, plan, dates.dtype, data.dtype, index.dtype]

    def repeat(times):
        for call in calls * times:
            with contextlib.suppress(IndexError, ValueError):
                call()
        gc.collect()
        sys._clear_type_cache()  # it keeps up to 4096 of the names that NumPy looks up
        return [sys.getrefcount(thing) for thing in watched]

    tracemalloc.start()
    try:
        references, allocated = repeat(20), tracemalloc.get_traced_memory()[0]
        assert repeat(300) == references
        assert tracemalloc.get_traced_memory()[0] - allocated < 300 * 16
    finally:
        tracemalloc.stop()


@linux_only
def test_few_updates_to_a_byte_swapped_target_touch_little_memory():
    code = f"""
        import mmap
        {PEAK}
        memory = mmap.mmap(-1, 2**30, flags=mmap.MAP_PRIVATE)
        data = np.frombuffer(memory, ">f4").reshape(-1, 64).T
        before = peak()
        strew.scatter_slices(data, [0, 2**21, 0], 1, 1, "add", out=data)
        assert (data[:, 0] == 2).all() and (data[:, 2**21] == 1).all()
        print(peak() - before)
    """
    assert int(run_python(code)) < 64 * MIB
