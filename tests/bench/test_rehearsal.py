"""The benchmarks run on tiny inputs. Each checks strew's results itself."""

import json
import runpy
import sys
import time

import pytest
from bench import onnx_runtime
from bench.shape_cases import cases
from bench.timing import race
from bench.workloads import workloads

SHRINK = 1000


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)


@pytest.fixture
def run(monkeypatch, tmp_path):
    def run(module, file, *arguments):
        monkeypatch.setattr(sys, "argv", [module, "--output", str(tmp_path), *arguments])
        runpy.run_module(f"bench.{module}", run_name="__main__")
        return (tmp_path / file).read_text()

    return run


def test_contenders_take_turns():
    log = []
    race({name: lambda name=name: log.append(name) for name in "AB"}, 2, prepare=log.append)
    assert "".join(log) == "AABB" + "AAAABBBB" * 2


def test_cpu(run):
    page = run("cpu", "cpu.md", f"--shrink={SHRINK}", "--peers=torch,numpy,onnxruntime,numba")
    assert all(name in page for name in workloads()["cpu"])


def test_cpu_beside_jax(run):
    assert "first axis sum" in run("cpu", "cpu.md", "axis", f"--shrink={SHRINK}", "--peers=jax")


def test_shapes(run):
    page = run("shapes", "shapes.md", f"--shrink={SHRINK}", "--rounds=1")
    assert all(name in page for makers in cases().values() for name in makers)


def test_options(run):
    assert run("options", "options.md", f"--shrink={SHRINK}").count("Ratio") == 4


def test_gpu_on_the_cpu(run):
    rows = json.loads(run("gpu", "gpu.json", "--rehearse"))["milliseconds"]
    assert [row["workload"] for row in rows] == list(workloads()["gpu"])


def test_onnx_runtime(capsys):
    onnx_runtime.print_rows(SHRINK)
    assert len(json.loads(capsys.readouterr().out)) == len(workloads()["onnxruntime"])
