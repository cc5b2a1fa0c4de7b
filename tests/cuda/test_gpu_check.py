"""The script behind `make gpu-check`, which must not waste the time of a GPU."""

import json
import math
import subprocess
import sys

import gpu_check
import pytest


def python(code: str) -> list[str]:
    return [sys.executable, "-S", "-c", code]


@pytest.fixture
def check(tmp_path):
    """Its build has been done already."""
    check = gpu_check.Check(tmp_path, rehearsing=True, facts={"card": "none"})
    check.build = check.site = tmp_path
    for folder in ("simulated", "strew"):
        (tmp_path / folder).mkdir()
    (tmp_path / "simulated" / "libstrew_cuda.so").touch()
    return check


def log_of(check):
    return (check.output / "log.txt").read_text()


def test_without_a_gpu_it_fails_and_says_so(tmp_path):
    command = [sys.executable, gpu_check.__file__, "--output", tmp_path]
    run = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert run.returncode == 1
    assert "needs an NVIDIA GPU" in run.stderr


@pytest.mark.parametrize(
    ("failing", "goes_on"), [("build", False), ("package", False), ("memcheck", True)]
)
def test_only_the_build_stops_at_a_failure(check, failing, goes_on):
    check.commands = lambda stage: [["false" if stage == failing else "true"]]
    assert not check.passes(list(gpu_check.STAGE_SECONDS))
    records = map(json.loads, (check.output / "stages.jsonl").read_text().splitlines())
    stages = gpu_check.STAGE_SECONDS if goes_on else gpu_check.BUILD
    assert {record["stage"]: record["outcome"] for record in records} == {
        stage: "failed" if stage == failing else "passed" for stage in stages
    }


def test_the_package_gets_the_back_end_of_the_tests(check):
    check.commands = lambda _: [["true"]]
    assert check.passes(["interop"])
    assert set(check.outcomes) == {"build", "package", "interop"}
    assert (check.site / "strew" / "libstrew_cuda.so").exists()


def test_untimed_stages_run_side_by_side_and_timed_ones_alone(check):
    def meet(own, other):
        return (
            f"touch {check.output / own}; until [ -e {check.output / other} ]; do sleep 0.01; done"
        )

    scripts = {"compare": meet("a", "b"), "cpu": meet("b", "a")}
    check.commands = lambda stage: [["sh", "-c", scripts.get(stage, "true")]]
    assert check.passes(list(gpu_check.STAGE_SECONDS))
    speakers = [line.split()[0] for line in log_of(check).splitlines()]
    alone = ["streams", "streams", "bench-gpu", "bench-gpu", "bench-cpu", "bench-cpu"]
    assert speakers[: speakers.index("summary")][-len(alone) :] == alone


def test_a_stage_that_hangs_may_report_and_is_then_killed(check, monkeypatch):
    monkeypatch.setitem(gpu_check.STAGE_SECONDS, "compare", 1)
    monkeypatch.setattr(gpu_check, "GRACE_SECONDS", 1)
    script = "import signal, time; signal.signal(2, lambda *_: print(6 * 7, 'so far')); "
    check.commands = lambda _: [python(script + "time.sleep(600)")]
    check.run("compare", math.inf)
    assert check.outcomes == {"compare": "ran out of time"}
    assert "42 so far" in log_of(check)


def test_every_stage_has_commands_on_a_gpu(tmp_path):
    check = gpu_check.Check(tmp_path, rehearsing=False, facts={})
    assert all(check.commands(stage) for stage in gpu_check.STAGE_SECONDS)


def test_a_rehearsal_does_not_ask_cmake_for_the_native_gpu(check, monkeypatch):
    monkeypatch.delenv("CUDAARCHS", raising=False)
    assert "CUDAARCHS" not in check.environment()
    on_a_gpu = gpu_check.Check(check.output, rehearsing=False, facts={})
    assert on_a_gpu.environment()["CUDAARCHS"] == "native"
