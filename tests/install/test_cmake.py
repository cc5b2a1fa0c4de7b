"""C and C++ programs built against an installed or an embedded strew."""

import sys
from pathlib import Path

import pytest
from commands import build_with_cmake, run

CONSUMER = Path(__file__).parent / "consumer"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
COMPILERS = {"C": ["cc", "-std=c11"], "CXX": ["c++", "-std=c++11", "-x", "c++"]}


def check_program(program, kind, **environment):
    assert run(program, **environment) == "3 1 6\n"
    assert ("libstrew.so" in run("readelf", "--dynamic", program)) == (kind == "shared")


@pytest.mark.parametrize("language", COMPILERS)
def test_find_package(prefix, tmp_path, language):
    build_with_cmake(CONSUMER, tmp_path, f"-DLANGUAGE={language}", f"-DCMAKE_PREFIX_PATH={prefix}")
    for kind in ("static", "shared"):
        check_program(tmp_path / kind, kind)


@pytest.mark.parametrize("kind", ["static", "shared"])
@pytest.mark.parametrize("language", COMPILERS)
def test_pkg_config(prefix, tmp_path, language, kind):
    query = ["pkg-config", "--cflags", "--libs", "strew", *["--static"] * (kind == "static")]
    flags = run(*query, PKG_CONFIG_PATH=prefix / "lib" / "pkgconfig").split()
    if kind == "static":
        flags = ["-l:libstrew.a" if flag == "-lstrew" else flag for flag in flags]
    program = tmp_path / "program"
    run(*COMPILERS[language], *STRICT, CONSUMER / "scatter.c", *flags, "-o", program)
    check_program(program, kind, LD_LIBRARY_PATH=prefix / "lib")


def test_add_subdirectory(source):
    """A C++ project is the harder case, since strew must enable C itself."""
    build = source / "build" / "embedded"
    build_with_cmake(CONSUMER, build, "-DLANGUAGE=CXX", f"-DSTREW_SOURCE={source}")
    for kind in ("static", "shared"):
        check_program(build / kind, kind)


def exported_by(library):
    return set(run("nm", "--dynamic", "--defined-only", "--just-symbols", library).split())


def test_onnxruntime_library(prefix, onnx_script):
    library = prefix / "lib" / "libstrew_onnxruntime.so"
    assert exported_by(library) == {"RegisterCustomOps"}
    setup = f"""
import onnxruntime
options = onnxruntime.SessionOptions()
options.register_custom_ops_library({str(library)!r})
"""
    run(sys.executable, "-c", setup + onnx_script)
