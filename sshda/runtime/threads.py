"""How many threads a call may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

from joblib import cpu_count
from threadpoolctl import ThreadpoolController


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
        self._ceiling = 1  # the count before the first of those calls, which the user may have lowered

    @contextmanager
    def __call__(self, threads: int) -> Iterator[None]:
        with self._lock:
            if not self._wanted:
                self._ceiling = min((each.num_threads for each in _blas().lib_controllers), default=threads)
            self._wanted.append(threads)
            limiter = _blas().limit(limits=min(self._ceiling, *self._wanted))
            self._original = self._original or limiter
        try:
            yield
        finally:
            with self._lock:
                self._wanted.remove(threads)
                if self._wanted:
                    _blas().limit(limits=min(self._ceiling, *self._wanted))
                else:
                    self._original.restore_original_limits()
                    self._original = None


blas_threads = _BlasLimit()
"""`with blas_threads(n):` holds NumPy's and SciPy's BLAS to at most n threads. It never raises their count."""


@cache
def _cores() -> int:
    return cpu_count()


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)

    return ThreadpoolController().select(user_api="blas")
