"""Times each operator that the PyTorch drop-in replaces, with it off and on, over many shapes."""

import argparse
import itertools
import re
import statistics
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch
from bench.timing import machine, race, repeats_for, table
from bench.workloads import shrunk
from torch import Tensor
from torch.nn import functional

import strew.torch

ELEMENTS = (8_000, 70_000, 300_000, 2_000_000)
WIDTHS = (1, 4, 64, 1024)
LAYOUTS = ("rows", "columns", "transposed", "strided")
LONG_SECONDS, TOLERANCE = 50e-6, 1.2
TURN_SECONDS = 0.001

Call = Callable[[], object]
Cases = Iterator[tuple[str, Call]]


def matrix(length: int, width: int, layout: str) -> Tensor:
    """The indexed axis has this length. It is the last for "columns", and otherwise the first."""
    if width == 1:
        return torch.rand(length, 2)[:, 0] if layout == "strided" else torch.rand(length)
    if layout == "strided":
        return torch.rand(length, 2 * width)[:, :width]
    if layout == "rows":
        return torch.rand(length, width)
    return torch.rand(width, length) if layout == "columns" else torch.rand(width, length).T


def operators(count: int, width: int, layout: str) -> dict[str, Call]:
    """Each reads or updates `count` slices, among a quarter as many."""
    length, dim = count // 4 + 1, int(layout == "columns")
    data, src = matrix(length, width, layout), matrix(count, width, layout)
    index, cells = torch.randint(length, (count,)), torch.randint(length, src.shape)
    expanded = index if width == 1 else index.unsqueeze(1 - dim).expand_as(src)
    subscript, ones = (*[slice(None)] * dim, index), src.detach().clone().fill_(1)
    mask = torch.rand(src.shape) < 0.5
    return {
        "index_select": lambda: data.index_select(dim, index),
        "x[i]": lambda: data[subscript],
        "x[mask]": lambda: src[mask],
        "gather": lambda: data.gather(dim, cells),
        "gather, expanded": lambda: data.gather(dim, expanded),
        "index_add_": lambda: data.index_add_(dim, index, src),
        "index_add": lambda: data.index_add(dim, index, src),
        "index_copy_": lambda: data.index_copy_(dim, index, src),
        "index_fill_": lambda: data.index_fill_(dim, index, 1),
        "index_reduce_, amax": lambda: data.index_reduce_(dim, index, src, "amax"),
        "x[i] = v": lambda: data.__setitem__(subscript, src),
        "x[i] = 1": lambda: data.__setitem__(subscript, 1),
        "index_put_, accumulate": lambda: torch.ops.aten.index_put_(
            data, [*[None] * dim, index], src, True
        ),
        "scatter_": lambda: data.scatter_(dim, cells, src),
        "scatter_add_": lambda: data.scatter_add_(dim, cells, src),
        "scatter_add_, expanded": lambda: data.scatter_add_(dim, expanded, src),
        "scatter_reduce_, prod": lambda: data.scatter_reduce_(dim, cells, ones, "prod"),
        "scatter_reduce, mean": lambda: data.scatter_reduce(dim, expanded, src, "mean"),
    }


def sweep(shrink: int) -> Iterator[tuple[str, dict[str, Call]]]:
    for elements, width, layout in itertools.product(ELEMENTS, WIDTHS, LAYOUTS):
        count = shrunk(shrink, elements) // width
        if count and (width > 1 or layout in ("rows", "strided")):
            yield f"{count:,} of width {width}, {layout}", operators(count, width, layout)


def small_calls() -> Cases:
    calls = operators(8, 4, "rows")
    for name in ("x[i]", "x[i] = v", "index_select", "gather", "index_add_", "scatter_add_"):
        yield f"`{name}`, 8 rows of 4", calls[name]
    yield "`index_fill_`, 8 rows of 4", calls["index_fill_"]
    yield "`index_reduce_`, amax, 8 rows of 4", calls["index_reduce_, amax"]


def reads(shrink: int) -> Cases:
    images = torch.rand(shrunk(shrink, 64), 3, 64, 64).contiguous(memory_format=torch.channels_last)
    order = torch.randperm(len(images))
    yield "`index_select` of a channels-last (64, 3, 64, 64)", lambda: images.index_select(0, order)
    rows, index = torch.rand(2708, 64), torch.randint(2708, (shrunk(shrink, 10_556),))
    yield "`index_select`, 10,556 rows of a (2708, 64)", lambda: rows.index_select(0, index)


