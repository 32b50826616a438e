"""What a scaling study found, as tables and plots."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from sshda.study.curves import DONE, FAILED, QUANTITIES, SKIPPED, Curves, Point
from sshda.study.page import Result, file_names
from sshda.study.plots.scaling import ScalingDisplay
from sshda.study.tables import Cell, Table


class ScalingStudy(Curves, Result):
    """What `sshda.scaling_study` found. `print` and notebooks show its tables, and `write` saves them with its plots.

    Attributes
    ----------
    points : dict
        `points[sweep][method][value]` is a `Point`.
    sweeps, methods : list of str
    base : dict
        The sizes that a sweep leaves alone.
    failures : list of str
        The fits that raised an exception.
    inputs, notes : list of str
        The notes say which fits were stopped or killed.
    """

    FILES = file_names("scaling")

    def __init__(self, points: dict[str, dict[str, dict[int, Point]]], base: dict[str, int], inputs: list[str]) -> None:
        super().__init__(points, base)
        self.inputs, self.notes, self.failures = inputs, [], []
        for sweep, method, value, point in self._every_point():
            if point.status not in (DONE, SKIPPED):
                line = f"{method} at {value:,} {_words(sweep)}: {point.status}. {point.message}"
                (self.failures if point.status == FAILED else self.notes).append(line)

    def table(self, quantity: str = "seconds", sweep: str | None = None) -> Table:
        """One of "seconds", "mib" and "accuracy", against one size. The default is the first that was swept."""
        sweep = self.check_sweep(sweep or self.sweeps[0])
        title, label = QUANTITIES[self.check_quantity(quantity)]
        curves = self.points[sweep]
        columns = [f"{value:,}" for value in curves[self.methods[0]]]
        rows = [[_cell(point, quantity) for point in points.values()] for points in curves.values()]
        if quantity != "accuracy":
            columns.append("exponent")
            for row, method in zip(rows, self.methods, strict=True):
                slope = self.exponent(method, quantity, sweep)
                row.append(Cell("" if math.isnan(slope) else f"{slope:.1f}", {quantity: slope}))
        return Table(f"{title} against {_words(sweep)}: {label}", "method", self.methods, columns, rows)

    def _every_point(self) -> Iterator[tuple[str, str, int, Point]]:
        for sweep, curves in self.points.items():
            for method, points in curves.items():
                yield from ((sweep, method, *each) for each in points.items())

    def _opening(self) -> tuple[str, str]:
        sizes = ", ".join(f"{_words(name)} {value:,}" for name, value in self.base.items())
        return "Scaling study", (
            f"Each figure is one first fit in a fresh process. One size varies at a time, from these: {sizes}. "
            "Exponents are fitted to a curve's last three points."
        )

    def _tables(self) -> list[Table]:
        return [self.table(quantity, sweep) for sweep in self.sweeps for quantity in QUANTITIES]

    def _displays(self) -> Iterator[Any]:
        return (ScalingDisplay(self, quantity, sweep) for sweep in self.sweeps for quantity in ("seconds", "mib"))

    def _records(self) -> Iterator[Sequence[Any]]:
        yield "sweep", "method", *self.base, *Point._fields
        for sweep, method, value, point in self._every_point():
            yield sweep, method, *(self.base | {sweep: value}).values(), *point


def _cell(point: Point, quantity: str) -> Cell:
    value = getattr(point, quantity)
    digits = 1 if quantity == "accuracy" else 0 if quantity == "mib" or value >= 100 else 1 if value >= 10 else 2
    text = f"{value:,.{digits + (quantity == 'seconds' and value < 1)}f}"
    return Cell(text if point.status == DONE else point.status, {quantity: value})


def _words(size: str) -> str:
    return size.replace("_", " ")
