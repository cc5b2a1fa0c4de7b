"""The check of the compiled kernels finds each fault in what nvcc really writes."""

import subprocess
from pathlib import Path

import pytest
from inspect_kernels import Kernel, faults, kernels_in

SOURCE = """
namespace strew {
__global__ void wide(uint4 *to, const uint4 *from) { to[threadIdx.x] = from[threadIdx.x]; }

__global__ void narrow(uint4 *to, const unsigned *from) {
  to[threadIdx.x] = {from[0], from[1], from[2], from[3]};
}

__global__ void __launch_bounds__(1024, 2) spills(volatile float *cells) {
  float held[64];
  _Pragma("unroll") for (int i = 0; i < 64; i++) held[i] = cells[i];
  _Pragma("unroll") for (int i = 0; i < 64; i++) cells[i] = held[63 - i];
}
}
"""


@pytest.fixture(scope="module")
def kernels(tmp_path_factory: pytest.TempPathFactory) -> list[Kernel]:
    folder = tmp_path_factory.mktemp("kernels")
    (folder / "sample.cu").write_text(SOURCE)
    keep_reports = Path(__file__).parent / "gpu" / "keep_reports"
    nvcc = ["nvcc", "-arch=sm_90", "--cubin", "sample.cu", "-o", "sample.cu.o"]
    subprocess.run([keep_reports, *nvcc], cwd=folder, check=True)
    return list(kernels_in(folder / "sample.cu.o.kept"))


def test_sound_kernels_pass(kernels: list[Kernel]) -> None:
    assert not list(faults(kernels, {"^wide$": 1, "^narrow$": 0}))


@pytest.mark.parametrize(
    ("watched", "message"),
    [
        ({"spills": 0}, "bytes of local memory"),
        ({"narrow": 1}, "narrow has 0 loads of 16 bytes"),
        ({"wide": 2}, "wide has 1 loads of 16 bytes"),
        ({"renamed": 0}, "no kernel matches renamed"),
    ],
)
def test_each_fault_is_found(kernels: list[Kernel], watched: dict[str, int], message: str) -> None:
    (fault,) = faults(kernels, watched)
    assert message in fault
