"""The libraries of the formats that not everyone needs, and their many ways to report a damaged file."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise ImportError(f"This format needs the package {module}: pip install 'sshda[{extra}]'") from None


@contextmanager
def reading_as(kind: str) -> Iterator[None]:
    try:
        yield
    except (ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:
        raise ValueError(f"It cannot be read as {kind}: {str(error).rstrip('.')}.") from error
