"""The script behind `make gpu-check`, which must not waste the time of a GPU."""

import math
import subprocess
import sys

import gpu_check
import pytest


def python(code):
    return [sys.executable, "-c", code]


@pytest.fixture
def check(tmp_path):
    return gpu_check.Check(tmp_path, rehearsing=True)


def test_without_a_gpu_it_fails_and_says_so(tmp_path):
    command = [sys.executable, gpu_check.__file__, "--output", tmp_path]
    run = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert run.returncode == 1
    assert "needs an NVIDIA GPU" in run.stderr


@pytest.mark.parametrize(("stage", "goes_on"), [("build", False), ("sanitize", True)])
def test_only_the_build_stops_at_a_failure(check, stage, goes_on):
    check.commands = lambda _: [python("raise SystemExit(1)"), python("print(6 * 7, 'it is')")]
    assert check.run(stage, math.inf) == "failed"
    assert ("42 it is" in (check.output / "log.txt").read_text()) == goes_on


def test_a_stage_that_hangs_is_stopped(check, monkeypatch):
    monkeypatch.setitem(gpu_check.STAGE_SECONDS, "compare", 0.2)
    check.commands = lambda _: [python("import time; time.sleep(600)")]
    assert check.run("compare", math.inf) == "ran out of time"


def test_a_rehearsal_does_not_ask_cmake_for_the_native_gpu(check, monkeypatch):
    monkeypatch.delenv("CUDAARCHS", raising=False)
    assert "CUDAARCHS" not in check.environment()
    assert gpu_check.Check(check.output, rehearsing=False).environment()["CUDAARCHS"] == "native"
