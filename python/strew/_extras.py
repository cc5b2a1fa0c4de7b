"""Says what to install when an optional package is missing or too old."""

import importlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

# Each package shares its name with an extra in pyproject.toml, which has the same bound.
OLDEST = {"torch": (2, 10), "onnxruntime": (1, 19), "dask": (2025, 1), "jax": (0, 5)}


def require_version(package: ModuleType) -> None:
    name, version = package.__name__, package.__version__
    # A build from a checkout without tags has no number, and is given the benefit of the doubt.
    numbers = re.match(r"(\d+)\.(\d+)", version)
    if numbers and tuple(map(int, numbers.groups())) < OLDEST[name]:
        wanted = ".".join(map(str, OLDEST[name]))
        raise ImportError(
            f"strew needs {name} {wanted} or later, not {version}: pip install '{name}>={wanted}'",
            name=name,
        )


@contextmanager
def _naming_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise type(error)(
            f"{error}. Install strew with its '{extra}' extra: pip install 'strew[{extra}]'",
            name=error.name,
        ) from error


@contextmanager
def requires_extra(extra: str) -> Iterator[None]:
    """Wraps the imports of an optional package."""
    with _naming_extra(extra):
        package = importlib.import_module(extra)
    require_version(package)
    with _naming_extra(extra):
        yield
