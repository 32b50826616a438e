"""Plots of a comparison and of a transfer report."""

from typing import Any

import numpy as np

from sshda.study.intervals import Estimate
from sshda.study.plots.base import GREY, Display, legend, line_styles, literal, name_rows
from sshda.study.standings import Standings
from sshda.study.tables import interval_text
from sshda.study.verdict import Verdict

_MOST_CURVES = 6


class AccuracyDisplay(Display):
    """A score against labels per class: `AccuracyDisplay(comparison).plot()`. Give `task` if there are several.

    With one number of labels, or with more than six methods, each method has a row of its own instead of a curve.
    """

    def __init__(self, comparison: Standings, task: str | None = None, *, scoring: str | None = None) -> None:
        self.comparison, self.task, self.scoring = comparison, task, scoring
        self._names = [name for name in comparison.methods if name not in comparison.settings]
        self._has_rows = len(comparison.shots) == 1 or len(self._names) > _MOST_CURVES
        if self._has_rows:
            self.size = (8.0, 1.4 + len(self._names) * (0.2 + 0.08 * len(comparison.shots)))

    def _draw(self, ax: Any) -> None:
        result, shots = self.comparison, self.comparison.shots
        curves = {
            name: [result.score(name, count, self.task, scoring=self.scoring) for count in shots]
            for name in self._names
        }
        if self._has_rows:
            rows, handles = np.array(name_rows(ax, self._names)), {}
            for index, style in enumerate(line_styles(len(shots))):
                means, errors = _means_and_errors([curve[index] for curve in curves.values()])
                places = rows + 0.6 * (index - (len(shots) - 1) / 2) / len(shots)
                bars = ax.errorbar(means, places, xerr=errors, capsize=2, markersize=5, **style | {"linestyle": ""})
                handles[result.labels_text(shots[index])] = bars
            for row in rows[::2]:
                ax.axhspan(row - 0.5, row + 0.5, color=GREY, alpha=0.07, linewidth=0)
            if len(shots) > 1:
                legend(ax, handles)
            ax.set_xlabel(_axis_label(result, self.scoring))
            ax.grid(axis="x", alpha=0.25)
        else:
            _draw_curves(ax, shots, curves)
            ax.set(xlabel="labelled rows per class", ylabel=_axis_label(result, self.scoring))
        labels = "by number of labels" if len(shots) > 1 else f"with {result.labels_text(shots[0])}"
        title = f"{result.score_kind(self.scoring).heading} {labels}"
        ax.set_title(literal(f"{self.task}: {title}" if self.task else title))


class SensitivityDisplay(Display):
    """A score against a swept parameter, as in the paper's Figure 3: `SensitivityDisplay(comparison, "rho").plot()`.

    There is a curve for each task and number of labels, and for each method unless `method` names one.
    """

    def __init__(
        self, comparison: Standings, parameter: str, method: str | None = None, *, scoring: str | None = None
    ) -> None:
        self.comparison, self.parameter, self.scoring = comparison, parameter, scoring
        self._settings = {
            name: setting
            for name, setting in comparison.settings.items()
            if setting.parameter == parameter and (method is None or method.lower() == setting.method.lower())
        }
        if not self._settings:
            swept = sorted({f"{each.method}.{each.parameter}" for each in comparison.settings.values()})
            raise ValueError(f"The comparison swept {swept}, and not {parameter!r} of {method or 'any method'}.")

    def _draw(self, ax: Any) -> None:
        result = self.comparison
        methods = list(dict.fromkeys(each.method for each in self._settings.values()))
        values = list({str(each.value): each.value for each in self._settings.values()}.values())
        is_numeric = all(type(each) in (int, float) and np.isfinite(each) for each in values)
        ticks = [str(each) for each in (sorted(values) if is_numeric else values)]
        names = {(each.method, str(each.value)): name for name, each in self._settings.items()}
        curves = {
            ", ".join(filter(None, [method, task, result.labels_text(shots)])): [
                result.score(names[method, tick], shots, task, scoring=self.scoring)
                if (method, tick) in names
                else Estimate()
                for tick in ticks
            ]
            for method in methods
            for task in result.tasks
            for shots in result.shots
        }
        if is_numeric and min(values) > 0:
            is_wide = max(values) >= 16 * min(values)
            _draw_curves(ax, sorted(values), curves, "log" if is_wide else "linear")
        else:
            _draw_curves(ax, range(len(ticks)), curves)
            ax.set_xticklabels(map(literal, ticks))
        ax.set_ylabel(_axis_label(result, self.scoring))
        ax.set(xlabel=literal(self.parameter), title=literal(f"Sensitivity to {self.parameter}"))


class TransferDisplay(Display):
    """The real source's lead over each control, with its interval: `TransferDisplay(report).plot()`."""

    size = (8.0, 3.2)

    def __init__(self, report: Verdict) -> None:
        if not report.gains:
            raise ValueError(f"This report has nothing to draw. {report.explanation}")
        self.report = report

    def _draw(self, ax: Any) -> None:
        gains, kind = self.report.gains, self.report.score_kind
        for row, gain in zip(name_rows(ax, list(gains)), gains.values(), strict=True):
            color = "#0969da" if gain.low > 0 else "#bc4c00" if gain.high < 0 else GREY
            ax.errorbar(gain.mean, row, xerr=gain.high - gain.mean, fmt="o", capsize=3, color=color)
            text = interval_text(gain, kind.digits) if gain.trials else "failed"
            ax.text(1.02, row, text, transform=ax.get_yaxis_transform(), va="center", color=color)
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set_xlabel(literal(f"lead of the real source in {kind.label}, with its 95 % interval"))
        ax.set_title(literal(f"{self.report.method}: {self.report.verdict}"))


def _axis_label(result: Standings, scoring: str | None) -> str:
    return literal(f"{result.score_kind(scoring).label} ± standard error")


def _draw_curves(ax: Any, x: Any, curves: dict[str, list[Estimate]], scale: str = "linear") -> None:
    """Curves are set slightly apart, so that their error bars do not hide each other."""
    ax.set_xscale(scale)
    x, handles = np.array(x, float), {}
    along, back = (np.log, np.exp) if scale == "log" else (np.asarray, np.asarray)
    step = min(0.012, 0.07 / len(curves)) * np.ptp(along(x))
    for index, ((name, curve), style) in enumerate(zip(curves.items(), line_styles(len(curves)), strict=True)):
        shifted = back(along(x) + step * (index - (len(curves) - 1) / 2))
        handles[name] = ax.errorbar(shifted, *_means_and_errors(curve), capsize=3, **style)
    ax.set_xticks(x, [f"{each:.4g}" for each in x])
    ax.minorticks_off()
    ax.grid(axis="y", alpha=0.25)
    legend(ax, handles)


def _means_and_errors(estimates: list[Estimate]) -> tuple[list[float], list[float]]:
    return [each.mean for each in estimates], [float(np.nan_to_num(each.standard_error)) for each in estimates]
