"""Loading the library, and the sessions that share it."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx_models import (
    assert_same_bits,
    assert_strew_runs,
    new_options,
    open_session,
    single_node,
    strew_session,
)
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

import strew.onnxruntime

MODEL = single_node("ScatterND", np.float32, np.int64, reduction="add")
FEEDS = {
    "d": np.zeros((4096, 64), np.float32),
    "i": np.arange(16384)[:, None] % 4096,
    "u": np.ones((16384, 64), np.float32),
}


def test_path_alone_is_enough():
    options = new_options()
    options.register_custom_ops_library(strew.onnxruntime.library_path())
    assert_strew_runs(open_session(MODEL, options), FEEDS)


def test_registering_twice_is_harmless():
    options = new_options()
    strew.onnxruntime.register(options)
    strew.onnxruntime.register(options)
    assert_strew_runs(open_session(MODEL, options), FEEDS)


def test_other_sessions_keep_the_built_in():
    assert_strew_runs(strew_session(MODEL), FEEDS)
    with pytest.raises(InvalidArgument) as error:
        open_session(MODEL, new_options()).run(None, {**FEEDS, "i": FEEDS["i"] + 4096})
    assert "strew:" not in str(error.value)


def test_session_outlives_its_options_and_its_siblings():
    options = new_options()
    strew.onnxruntime.register(options)
    first, second = open_session(MODEL, options), open_session(MODEL, options)
    del options, first
    gc.collect()
    assert_same_bits(second.run(None, FEEDS)[0], FEEDS["d"] + 4)


def test_one_session_serves_many_threads():
    session = strew_session(MODEL)

    def run(value):
        return session.run(None, {**FEEDS, "u": FEEDS["u"] * value})[0]

    with ThreadPoolExecutor(4) as pool:
        for value, result in enumerate(pool.map(run, range(24))):
            assert_same_bits(result, FEEDS["d"] + 4 * value)


def run_alone(script):
    """Runs in a new process, for what would otherwise outlast the test."""
    prelude = "from test_registering import *\n"
    subprocess.run(
        [sys.executable, "-c", prelude + script],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        check=True,
    )


def test_strew_starts_no_threads():
    run_alone(
        "session = strew_session(MODEL, threads=4)\n"
        "before = set(os.listdir('/proc/self/task'))\n"
        "session.run(None, FEEDS)\n"
        "assert set(os.listdir('/proc/self/task')) <= before"
    )


def test_subnormals_survive_a_flushing_session():
    run_alone(
        "tiny = np.ones_like(FEEDS['u'], np.uint32).view(np.float32)\n"
        "options = new_options(threads=4)\n"
        "options.add_session_config_entry('session.set_denormal_as_zero', '1')\n"
        "strew.onnxruntime.register(options)\n"
        "result = open_session(MODEL, options).run(None, {**FEEDS, 'u': tiny})[0]\n"
        "assert (result.view(np.uint32) == 4).all()"
    )


def test_pool_size_is_passed_on():
    options = new_options(threads=3)
    strew.onnxruntime.register(options)
    assert options.get_session_config_entry("strew.threads") == "3"


@pytest.mark.parametrize("threads", ["", "two", "-1", "1025", "2 ", "1" * 40])
def test_bad_pool_size(threads):
    options = new_options(threads=0)
    options.add_session_config_entry("strew.threads", threads)
    with pytest.raises(InvalidArgument, match=r"strew\.threads must be an integer"):
        strew.onnxruntime.register(options)


def test_wrong_argument():
    with pytest.raises(TypeError, match="expected SessionOptions, not InferenceSession"):
        strew.onnxruntime.register(strew_session(MODEL))
