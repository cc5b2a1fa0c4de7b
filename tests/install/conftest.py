import os
import shutil
from pathlib import Path

import onnx
import pytest
from commands import build_with_cmake, run

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    """Keeps the checkout out of sight, and lets ccache, if in use, compile the core only once."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("elsewhere"))
        patch.delenv("PYTHONPATH", raising=False)
        patch.delenv("CMAKE_PREFIX_PATH", raising=False)
        patch.setenv("STREW_CUDA", "OFF")
        # Every build folder is two levels below its sources, so the relative paths agree.
        patch.setenv("SKBUILD_BUILD_DIR", "build/package")
        patch.setenv("TMPDIR", str(tmp_path_factory.mktemp("temporary")))
        patch.setenv("CCACHE_BASEDIR", os.path.realpath(tmp_path_factory.getbasetemp()))
        patch.setenv("CCACHE_NOHASHDIR", "1")
        yield


@pytest.fixture(scope="session")
def source(environment, tmp_path_factory):
    """A git repository with the checkout's files as they are now, committed or not."""
    copy = tmp_path_factory.mktemp("source") / "strew"
    # Ignored files are left out, since other test runs may be changing them.
    names = run("git", "-C", CHECKOUT, "ls-files", "--cached", "--others", "--exclude-standard")
    for name in names.splitlines():
        if (CHECKOUT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(CHECKOUT / name, copy / name)
    git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "init")
    run(*git, "add", "--all")
    run(*git, "commit", "--no-gpg-sign", "--message", "Snapshot")
    return copy


@pytest.fixture(scope="session")
def prefix(source, tmp_path_factory):
    """The result of `cmake --install`, moved afterwards and with its build folder gone."""
    build, folder = source / "build" / "installed", tmp_path_factory.mktemp("prefix")
    build_with_cmake(source, build, "-DCMAKE_INSTALL_LIBDIR=lib")
    run("cmake", "--install", build, "--prefix", folder / "first")
    shutil.rmtree(build)
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="session")
def onnx_script(tmp_path_factory):
    """Python that runs a float16 sum, once `options` is set up, and checks that strew did it."""
    path = tmp_path_factory.mktemp("model") / "model.onnx"
    text = """<ir_version: 8, opset_import: ["": 18]>
        model (float16[1] d, int64[n] i, float16[n] u) => (float16[1] y) {
            y = ScatterElements<reduction = "add">(d, i, u)
        }"""
    onnx.save(onnx.parser.parse_model(text), path)
    return f"""
import numpy as np
session = onnxruntime.InferenceSession({str(path)!r}, options)
feeds = dict(d=np.zeros(1, "f2"), i=np.zeros(3000, "i8"), u=np.ones(3000, "f2"))
assert session.run(None, feeds)[0].tolist() == [3000]
try:
    session.run(None, dict(feeds, i=feeds["i"] + 1))
except Exception as error:
    assert "strew:" in str(error), error
else:
    raise AssertionError("a bad index passed")
"""
