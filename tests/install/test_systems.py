"""The core on other C libraries than glibc: linked for macOS, and run against musl."""

import re
from pathlib import Path

import ziglang
from commands import build_with_cmake, run

STRICT = ["-DSTREW_BUILD_TESTS=ON", "-DSTREW_WERROR=ON"]


def test_macos(source, prefix):
    build, toolchain = source / "build" / "macos", Path(__file__).with_name("macos.cmake")
    zig = Path(ziglang.__file__).with_name("zig")
    build_with_cmake(source, build, "--toolchain", toolchain, f"-DZIG={zig}", *STRICT)
    library = build / "src" / "libstrew.dylib"
    assert "ARM64" in run("llvm-objdump", "--macho", "--private-header", library)

    def exported_by(path, *options):
        return set(run("llvm-nm", *options, "--defined-only", "--just-symbol-name", path).split())

    on_linux = exported_by(prefix / "lib" / "libstrew.so", "--dynamic")
    of_the_linker = {"___dso_handle", "__mh_dylib_header"}
    assert exported_by(library, "--extern-only") - of_the_linker == {f"_{x}" for x in on_linux}
    code = run("llvm-objdump", "--disassemble", "--no-show-raw-insn", library)
    assert "fmul" in code and not re.search(r"\t(fn?m(add|sub)|fc?ml[as])", code)


def test_musl(source):
    """A C library cannot change the kernels, so the fewest that serve every call are compiled."""
    build = source / "build" / "musl"
    quick = ["-DSTREW_BUILT_ISAS=1", "-DCMAKE_C_FLAGS=-DSTREW_UNSPECIALIZED"]
    build_with_cmake(source, build, "-DCMAKE_C_COMPILER=musl-gcc", *quick, *STRICT)
    program = build / "tests" / "c" / "strew_tests"
    assert "ld-musl" in run("readelf", "--program-headers", program)
    print(run(program, "--percent", "5"))
