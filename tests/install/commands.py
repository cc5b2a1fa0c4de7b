"""Running the tools that a user would run."""

import os
import shlex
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
    """Follows CMAKE_ARGS, as pip does, so that ccache sees the same flags in every build."""
    options = ["-DCMAKE_BUILD_TYPE=Release", *shlex.split(os.environ.get("CMAKE_ARGS", ""))]
    run("cmake", "-S", source, "-B", build, *options, *definitions)
    run("cmake", "--build", build)
