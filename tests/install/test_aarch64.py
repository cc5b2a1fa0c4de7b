"""The core, cross-compiled for AArch64 and run under qemu-user."""

from pathlib import Path

import pytest
from commands import build_with_cmake, run

QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
DIGEST = Path(__file__).with_name("digest.c")


@pytest.fixture(scope="module")
def build(source):
    folder, toolchain = source / "build" / "aarch64", source / "cmake" / "aarch64-linux-gnu.cmake"
    options = ["-DSTREW_BUILD_TESTS=ON", "-DSTREW_WERROR=ON"]
    build_with_cmake(source, folder, "--toolchain", toolchain, *options)
    return folder


def test_c_tests(build):
    # qemu-user itself aborts when the child of a threaded process starts a thread.
    options = ["--percent", "5", "--except", "threads_start_again_after_fork"]
    print(run(*QEMU, build / "tests" / "c" / "strew_tests", *options))


def test_library_has_no_fused_multiply_add(build):
    run("ctest", "--test-dir", build, "--output-on-failure", "--no-tests=error", "-R", "^binary$")


def test_floats_have_this_machines_bits(source, build, prefix, tmp_path):
    def compile_digest(compiler, library):
        program = tmp_path / compiler
        run(compiler, DIGEST, "-I", source / "include", library, "-pthread", "-ldl", "-o", program)
        return program

    native = run(compile_digest("cc", prefix / "lib" / "libstrew.a"))
    emulated = run(*QEMU, compile_digest("aarch64-linux-gnu-gcc", build / "src" / "libstrew.a"))
    assert len({line.split()[-1] for line in native.splitlines()}) == 6 * 6 * 2
    assert emulated == native
