"""Fails if a kernel that matters for speed uses local memory or has lost its 16-byte loads.

It reads what gpu/keep_reports left beside each object file that is named on the command line.
"""

import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

# No kernel whose name matches may use local memory, and it must have this many 16-byte loads.
# A thread keeps four in flight, so one for the target alone does not pass for them.
WATCHED = {
    r"Fold<\w+<float32>, 4,": 4,
    r"Fold<\w+<bfloat16>, 8,": 4,
    r"Fold<Weighted<\w+<float32>>, 4,": 4,
    r"Fold<\w+<(float32|bfloat16)>, 1,": 0,
    r"FoldEdges<(float32|bfloat16),": 0,
    r"FoldTallies<\(strew_accumulator\)12>": 0,  # This is STREW_IN_FLOAT32.
    r"Move<\w+, uint4>": 4,
    r"Move<\w+, unsigned (long|int|short)>": 0,
}

# These are the values of strew_dtype, which the ABI fixes.
TYPE_NAMES = {"11": "bfloat16", "12": "float32"}

FRAME = re.compile(r"Function properties for (\w+)\s+(\d+) bytes stack frame")
ENTRY = re.compile(r"\.entry (\w+)\(.*?^\}", re.DOTALL | re.MULTILINE)
WIDE_LOAD = re.compile(r"\bld(?!\S*\.(?:param|shared|local|const))\S*\.(v4\.\w32|v2\.\w64|b128)\s")


@dataclass
class Kernel:
    name: str
    local_bytes: int
    wide_loads: int


def readable(symbols: list[str]) -> list[str]:
    """Returns names such as run_blocks<Fold<SumRule<float32>, 4, true>>."""
    names = subprocess.check_output(["c++filt", "--no-params"], input="\n".join(symbols), text=True)
    names = re.sub(r"(\w+|\(anonymous namespace\))::| (?=>)", "", names)
    names = re.sub(
        r"Format<\(strew_dtype\)(\d+),[^>]*>", lambda m: TYPE_NAMES.get(m[1], m[0]), names
    )
    return names.splitlines()


def kernels_in(folder: Path) -> Iterator[Kernel]:
    """A kernel comes once for each architecture, with the largest of its frames."""
    frames: dict[str, int] = {}
    for symbol, size in FRAME.findall((folder / "ptxas.txt").read_text()):
        frames[symbol] = max(int(size), frames.get(symbol, 0))
    entries = [entry for ptx in folder.glob("*.ptx") for entry in ENTRY.finditer(ptx.read_text())]
    for entry, name in zip(entries, readable([entry[1] for entry in entries]), strict=True):
        yield Kernel(name, frames[entry[1]], len(WIDE_LOAD.findall(entry[0])))


def faults(kernels: Iterable[Kernel], watched: Mapping[str, int]) -> Iterator[str]:
    unmatched = dict.fromkeys(watched)
    for kernel in kernels:
        for pattern, loads in watched.items():
            if not re.search(pattern, kernel.name):
                continue
            unmatched.pop(pattern, None)
            if kernel.local_bytes:
                yield f"{kernel.name} uses {kernel.local_bytes} bytes of local memory"
            if kernel.wide_loads < loads:
                yield f"{kernel.name} has {kernel.wide_loads} loads of 16 bytes, and needs {loads}"
    yield from (f"no kernel matches {pattern}" for pattern in unmatched)


def main(objects: list[str]) -> int:
    folders = [Path(f"{name}.kept") for name in objects if name.endswith(".cu.o")]
    found = list(faults((kernel for folder in folders for kernel in kernels_in(folder)), WATCHED))
    print("\n".join(found) or "no watched kernel uses local memory or lacks its 16-byte loads")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
