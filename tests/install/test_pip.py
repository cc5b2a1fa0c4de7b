"""pip installs into new virtual environments, building in isolation as it does for a user."""

import importlib.util
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest
from commands import run

SCATTER = """
import sys
import numpy as np
import strew
assert strew.__file__.startswith(sys.prefix), strew.__file__
assert strew.scatter(np.ones(3), [2, 0, 2], [1, 2, 4], reduce="add").tolist() == [3, 1, 6]
"""

REGISTER = """
import onnxruntime, strew.onnxruntime
options = onnxruntime.SessionOptions()
strew.onnxruntime.register(options)
"""


def pip_install(python, requirement, **environment):
    pip = [sys.executable, "-m", "pip", "--python", python]
    return run(*pip, "install", "--no-compile", requirement, **environment)


def install_afresh(folder, requirement, **environment):
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    pip_install(python, requirement, **environment)
    return python


def failure_of(python, script):
    result = subprocess.run([python, "-c", script], capture_output=True, text=True, check=False)
    assert result.returncode == 1
    return result.stderr.splitlines()[-1]


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    """`python -m build` makes an sdist and builds the wheel from that, so this tests both."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, source)
    (path,) = folder.glob("*.whl")
    return path


@pytest.fixture(scope="module")
def bare_python(wheel, tmp_path_factory):
    return install_afresh(tmp_path_factory.mktemp("bare"), wheel)


def test_git_url(source, onnx_script, tmp_path):
    python = install_afresh(tmp_path, f"strew[onnxruntime] @ git+file://localhost{source}")
    run(python, "-c", SCATTER + REGISTER + onnx_script)


def test_free_threaded_python(source, tmp_path):
    channel = ["--override-channels", "--channel", "conda-forge"]
    folder = tmp_path / "python"
    run("micromamba", "create", "--yes", "-p", folder, *channel, "python-freethreading=3.14", "pip")
    python = folder / "bin" / "python"
    packages = [source, "ml_dtypes", "pytest"]
    run(python, "-m", "pip", "install", "--no-compile", *packages, SKBUILD_BUILD_DIR="build/free")
    tests = [source / "tests/python" / name for name in ("test_processes.py", "test_resources.py")]
    report = run(python, "-m", "pytest", "--verbose", *tests, "-k", "gil or thread or stack")
    assert "test_the_gil_stays_off PASSED" in report


def test_wheel(bare_python):
    run(bare_python, "-c", SCATTER)


def test_wheel_is_portable(wheel):
    report = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).split())
    assert 'is consistent with the following platform tag: "manylinux' in report


def test_wheel_holds_only_the_package(wheel):
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"strew"}


@pytest.mark.parametrize(
    ("module", "extra"),
    [("torch", "torch"), ("torch_scatter", "torch"), ("onnxruntime",) * 2, ("dask", "dask")],
)
def test_missing_package_names_its_extra(bare_python, module, extra):
    message = failure_of(bare_python, f"import strew.{module}")
    assert message.startswith("ModuleNotFoundError")
    assert f"strew[{extra}]" in message


def test_onnxruntime_extra(wheel, onnx_script, tmp_path):
    run(install_afresh(tmp_path, f"{wheel}[onnxruntime]"), "-c", REGISTER + onnx_script)


def test_dask_extra(wheel, tmp_path):
    script = """
import dask.array as da, strew.dask
src, index = da.from_array([1.0, 2.0, 4.0], chunks=2), da.from_array([2, 0, 2], chunks=1)
assert strew.dask.segment_reduce(src, index, size=3).compute().tolist() == [2, 0, 5]
"""
    run(install_afresh(tmp_path, f"{wheel}[dask]"), "-c", script)


def test_torch_extra(wheel, tmp_path):
    python = install_afresh(tmp_path, wheel)
    # PyTorch is gigabytes, so the new environment borrows this one's.
    borrowed = Path(importlib.util.find_spec("torch").origin).parents[1]
    (site_packages,) = tmp_path.glob("lib/*/site-packages")
    (site_packages / "borrowed.pth").write_text(str(borrowed))
    assert "already satisfied: torch" in pip_install(python, f"{wheel}[torch]")
    script = """
import torch
from strew.torch_scatter import scatter_add
assert scatter_add(torch.tensor([1.0, 2.0, 4.0]), torch.tensor([2, 0, 2])).tolist() == [2, 0, 5]
"""
    run(python, "-c", SCATTER + script)