def backward_passes(shrink: int) -> Cases:
    """Tokens follow Zipf's law, as words do."""
    for words, width, count in ((1000, 64, 4096), (30_000, 128, 65_536), (50_257, 768, 8192)):
        size = shrunk(shrink, words)
        weight = torch.rand(size, width, requires_grad=True)
        tokens = torch.multinomial(1 / torch.arange(1, size + 1), shrunk(shrink, count), True)
        offsets = torch.arange(0, len(tokens), 16)
        outputs = {"`Embedding`": functional.embedding(tokens, weight, padding_idx=0)} | {
            f"`EmbeddingBag`, {mode}": functional.embedding_bag(tokens, weight, offsets, mode=mode)
            for mode in ("sum", "mean")
        }
        for name, out in outputs.items():
            call = partial(torch.autograd.grad, out, weight, torch.rand_like(out), True)
            yield f"Backward of {name}, {count:,} tokens, ({words:,}, {width})", call


def measure(
    calls: dict[str, Call], rounds: int, turn_seconds: float = TURN_SECONDS
) -> dict[str, tuple[float, float]]:
    """The seconds of each call with the drop-in off, and with it on."""
    switches = (strew.torch.disable, strew.torch.enable)
    repeats = {name: repeats_for(call, turn_seconds) for name, call in calls.items()}

    def turn(name: str) -> None:
        for _ in range(repeats[name]):
            calls[name]()

    turns = {(switch, name): partial(turn, name) for switch in switches for name in calls}
    seconds = race(turns, rounds, prepare=lambda key: key[0](), pause=0)
    strew.torch.disable()
    return {
        name: (seconds[switches[0], name] / count, seconds[switches[1], name] / count)
        for name, count in repeats.items()
    }


def sweep_table(pattern: str, shrink: int, rounds: int) -> str:
    ratios = defaultdict(list)
    for shape, every in sweep(shrink):
        calls = {
            name: call for name, call in every.items() if re.search(pattern, f"{name}: {shape}")
        }
        seconds = measure(calls, rounds)
        # Among so many, some meet a slow spell of the machine.
        slow = {name: calls[name] for name, (off, on) in seconds.items() if on > TOLERANCE * off}
        for name, (off, on) in (seconds | measure(slow, 9 * rounds)).items():
            print(f"{name}: {shape}  {off * 1e6:.0f}  {on * 1e6:.0f}  {off / on:.2f}x", flush=True)
            if off >= LONG_SECONDS:
                ratios[name].append((off / on, shape))
    rows = [
        [
            f"`{name}`",
            str(len(found)),
            f"{statistics.geometric_mean(ratio for ratio, _ in found):.2f}x",
            str(sum(ratio * TOLERANCE < 1 for ratio, _ in found)),
            "{:.2f}x, {}".format(*min(found)),
        ]
        for name, found in ratios.items()
    ]
    return table(["Operator", "Calls", "Speed-up", "Over 1.2x the time", "Least"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes by this")
    parser.add_argument("--rounds", type=int, default=1, help="turns in the sweep; others take 9x")
    parser.add_argument("--output", type=Path, default=Path("build/bench"))
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "index_reduce")  # PyTorch calls it a beta.
    torch.manual_seed(0)
    rows = []
    for name, call in (*small_calls(), *reads(args.shrink), *backward_passes(args.shrink)):
        if re.search(args.pattern, name):
            off, on = measure({name: call}, 9 * args.rounds, 5 * TURN_SECONDS)[name]
            rows.append([name, f"{off * 1e6:.1f}", f"{on * 1e6:.1f}", f"{off / on:.2f}x"])
            print(*rows[-1], sep="  ", flush=True)
    args.output.mkdir(parents=True, exist_ok=True)
    (args.output / "drop_in.md").write_text(
        f"{machine(torch.get_num_threads())}; PyTorch {torch.__version__}.\n\n"
        f"{table(['Call', 'PyTorch, µs', 'Drop-in, µs', 'Speed-up'], rows)}\n"
        f"{sweep_table(args.pattern, args.shrink, args.rounds)}"
    )


if __name__ == "__main__":
    main()
