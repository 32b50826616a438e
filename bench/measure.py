"""Time and memory."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psutil


def best_seconds(call: Callable[[], object], budget: float = 1.0) -> float:
    """The least time of as many calls as fit in about `budget` seconds, and of two at least.

    It first lets the last caller's BLAS threads stop spinning.
    """
    time.sleep(0.15)
    times: list[float] = []
    while len(times) < 2 or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


@contextmanager
def peak_memory() -> Iterator[Callable[[], int]]:
    """Gives a function for how far the resident size rose inside the block, in bytes, sampled every 5 ms."""
    process, done = psutil.Process(), threading.Event()
    before = peak = process.memory_info().rss

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.005):
            peak = max(peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield lambda: peak - before
    finally:
        done.set()
        watcher.join()
