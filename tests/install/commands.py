"""Running the tools that a user would run."""

import os
import subprocess


def run(*command, **environment):
    """Returns the standard output. A failure shows all that the command printed."""
    result = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **{name: str(value) for name, value in environment.items()}},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, f"{command} failed:\n{result.stdout}\n{result.stderr}"
    return result.stdout


def build_with_cmake(source, build, *definitions):
    run("cmake", "-S", source, "-B", build, "-DCMAKE_BUILD_TYPE=Release", *definitions)
    run("cmake", "--build", build)
