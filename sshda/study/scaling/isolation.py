"""One fit in a fresh process, which this one watches, so that nothing that the fit does can end the study.

The process is loky's, which can receive a notebook's classes. It is not a worker of loky's pool, since the pool takes
one that grows by a few hundred megabytes for leaking, and replaces it.
"""

import pickle
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import psutil
from joblib.externals.loky.backend.process import LokyProcess
from joblib.externals.loky.backend.reduction import dumps
from joblib.externals.loky.backend.utils import kill_process_tree
from threadpoolctl import threadpool_limits

from sshda.labels import Codes
from sshda.runtime.memory import size_text
from sshda.study.curves import DONE, FAILED, KILLED, OUT_OF_MEMORY, OUT_OF_TIME, Point
from sshda.study.pool import Sample
from sshda.study.trials import describe
from sshda.study.variants import Variant

Recipe = Callable[[], tuple[Sample, Codes]]
"""Makes a sample, and the classes of its test rows."""

_PERIOD = 0.005  # seconds between looks at the memory


def fit_apart(
    variant: Variant, recipe: Recipe, threads: int, seconds: float, memory: float
) -> tuple[Point, Codes | None]:
    """The fit's measures, and its answers for the test rows. It is stopped beyond `seconds`, or `memory` bytes."""
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
    pipe, far_end = Pipe()
    process = LokyProcess(target=_fit, args=(far_end, threads), env=limits)
    with far_end:
        process.start()
    try:
        pipe.send_bytes(dumps((variant, recipe)))
        before, _ = _watch(pipe, process, np.inf, memory)
        (elapsed, predicted, accuracy), peak = _watch(pipe, process, seconds, memory)
        return Point(DONE, elapsed, max(0, peak - before) / 2**20, accuracy), predicted
    except _Ended as ended:
        return ended.args[0], None
    except (EOFError, ConnectionError, psutil.NoSuchProcess):
        return Point(KILLED, message="Its process died, as after a crash or when the system runs out of memory."), None
    except Exception as error:
        return _failure(error), None
    finally:
        kill_process_tree(process)
        pipe.close()


class _Ended(Exception):
    """Carries the point of a fit that gave no answers."""


def _failure(error: BaseException) -> Point:
    if isinstance(error, MemoryError):
        return Point(OUT_OF_MEMORY, message=str(error) or "An allocation failed.")
    return Point(FAILED, message=describe(error))


def _watch(pipe: Connection, process: LokyProcess, seconds: float, memory: float) -> tuple[Any, int]:
    """The next message from the process, and the most bytes that it held until then."""
    watched, deadline, peak = psutil.Process(process.pid), time.monotonic() + seconds, 0
    while True:
        has_message = pipe.poll(_PERIOD)
        peak = max(peak, watched.memory_info().rss)
        if peak > memory:
            raise MemoryError(f"It was stopped beyond {size_text(memory)}.")
        if has_message:
            if isinstance(message := pipe.recv(), Point):
                raise _Ended(message)
            return message, peak
        if not process.is_alive():  # its own children may hold the pipe open
            raise EOFError
        if time.monotonic() > deadline:
            raise _Ended(Point(OUT_OF_TIME, message=f"It was stopped after {seconds:g} s."))


def _fit(pipe: Connection, threads: int) -> None:
    """In the fresh process. It sends its size when the fit starts, then the results, and waits to be ended."""
    try:
        run, truth = _prepare(*pickle.loads(pipe.recv_bytes()))
        with threadpool_limits(threads):
            pipe.send(psutil.Process().memory_info().rss)
            fit = run()
        pipe.send((fit.seconds, fit.answers.predicted, 100 * float(np.mean(fit.answers.predicted == truth))))
    except (Exception, SystemExit, KeyboardInterrupt) as error:
        pipe.send(_failure(error))
    with suppress(EOFError, KeyboardInterrupt):
        pipe.recv_bytes()


def _prepare(variant: Variant, recipe: Recipe) -> tuple[Callable[[], Any], Codes]:
    sample, truth = recipe()
    return variant.prepare(sample), truth
