"""The library's own declarations of the runtime's ABI, beside those of the runtime's header."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
OWN = (ROOT / "onnxruntime" / "runtime_abi.h").read_text()

# C++ can name a type, and before C++17 `noexcept` is no part of a function's.
PROGRAM = """
#include <cstddef>
#include <cstdio>
#include <type_traits>
#include <typeinfo>
#define MEMBER(T, m) std::printf(#T "." #m " %zu %s\\n", offsetof(T, m), typeid(&T::m).name());
#define ENUM(T) std::printf(#T " %s\\n", typeid(std::underlying_type_t<T>).name());
#define VALUE(v) std::printf(#v " %d %s\\n", int(v), typeid(v).name());
"""


def facts(header, folder):
    """Each offset, type and value that the library declares, as `header` has them."""
    lines = [f"ENUM({name})" for name in re.findall(r"typedef enum (\w+)", OWN)]
    lines += [f"VALUE({name})" for name in re.findall(r"(\w+) = -?\d", OWN)]
    for table, body in re.findall(r"^struct (\w+) \{(.*?)^\};", OWN, re.DOTALL | re.MULTILINE):
        for member in body.split(";")[:-1]:
            if "UNUSED_ENTRIES" not in member:
                name = re.search(r"(\w+)(\)|$)", member)[1]
                lines.append(f"MEMBER({table}, {name})")
    source, program = folder / "facts.cpp", folder / "facts"
    source.write_text(f"{header}{PROGRAM}int main() {{ {' '.join(lines)} }}")
    subprocess.run(["c++", "-std=c++14", source, "-o", program], check=True)
    return subprocess.check_output(program, text=True).splitlines()


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = ROOT / "build" / "onnxruntime-headers" / "include"
    headers = list(folder.rglob("onnxruntime_c_api.h"))
    assert headers, "run `make onnxruntime-headers`"
    return facts(f'#include "{headers[0]}"', tmp_path_factory.mktemp("runtime"))


def test_every_offset_type_and_value_is_the_runtimes(expected, tmp_path):
    assert facts(OWN, tmp_path) == expected


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("UNUSED_ENTRIES(272, 273)", "UNUSED_ENTRIES(272, 274)"),
        ("int *is_present", "bool *is_present"),
        ("BFLOAT16 = 16", "BFLOAT16 = 14"),
    ],
)
def test_a_wrong_declaration_is_noticed(expected, tmp_path, right, wrong):
    assert len(set(facts(OWN.replace(right, wrong), tmp_path)) - set(expected)) == 1
