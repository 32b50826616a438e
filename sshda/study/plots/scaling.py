"""Plots of a scaling study."""

from typing import Any

import numpy as np

from sshda.study.curves import DONE, QUANTITIES, SKIPPED, Curves
from sshda.study.plots.base import Display, legend, line_styles, literal


class ScalingDisplay(Display):
    """Time or memory against one size, on log-log axes: `ScalingDisplay(study, "mib").plot()`.

    The legend gives each curve's exponent, and says where one ended in a failure. Give `sweep` if there are several.
    """

    def __init__(self, study: Curves, quantity: str = "seconds", sweep: str | None = None) -> None:
        self.study, self.quantity, self.sweep = study, study.check_quantity(quantity), study.check_sweep(sweep)

    def _draw(self, ax: Any) -> None:
        curves, handles, size = self.study.points[self.sweep], {}, self.sweep.replace("_", " ")
        for (method, points), style in zip(curves.items(), line_styles(len(curves)), strict=True):
            done = {value: getattr(point, self.quantity) for value, point in points.items() if point.status == DONE}
            name = method
            if self.quantity != "accuracy" and np.isfinite(
                slope := self.study.exponent(method, self.quantity, self.sweep)
            ):
                name += f", exponent {slope:.1f}"
            for value, point in points.items():
                if point.status not in (DONE, SKIPPED):
                    name += f"\n{point.status} at {value:,}"
                    break
            (handles[name],) = ax.plot(list(done), list(done.values()), markersize=4, **style)
        if any(point.status == DONE for points in curves.values() for point in points.values()):
            ax.set(xscale="log", yscale="linear" if self.quantity == "accuracy" else "log")
            ax.yaxis.set_major_formatter("{x:,g}")
        values = list(next(iter(curves.values())))
        ax.set_xticks(values, [f"{value:,}" for value in values], rotation=30 if len(values) > 5 else 0)
        ax.set_xticks([], minor=True)
        title, label = QUANTITIES[self.quantity]
        ax.set(xlabel=size, ylabel=label, title=literal(f"{title} against {size}"))
        ax.grid(alpha=0.25)
        legend(ax, handles)
