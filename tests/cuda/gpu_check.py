"""Build, test and time the CUDA back end on a GPU, with no network. See docs/cuda.md."""

import argparse
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOTAL_SECONDS = 530

# A stage is stopped at its limit, so that one that hangs leaves time for the rest.
STAGE_SECONDS = {
    "build": 200,
    "compare": 100,
    "sanitize": 60,
    "interop": 120,
    "torch": 60,
    "bench-gpu": 100,
    "bench-cpu": 200,
}

Command = Sequence[str | Path]


class Check:
    def __init__(self, output: Path, rehearsing: bool) -> None:
        self.output, self.rehearsing = output, rehearsing
        self.kind = "simulated" if rehearsing else "gpu"
        self.build = ROOT / "build" / ("cuda" if rehearsing else "cuda-native")
        self.site = self.build / "site"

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
        gpu_bench: Command = [sys.executable, "-m", "bench.gpu", "--output", self.output]
        cpu_bench = [sys.executable, "-m", "bench.cpu", "--peers", "torch,numpy", "--quick"]
        if self.rehearsing:
            cpu_bench.append("^50 updates$")
        stages: dict[str, list[Command]] = {
            "build": self.build_commands(),
            "compare": [[tests, "--percent", "40"]],
            "sanitize": [
                [*memcheck, tests, "--percent", "2", "compare_in_miniature", "hot_row_with"],
                [*racecheck, tests, "hot_row_with"],
            ],
            "interop": [[*simulate, *pytest, "tests/cuda/python"]],
            "torch": [[*pytest, "tests/torch/test_cuda.py", *["--collect-only"] * self.rehearsing]],
            "bench-gpu": [[*gpu_bench, *["--rehearse"] * self.rehearsing]],
            "bench-cpu": [
                [*cpu_bench, "--threads", str(threads), "--output", self.output / f"cpu-{threads}"]
                for threads in (16, 4, 1)  # if time runs out, any machine can give the last
            ],
        }
        return stages[stage]

    def build_commands(self) -> list[Command]:
        jobs = str(os.cpu_count())
        offline = ["--no-index", "--no-build-isolation", "--no-deps"]
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", *offline]
        return [
            ["cmake", "-S", "tests/cuda", "-B", self.build, "-DCMAKE_BUILD_TYPE=Release"],
            ["cmake", "--build", self.build, "--parallel", jobs, "--target", f"{self.kind}_tests"],
            [*pip, f"--config-settings=build-dir={self.build}-package", "--target", self.site, "."],
        ]

    def environment(self) -> dict[str, str]:
        paths = [str(self.site), *filter(None, [os.environ.get("PYTHONPATH")])]
        return {
            **os.environ,
            "STREW_CUDA": str(not self.rehearsing),
            # A rehearsal has no native GPU, and shares its CMake cache with test-cuda-host.
            **({} if self.rehearsing else {"CUDAARCHS": "native"}),
            "PYTHONPATH": os.pathsep.join(paths),
            "PYTHONUNBUFFERED": "1",
        }

    def say(self, text: str) -> None:
        print(text, end="", flush=True)
        with (self.output / "log.txt").open("a") as log:
            log.write(text)

    def succeeds(self, command: Command, deadline: float) -> bool:
        self.say(f"$ {' '.join(map(str, command))}\n")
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
        except FileNotFoundError as error:
            self.say(f"{error}\n")
            return False
        timer = threading.Timer(
            deadline - time.monotonic(), os.killpg, [process.pid, signal.SIGKILL]
        )
        timer.start()
        try:
            for line in process.stdout or ():
                self.say(line)
            return process.wait() == 0
        finally:
            timer.cancel()
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)

    def run(self, stage: str, final_deadline: float) -> str:
        deadline = min(time.monotonic() + STAGE_SECONDS[stage], final_deadline)
        outcome = "passed"
        for command in self.commands(stage):
            if time.monotonic() < deadline and self.succeeds(command, deadline):
                continue
            if time.monotonic() >= deadline:
                return "ran out of time"
            outcome = "failed"
            if stage == "build":  # the commands of the others do not depend on each other
                break
        return outcome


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

    check = Check(arguments.output.resolve(), arguments.rehearse)
    check.output.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + TOTAL_SECONDS
    outcomes = {}
    # Every stage needs the build, which costs little once it is up to date.
    for stage in dict.fromkeys(["build", *(arguments.stages or STAGE_SECONDS)]):
        check.say(f"== {stage}: commit {commit}, GPU {card}\n")
        start = time.monotonic()
        outcomes[stage] = check.run(stage, deadline)
        seconds = round(time.monotonic() - start)
        record = {"commit": commit, "card": card, "outcome": outcomes[stage], "seconds": seconds}
        with (check.output / "stages.jsonl").open("a") as records:
            print(json.dumps({"stage": stage, **record}), file=records)
        if outcomes["build"] != "passed":
            break
    check.say("".join(f"{stage:10} {outcome}\n" for stage, outcome in outcomes.items()))
    return int(set(outcomes.values()) != {"passed"})


if __name__ == "__main__":
    sys.exit(main())
