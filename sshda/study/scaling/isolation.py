"""One fit in a fresh process, which this one watches, so that nothing that the fit does can end the study."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

import numpy as np
import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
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
_prepared: dict[str, Any] = {}  # in the fresh process, between its two calls


def fit_apart(
    variant: Variant, recipe: Recipe, threads: int, seconds: float, memory: float
) -> tuple[Point, Codes | None]:
    """The fit's measures, and its answers for the test rows. It is stopped beyond `seconds`, or `memory` bytes."""
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
    executor = ProcessPoolExecutor(1, env=limits)
    try:
        process = psutil.Process(executor.submit(_process_id).result())
        _watch(executor.submit(_prepare, variant, recipe), process, np.inf, memory)
        before = process.memory_info().rss
        (elapsed, predicted, accuracy), peak = _watch(executor.submit(_fit, threads), process, seconds, memory)
        return Point(DONE, elapsed, max(0, peak - before) / 2**20, accuracy), predicted
    except _OutOfTime:
        return Point(OUT_OF_TIME, message=f"It was stopped after {seconds:g} s."), None
    except MemoryError as error:
        return Point(OUT_OF_MEMORY, message=str(error) or "An allocation failed."), None
    except BrokenProcessPool as error:
        if "terminated" not in str(error):  # the estimator could not be rebuilt in the fresh process
            return Point(FAILED, message=" ".join(str(error.__cause__ or error).strip('"\n').splitlines()[-1:])), None
        return Point(KILLED, message="Its process died, as after a crash or when the system runs out of memory."), None
    except (Exception, SystemExit) as error:
        return Point(FAILED, message=describe(error)), None
    finally:
        executor.shutdown(kill_workers=True)


class _OutOfTime(Exception):
    pass


def _watch(call: Future[Any], process: psutil.Process, seconds: float, memory: float) -> tuple[Any, int]:
    """The call's result, and the most bytes that its process held."""
    deadline, peak = time.monotonic() + seconds, 0
    while True:
        is_done = wait([call], _PERIOD).done
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        if peak > memory:
            raise MemoryError(f"It was stopped beyond {size_text(memory)}.")
        if is_done:
            return call.result(), peak
        if time.monotonic() > deadline:
            raise _OutOfTime


def _process_id() -> int:
    return psutil.Process().pid


def _prepare(variant: Variant, recipe: Recipe) -> None:
    sample, truth = recipe()
    _prepared.update(fit=variant.prepare(sample), truth=truth)


def _fit(threads: int) -> tuple[float, Codes, float]:
    with threadpool_limits(threads):
        fit = _prepared["fit"]()
    return fit.seconds, fit.answers.predicted, 100 * float(np.mean(fit.answers.predicted == _prepared["truth"]))
