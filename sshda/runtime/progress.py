"""Progress bars."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def progress(steps: Iterable[T], verbose: bool, label: str, total: int | None = None) -> Iterable[T]:
    """`steps`, behind a progress bar on standard error if `verbose`."""
    if not verbose:
        return steps
    from tqdm import tqdm

    return tqdm(steps, desc=label, total=total)
