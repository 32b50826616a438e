"""The numbers of a scaling study."""

import math
from typing import NamedTuple

import numpy as np

DONE, SKIPPED, FAILED = "done", "skipped", "failed"
OUT_OF_TIME, OUT_OF_MEMORY, KILLED = "out of time", "out of memory", "killed"

QUANTITIES = {
    "seconds": ("Time", "seconds to fit"),
    "mib": ("Memory", "peak MiB beyond the input"),
    "accuracy": ("Accuracy", "accuracy (%)"),
}


class Point(NamedTuple):
    """One fit in a fresh process.

    Attributes
    ----------
    status : str
        "done", "out of time", "out of memory", "killed", "failed", or "skipped" if it was not tried.
    seconds : float
        To fit and to label the rows.
    mib : float
        The peak of resident memory beyond the input.
    accuracy : float
        Percent right on the rows whose labels were hidden.
    message : str
        Why it is not done.
    """

    status: str
    seconds: float = math.nan
    mib: float = math.nan
    accuracy: float = math.nan
    message: str = ""


class Curves:
    """`points[sweep][method][value]` is the fit at which one size has that value, and the others those of `base`."""

    def __init__(self, points: dict[str, dict[str, dict[int, Point]]], base: dict[str, int]) -> None:
        self.points, self.base = points, base
        self.sweeps, self.methods = list(points), list(next(iter(points.values())))

    def exponent(self, method: str, quantity: str = "seconds", sweep: str | None = None) -> float:
        """The slope on log-log axes over a curve's last three fits: 1 is linear growth, and 2 quadratic."""
        curves = {name.lower(): points for name, points in self.points[self.check_sweep(sweep)].items()}
        if method.lower() not in curves:
            raise ValueError(f"{method!r} is not among the methods studied: {self.methods}.")
        points = self.points[self.check_sweep(sweep)].get(method, curves[method.lower()])
        return exponent(points, self.check_quantity(quantity))

    def check_sweep(self, sweep: str | None) -> str:
        if sweep not in self.sweeps and (sweep is not None or len(self.sweeps) > 1):
            raise ValueError(f"Choose sweep from {self.sweeps}.")
        return sweep or self.sweeps[0]

    def check_quantity(self, quantity: str) -> str:
        if quantity not in QUANTITIES:
            raise ValueError(f"Choose quantity from {list(QUANTITIES)}.")
        return quantity


def exponent(points: dict[int, Point], quantity: str) -> float:
    values = [value for value, point in points.items() if point.status == DONE][-3:]
    if len(values) < 2:
        return math.nan
    least = 1 if quantity == "mib" else 1e-3  # below which a measure is noise
    measures = [max(getattr(points[value], quantity), least) for value in values]
    return float(np.polyfit(np.log(values), np.log(measures), 1)[0])
