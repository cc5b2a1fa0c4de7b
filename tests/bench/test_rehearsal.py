"""The benchmarks run on tiny inputs. Each checks strew's results itself."""

import importlib
import json
import sys
import time

import numpy as np
import pytest
import torch
from bench import gpu, gpu_cases, groups, onnx_runtime
from bench.shape_cases import cases
from bench.timing import race
from bench.workloads import workloads

import strew

SHRINK = 1000


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)


@pytest.fixture
def run(monkeypatch, tmp_path):
    def run(module, file, *arguments):
        monkeypatch.setattr(sys, "argv", [module, "--output", str(tmp_path), *arguments])
        importlib.import_module(f"bench.{module}").main()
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


@pytest.mark.filterwarnings("ignore:Cannot cache compiled function")
def test_groups(run):
    page = run("groups", "groups.md", f"--shrink={SHRINK}")
    assert all(name in page for name in groups.workloads())


def test_options(run):
    assert run("options", "options.md", f"--shrink={SHRINK}").count("Ratio") == 4


def test_dask_threads(run):
    assert "| 200 |" in run("dask_threads", "dask_threads.md", f"--shrink={SHRINK}")


def test_gpu_on_the_cpu(run, tmp_path):
    rows = json.loads(run("gpu", "gpu.json", "--rehearse"))["rows"]
    assert [row["name"] for row in rows] == list(gpu_cases.cases())
    assert all(row["name"] in (tmp_path / "gpu.md").read_text() for row in rows)
    assert list(rows[0]["seconds"]) == list(gpu.COLUMNS)
    assert rows[-1]["kernels"]["defer"]


@pytest.mark.parametrize(
    ("column", "is_spoilt"),
    [
        ("defer", lambda **given: given.get("bounds") == "defer" and "order" not in given),
        ("any", lambda order="exact", **_: order == "any"),
        ("planned", lambda index, **_: isinstance(index, strew.Plan)),
    ],
)
def test_gpu_fails_on_one_wrong_bit(run, monkeypatch, tmp_path, column, is_spoilt):
    scatter_slices = strew.scatter_slices

    def spoilt(**arguments):
        result = scatter_slices(**arguments)
        result.view(torch.int32)[-1, -1] ^= is_spoilt(**arguments)
        return result

    monkeypatch.setattr(strew, "scatter_slices", spoilt)
    with pytest.raises(SystemExit, match="1"):
        run("gpu", "gpu.json", "--rehearse", "graph_add_8")
    (row,) = json.loads((tmp_path / "gpu.json").read_text())["rows"]
    assert row["wrong"] == [column]
    assert "WRONG" in (tmp_path / "gpu.md").read_text()


def test_gpu_queues_fast_calls_and_times_a_very_slow_one_once(monkeypatch):
    def log_of(seconds):
        log = []
        monkeypatch.setattr(time, "perf_counter", lambda: seconds * log.count("c"))
        taken = gpu.seconds_per_call(lambda: log.append("c"), lambda: log.append("w"))
        assert taken == pytest.approx(seconds)
        return "".join(log)

    assert log_of(5) == "wcw"
    assert log_of(gpu.BATCH_SECONDS / 4) == "wcw" * 2 + "wccccw" * 3


def test_fused_layers(run):
    page = run(
        "fused_layers", "fused_layers.md", "mean", "--shrink=200", "--peers=csr", "--rounds=1"
    )
    assert page.count("| SAGEConv, mean |") == 2


def test_torch_scatter(run):
    page = run("torch_scatter", "torch_scatter.md", "--shrink=200", "--rounds=1")
    assert page.count("x |\n") == 25 + 2


def test_drop_in(run, monkeypatch):
    monkeypatch.setattr("bench.drop_in.ELEMENTS", [8000])
    monkeypatch.setattr("bench.drop_in.WIDTHS", [4])
    monkeypatch.setattr("bench.drop_in.LAYOUTS", ["columns"])
    monkeypatch.setattr("bench.drop_in.LONG_SECONDS", 0)
    page = run("drop_in", "drop_in.md", "select", "--shrink=200")
    assert page.count("| `index_select`") == 4


def test_onnx_runtime(capsys):
    onnx_runtime.print_rows(SHRINK)
    assert len(json.loads(capsys.readouterr().out)) == len(workloads()["onnxruntime"])


def test_onnx_models(run, tmp_path):
    np.save(tmp_path / "edges.npy", np.random.default_rng(0).integers(0, 20, (2, 100)))
    page = run("onnx_models", "onnx_models.md", f"--edges={tmp_path / 'edges.npy'}", "--rounds=1")
    assert all(f"| {name} |" in page for name in ("GCN", "GraphSAGE", "GAT", "GIN"))
