"""Threads with small stacks, pinned threads, threads without a GIL, and signals."""

import os
import subprocess
import sys
import sysconfig

import pytest
from generators import run_python


@pytest.mark.parametrize("kibibytes", [32, 96, 272])
def test_a_small_stack(kibibytes):
    code = f"""
        import concurrent.futures, threading
        rng = np.random.default_rng(0)
        data, src = rng.random((300, 40), "f4"), rng.random((20_000, 40)).astype("f2")
        index, deep = rng.integers(0, 300, 20_000), np.zeros((2,) * 6)
        lanes, mask, beyond = rng.integers(0, 300, src.shape), data > 0.5, index + 1

        def calls():
            strew.set_num_threads(2)
            yield strew.scatter(data, lanes, src, reduce="mean", include_self=False)
            yield strew.gather(data, lanes, bounds="drop", fill=1)
            yield strew.scatter_slices(data.astype(">f2"), index, src, reduce="add")
            yield strew.gather_slices(data, strew.Plan(index, 300))
            yield strew.index_put(data, mask, [2**70], reduce="max")
            yield strew.index_get(deep, ([0, 1],) * 6)
            yield strew.index_get(np.array(["a", "b"], ">U5"), [1, 5], bounds="drop", fill="n/a")
            yield strew.scatter_nd(data, index[:, None], src)
            yield strew.gather_nd(data, index[:, None])
            yield strew.put_along_axis(data.T, index, 1, None)
            yield strew.take_along_axis(data, lanes, 0)
            yield from strew.segment_reduce(src, index, reduce="max", return_arg=True)
            yield strew.segment_reduce(src, strew.Plan.from_offsets([0, 5, 20_000]))
            yield strew.propagate(data, index, index[::-1], weights=src[:, 0])
            try:
                strew.gather_slices(data, beyond)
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


@pytest.fixture(scope="module")
def openmp():
    """The compiler's OpenMP runtime, which pins the thread that loads it as PyTorch's copy does."""
    if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("it needs two CPUs that a thread can be pinned to")
    path = subprocess.check_output(["cc", "-print-file-name=libgomp.so.1"], text=True).strip()
    if not os.path.exists(path):
        pytest.skip("the compiler has no libgomp")
    return path


WORKERS = """
        import ctypes, os, time
        def workers_reach(cpus):
            strew.set_num_threads(2)
            strew.gather_slices(np.zeros((9, 64)), np.zeros(100_000, int))
            (worker,) = set(map(int, os.listdir("/proc/self/task"))) - {os.getpid()}
            # A worker that is leaving a CPU narrows its own affinity for a moment.
            return any(os.sched_getaffinity(worker) == cpus or time.sleep(0.01) for _ in range(300))
"""


@pytest.mark.parametrize("setting", [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads"}], ids=str)
def test_openmp_pins_the_main_thread(openmp, setting):
    code = f"""
        given = os.sched_getaffinity(0)
        ctypes.CDLL({openmp!r})
        assert len(os.sched_getaffinity(0)) == 1
        print(strew.get_num_threads(), workers_reach(given), len(os.sched_getaffinity(0)))
    """
    usual = run_python("print(strew.get_num_threads())")
    assert run_python(WORKERS + code, **setting) == f"{usual} True 1"


def test_openmp_was_given_only_one_cpu(openmp):
    code = f"""
        given = {{max(os.sched_getaffinity(0))}}
        os.sched_setaffinity(0, given)
        ctypes.CDLL({openmp!r})
        print(strew.get_num_threads(), workers_reach(given))
    """
    assert run_python(WORKERS + code, OMP_PROC_BIND="true") == "1 True"


def test_an_interrupt_waits_for_the_call_to_end():
    code = """
        import signal
        totals, index = np.zeros(1), np.broadcast_to(0, 50_000_000)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            while True:
                strew.scatter(totals, index, 1, reduce="add", out=totals)
        except KeyboardInterrupt:
            print(totals[0] % len(index))
    """
    assert run_python(code) == "0.0"


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="Python has a GIL")
def test_the_gil_stays_off():
    assert run_python("import sys; print(sys._is_gil_enabled())") == "False"


def test_a_list_that_another_thread_keeps_changing():
    code = """
        import threading
        rows, done = [[1.0] * 50 for _ in range(20)], threading.Event()

        def change():
            while not done.is_set():
                for i in range(20):
                    rows[i] = [float("1") for _ in range(50)]
                    rows[i - 1][:] = [float("1") for _ in range(50)]

        thread = threading.Thread(target=change)
        thread.start()
        sums = {strew.gather_slices(rows, [0, 7, 19]).sum() for _ in range(5000)}
        done.set()
        thread.join()
        print(*sums)
    """
    assert run_python(code) == "150.0"
