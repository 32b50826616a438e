"""Threads, memory and progress bars."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

_CGROUP = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12, "ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` allows.

    None means every core that the process may use, within its CPU quota and within OMP_NUM_THREADS, by which joblib
    and cluster schedulers share cores among their workers. Negative values count back from all cores, as in joblib.
    """
    if n_jobs is None:
        shared = os.environ.get("OMP_NUM_THREADS", "")
        return min(int(shared), _cores()) if shared.isdigit() and int(shared) > 0 else _cores()
    if n_jobs == 0:
        raise ValueError("n_jobs must not be 0: use None for all cores, or 1 for one.")
    return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


class _BlasLimit:
    """BLAS's thread count belongs to the process: of calls that overlap, the last to end restores it."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._wanted: list[int] = []
        self._original: Any = None

    @contextmanager
    def __call__(self, threads: int) -> Iterator[None]:
        with self._lock:
            self._wanted.append(threads)
            limiter = _blas().limit(limits=min(self._wanted))
            self._original = self._original or limiter
        try:
            yield
        finally:
            with self._lock:
                self._wanted.remove(threads)
                if self._wanted:
                    _blas().limit(limits=min(self._wanted))
                else:
                    self._original.restore_original_limits()
                    self._original = None


blas_threads = _BlasLimit()
"""`with blas_threads(n):` holds NumPy's and SciPy's BLAS to n threads."""


def available_memory() -> int:
    """Bytes that can still be allocated without swapping or passing a container's limit."""
    import psutil

    return min([psutil.virtual_memory().available, *_container_headroom()])


def require_memory(needed: float, what: str, advice: str, budget: int | None = None) -> None:
    """Raise `MemoryError` now if `what` needs more bytes than `budget`, by default all that is available."""
    if budget is None and needed < 2**24:  # not worth asking the system
        return
    budget = available_memory() if budget is None else budget
    if needed > budget:
        raise MemoryError(f"{what} needs about {size_text(needed)}, but {size_text(budget)} is available. {advice}")


def parse_size(size: float | str) -> int:
    """Bytes, from a number or from text such as "2GiB" or "500 MB"."""
    if not isinstance(size, str):
        return int(size)
    match = re.fullmatch(r"(\d+\.?\d*) *([kmgt]i?|)b?", size.strip().lower())
    if not match:
        raise ValueError(f"max_memory must be a number of bytes or a size such as '2GiB', not {size!r}.")
    return int(float(match[1]) * _UNITS[match[2]])


def size_text(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"


def progress(steps: Iterable[T], verbose: bool, label: str, total: int | None = None) -> Iterable[T]:
    """`steps`, behind a progress bar on standard error if `verbose`."""
    if not verbose:
        return steps
    from tqdm import tqdm

    return tqdm(steps, desc=label, total=total)


@cache
def _cores() -> int:
    return cpu_count()


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)

    return ThreadpoolController().select(user_api="blas")


def _container_headroom() -> Iterator[int]:
    """What each enclosing control group, of either version, still allows. Its file cache can be reclaimed."""
    if not _MEMBERSHIP.exists():
        return
    layouts = {
        "": ("memory.max", "memory.current", "inactive_file"),
        "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
    }
    for line in _MEMBERSHIP.read_text().splitlines():
        _, controller, path = line.split(":", 2)
        if controller not in layouts:
            continue
        limit_file, usage_file, cache_key = layouts[controller]
        group = Path(path.lstrip("/"))
        for folder in (_CGROUP / controller / level for level in (group, *group.parents)):
            if (folder / limit_file).exists() and (limit := (folder / limit_file).read_text().strip()) != "max":
                statistics = dict(row.split() for row in (folder / "memory.stat").read_text().splitlines())
                yield max(0, int(limit) - int((folder / usage_file).read_text()) + int(statistics.get(cache_key, 0)))
