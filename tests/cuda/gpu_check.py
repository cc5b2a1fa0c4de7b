"""Build, test and time the CUDA back end on a GPU, with no network. See docs/cuda.md."""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOTAL_SECONDS = 520
GRACE_SECONDS = 3

# The stages of a round run side by side, so one that measures time or free memory has its own.
# Each is stopped at its limit in seconds, so that one that hangs leaves time for the rest.
BUILD = {"build": 200, "package": 200}
ROUNDS = [
    dict.fromkeys(["compare", "memcheck", "racecheck", "interop", "torch", "cpu"], 150),
    {"streams": 60},
    {"bench-gpu": 120},
    {"bench-cpu": 200},
]
STAGE_SECONDS = {stage: limit for each in (BUILD, *ROUNDS) for stage, limit in each.items()}

CPU_PEERS = ("torch", "numpy", "onnxruntime", "jax", "numba")

Command = Sequence[str | Path]

interrupted = threading.Event()


class Check:
    def __init__(self, output: Path, rehearsing: bool, facts: dict[str, str]) -> None:
        self.output, self.rehearsing, self.facts = output, rehearsing, facts
        self.kind = "simulated" if rehearsing else "gpu"
        self.build = ROOT / "build" / ("cuda" if rehearsing else "cuda-native")
        self.site = self.build / "site"
        self.outcomes: dict[str, str] = {}
        self.printed: dict[str, list[str]] = defaultdict(list)
        self.writing = threading.Lock()

    def commands(self, stage: str) -> list[Command]:
        tests = self.build / self.kind / "tests"
        pytest = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
        sanitizer = ["compute-sanitizer", "--error-exitcode", "1", "--target-processes", "all"]
        memcheck = [] if self.rehearsing else [*sanitizer, "--tool", "memcheck"]
        # Only these of strew's kernels use shared memory, and racecheck can object to CUB's.
        own_blocks = ["--kernel-name", "kns=run_blocks"]
        racecheck = [] if self.rehearsing else [*sanitizer, "--tool", "racecheck", *own_blocks]
        simulate: Command = (
            ["tests/cuda/simulator/simulate", tests.parent] if self.rehearsing else []
        )
        streams = "tests/cuda/python/test_streams.py"
        targets = [f"{self.kind}_tests", "strew_tests"]
        stages: dict[str, list[Command]] = {
            "build": [
                ["cmake", "-S", "tests/cuda", "-B", self.build, "-DCMAKE_BUILD_TYPE=Release"],
                ["cmake", "--build", self.build, "--target", *targets],
            ],
            "package": [self.package_command()],
            "compare": [[tests, "--percent", "40"]],
            "memcheck": [
                [*memcheck, tests, "--percent", "2", "compare_in_miniature", "hot_row_with"]
            ],
            "racecheck": [[*racecheck, tests, "hot_row_with", "bins_of_every"]],
            "interop": [[*simulate, *pytest, "tests/cuda/python", "--ignore", streams]],
            "torch": [[*pytest, "tests/torch/test_cuda.py", *["--collect-only"] * self.rehearsing]],
            "cpu": [
                [self.build / "strew/tests/c/strew_tests", *["--percent", "5"] * self.rehearsing]
            ],
            "streams": [[*simulate, *pytest, streams]],
            "bench-gpu": [self.benchmark("gpu", *["--rehearse"] * self.rehearsing)],
            "bench-cpu": [self.cpu_benchmark()],
        }
        return stages[stage]

    def package_command(self) -> Command:
        """It yields to nvcc, whose few long compilations decide when the round ends."""
        offline = ["--no-index", "--no-build-isolation", "--no-deps"]
        pip = ["nice", sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", *offline]
        return [
            *pip,
            f"--config-settings=build-dir={self.build}-package",
            "--target",
            self.site,
            ".",
        ]

    def benchmark(self, name: str, *arguments: str) -> Command:
        return [sys.executable, "-m", f"bench.{name}", "--output", self.output, *arguments]

    def cpu_benchmark(self) -> Command:
        peers = ",".join(filter(find_spec, CPU_PEERS))
        options = ["--quick", f"--peers={peers}", f"--threads={cores()}"]
        benchmark = self.benchmark("cpu", *options, *["--shrink=1000"] * self.rehearsing)
        return ["env", "JAX_PLATFORMS=cpu", *benchmark]  # JAX would otherwise run on the GPU.

    def environment(self) -> dict[str, str]:
        paths = [str(self.site), *filter(None, [os.environ.get("PYTHONPATH")])]
        return {
            "CMAKE_BUILD_PARALLEL_LEVEL": str(cores()),
            **os.environ,
            "STREW_CUDA": "OFF",  # The package gets the back end that is built for the C tests.
            # A rehearsal has no native GPU, and shares its CMake cache with test-cuda-host.
            **({} if self.rehearsing else {"CUDAARCHS": "native"}),
            "PYTHONPATH": os.pathsep.join(paths),
            "PYTHONUNBUFFERED": "1",
        }

    def say(self, stage: str, line: str) -> None:
        text = f"{stage:9} | {line.rstrip()}"
        with self.writing, (self.output / "log.txt").open("a") as log:
            print(text, flush=True)
            print(text, file=log)
            self.printed[stage].append(line)

    def succeeds(self, stage: str, command: Command, deadline: float) -> bool:
        self.say(stage, f"$ {' '.join(map(str, command))}")
        try:
            process = subprocess.Popen(
                command,
                cwd=ROOT,
                env=self.environment(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                start_new_session=True,
            )
        except OSError as error:
            self.say(stage, str(error))
            return False

        def relay() -> None:
            for line in process.stdout or ():
                self.say(stage, line)

        reader = threading.Thread(target=relay, daemon=True)
        reader.start()
        while process.poll() is None and time.monotonic() < deadline and not interrupted.is_set():
            time.sleep(0.05)
        in_time = process.returncode is not None
        # An interrupt comes first, at which pytest still reports the failures so far.
        for number in (signal.SIGINT, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, number)
            reader.join(GRACE_SECONDS)
        return in_time and process.returncode == 0

    def run(self, stage: str, final_deadline: float) -> None:
        start = time.monotonic()
        deadline = min(start + STAGE_SECONDS[stage], final_deadline)
        if all(
            time.monotonic() < deadline and self.succeeds(stage, command, deadline)
            for command in self.commands(stage)
        ):
            outcome = "passed"
        else:
            outcome = "failed" if time.monotonic() < deadline else "ran out of time"
        seconds = round(time.monotonic() - start)
        with self.writing, (self.output / "stages.jsonl").open("a") as records:
            record = {"stage": stage, **self.facts, "outcome": outcome, "seconds": seconds}
            print(json.dumps(record), file=records)
            self.outcomes[stage] = outcome
        self.say(stage, f"== {outcome} after {seconds} s")

    def run_side_by_side(self, stages: Sequence[str], deadline: float) -> None:
        with ThreadPoolExecutor(len(STAGE_SECONDS)) as pool:
            try:
                list(pool.map(lambda stage: self.run(stage, deadline), stages))
            except KeyboardInterrupt:  # The terminal does not reach the stages' own sessions.
                interrupted.set()
                raise

    def passes(self, stages: Sequence[str]) -> bool:
        """Every stage needs the build, which costs little once it is up to date."""
        deadline = time.monotonic() + TOTAL_SECONDS
        self.run_side_by_side(list(BUILD), deadline)
        if set(self.outcomes.values()) == {"passed"}:
            # A copy would be a second simulated device, beside the one that a rehearsal loads.
            link = self.site / "strew" / "libstrew_cuda.so"
            link.unlink(missing_ok=True)
            link.symlink_to(self.build / self.kind / link.name)
            for each in ROUNDS:
                self.run_side_by_side([stage for stage in each if stage in stages], deadline)
        # The end of the output tells the whole story, for a reader who sees no more of it.
        for stage, outcome in self.outcomes.items():
            for line in self.printed[stage][-1 if outcome == "passed" else -10 :]:
                self.say("summary", f"{stage:9} {line[:160]}")
        return set(self.outcomes.values()) == {"passed"}


def cores() -> int:
    return len(os.sched_getaffinity(0))


def ask(*command: str) -> str:
    """What a command prints, or "" if it is missing or fails."""
    try:
        return subprocess.check_output(
            command, cwd=ROOT, text=True, stderr=subprocess.DEVNULL
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"of {', '.join(STAGE_SECONDS)}; default: all")
    parser.add_argument("--output", type=Path, default=ROOT / "build" / "gpu-check")
    parser.add_argument("--commit", help="for a copy of the source that git does not know")
    parser.add_argument("--rehearse", action="store_true", help="use the CPU, to find typos")
    arguments = parser.parse_args()
    if unknown := set(arguments.stages) - set(STAGE_SECONDS):
        parser.error(f"no such stage: {', '.join(sorted(unknown))}")

    query = ["--query-gpu=name,driver_version", "--format=csv,noheader"]
    card = "none: a rehearsal" if arguments.rehearse else ask("nvidia-smi", *query)
    if not card:
        print("gpu-check needs an NVIDIA GPU, and nvidia-smi finds none", file=sys.stderr)
        return 1
    commit = arguments.commit or ask("git", "describe", "--always", "--dirty") or "unknown"

    facts = {"commit": commit, "card": card}
    check = Check(arguments.output.resolve(), arguments.rehearse, facts)
    check.output.mkdir(parents=True, exist_ok=True)
    check.say("start", f"commit {commit}, GPU {card}, {cores()} cores")
    return int(not check.passes(arguments.stages or list(STAGE_SECONDS)))


if __name__ == "__main__":
    sys.exit(main())
