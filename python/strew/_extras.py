"""Names the extra to install when an optional package is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def requires_extra(extra: str) -> Iterator[None]:
    """Wraps the imports of an optional package, which shares its name with the extra."""
    try:
        yield
    except ImportError as error:
        raise type(error)(
            f"{error}. Install strew with its '{extra}' extra: pip install 'strew[{extra}]'",
            name=error.name,
        ) from error
