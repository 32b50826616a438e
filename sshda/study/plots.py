"""Plots, in the manner of scikit-learn's displays. matplotlib is imported only to draw."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from sshda.source import Source
from sshda.study.intervals import Estimate
from sshda.study.spaces import CommonSpace, common_space
from sshda.study.tables import interval_text

if TYPE_CHECKING:
    from sshda.study.comparison import Comparison
    from sshda.study.transfer import TransferReport

Self = TypeVar("Self", bound="Display")

_MARKERS = "osD^vPX"
_MOST_POINTS = 2000
_GREY = "#59636e"
_ACCURACY = "accuracy (%) ± standard error"


class Display(ABC):
    """`plot` draws, and leaves the axes in `ax_` and their figure in `figure_`."""

    size: ClassVar[tuple[float, float]] = (8.0, 4.2)

    def plot(self: Self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new pyplot figure."""
        if ax is None:
            try:
                from matplotlib import pyplot
            except ModuleNotFoundError as error:
                raise ImportError("Plots need matplotlib, which the extra sshda[plot] installs.") from error
            _, ax = pyplot.subplots(figsize=self.size, layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
        self._draw(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    @abstractmethod
    def _draw(self, ax: Any) -> None: ...


class AccuracyDisplay(Display):
    """Accuracy against labels per class: `AccuracyDisplay(comparison).plot()`. Give `task` if there are several."""

    def __init__(self, comparison: "Comparison", task: str | None = None) -> None:
        self.comparison, self.task = comparison, task

    def _draw(self, ax: Any) -> None:
        result, shots = self.comparison, self.comparison.shots
        names = [name for name in result.methods if name not in result.settings]
        curves = {name: [result.accuracy(name, count, self.task) for count in shots] for name in names}
        if len(shots) > 1:
            _draw_curves(ax, shots, curves)
            ax.set_xlabel("labelled rows per class")
            title = "Accuracy by number of labels"
        else:
            means, errors = _means_and_errors([curve[0] for curve in curves.values()])
            ax.errorbar(means, _name_rows(ax, names), xerr=errors, fmt="o", capsize=3)
            ax.set_xlabel(_ACCURACY)
            ax.grid(axis="x", alpha=0.25)
            title = f"Accuracy at {shots[0]} per class"
        ax.set_title(_literal(f"{self.task}: {title}" if self.task else title))


class SensitivityDisplay(Display):
    """Accuracy against a swept parameter, as in the paper's Figure 3: `SensitivityDisplay(comparison, "rho").plot()`.

    There is a curve for each task and number of labels, and for each method unless `method` names one.
    """

    def __init__(self, comparison: "Comparison", parameter: str, method: str | None = None) -> None:
        self.comparison, self.parameter = comparison, parameter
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
            ", ".join(filter(None, [method, task, f"{shots} per class"])): [
                result.accuracy(names[method, tick], shots, task) if (method, tick) in names else Estimate()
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
            ax.set_xticklabels(map(_literal, ticks))
        ax.set(xlabel=_literal(self.parameter), title=_literal(f"Sensitivity to {self.parameter}"))


class TransferDisplay(Display):
    """The real source's lead over each control, with its interval: `TransferDisplay(report).plot()`."""

    size = (8.0, 3.2)

    def __init__(self, report: "TransferReport") -> None:
        if not report.gains:
            raise ValueError(f"This report has nothing to draw. {report.explanation}")
        self.report = report

    def _draw(self, ax: Any) -> None:
        gains = self.report.gains
        for row, gain in zip(_name_rows(ax, list(gains)), gains.values(), strict=True):
            color = "#0969da" if gain.low > 0 else "#bc4c00" if gain.high < 0 else _GREY
            ax.errorbar(gain.mean, row, xerr=gain.high - gain.mean, fmt="o", capsize=3, color=color)
            text = interval_text(gain) if gain.trials else "failed"
            ax.text(1.02, row, text, transform=ax.get_yaxis_transform(), va="center", color=color)
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set_xlabel("lead of the real source, in points (95 % interval)")
        ax.set_title(_literal(f"{self.report.method}: {self.report.verdict}"))


class ConvergenceDisplay(Display):
    """What a loop recorded in each round: `ConvergenceDisplay.from_estimator(model)`."""

    def __init__(self, values: Sequence[float], quantity: str, method: str) -> None:
        self.values, self.quantity, self.method = values, quantity, method

    @classmethod
    def from_estimator(cls, estimator: Any, quantity: str | None = None, *, ax: Any = None) -> "ConvergenceDisplay":
        """Draw one entry of a fitted model's `history_`; by default, the first."""
        name = type(estimator).__name__
        if not (history := getattr(estimator, "history_", None)):
            raise ValueError(f"This {name} has no history_: it is not fitted, or its method has no loop.")
        quantity = quantity or next(iter(history))
        if quantity not in history:
            raise ValueError(f"The history_ of {name} has {list(history)}, and not {quantity!r}.")
        return cls(history[quantity], quantity, name).plot(ax)

    def _draw(self, ax: Any) -> None:
        values = np.asarray(self.values)
        ax.plot(np.arange(1, len(values) + 1), values, marker="o" if len(values) <= 30 else None)
        if len(values) and 0 < 100 * values.min() < values.max():
            ax.set_yscale("log")
        ax.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        ax.set(xlabel="round", ylabel=_literal(self.quantity), title=_literal(f"Convergence of {self.method}"))
        ax.grid(axis="y", alpha=0.25)


class CommonSpaceDisplay(Display):
    """Both domains in a model's common space, on its first two principal axes. At most 2,000 rows of each are drawn."""

    size = (8.0, 5.6)

    def __init__(self, space: CommonSpace) -> None:
        self.space = space

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any, *, source: Source, ax: Any = None) -> "CommonSpaceDisplay":
        """Draw a fitted model's space, given the arguments that it was fitted on."""
        return cls(common_space(estimator, X, y, source=source)).plot(ax)

    def _draw(self, ax: Any) -> None:
        space, rng = self.space, np.random.default_rng(0)
        groups: list[tuple[str, Any, Any, dict[str, Any]]] = [
            ("source", space.source, space.source_codes, {"marker": "x", "s": 22, "linewidths": 0.9, "alpha": 0.7}),
            ("target, predicted", *space.target_part(False), {"s": 12, "linewidths": 0, "alpha": 0.6}),
            ("target, labelled", *space.target_part(True), {"s": 55, "edgecolors": "black", "linewidths": 0.9}),
        ]
        drawn = [rng.permutation(len(rows))[:_MOST_POINTS] for _, rows, _, _ in groups]
        pooled = np.vstack([group[1][rows] for group, rows in zip(groups, drawn, strict=True)])
        center = pooled.mean(axis=0)
        _, lengths, axes = np.linalg.svd(np.pad(pooled - center, [(0, 0), (0, 1)]), full_matrices=False)

        colors, handles = _colors(len(space.classes)), {}
        for (name, rows, codes, style), chosen in zip(groups, drawn, strict=True):
            ax.scatter(*axes[:2, :-1] @ (rows[chosen] - center).T, c=colors[codes[chosen]], **style)
            handles[name] = ax.scatter([], [], color=_GREY, **style)
        if len(colors) <= 20:
            for label, color in zip(space.classes.tolist(), colors, strict=True):
                handles[f"class {label}"] = ax.scatter([], [], color=color, marker="s")
        first, second = 100 * lengths[:2] ** 2 / (lengths @ lengths or 1)
        ax.set_xlabel(f"first principal axis ({first:.0f} % of variance)")
        ax.set(ylabel=f"second principal axis ({second:.0f} %)", title="Both domains in the common space")
        _legend(ax, handles)


def _draw_curves(ax: Any, x: Any, curves: dict[str, list[Estimate]], scale: str = "linear") -> None:
    """Curves are set slightly apart, so that their error bars do not hide each other."""
    ax.set_xscale(scale)
    x, handles = np.array(x, float), {}
    along, back = (np.log, np.exp) if scale == "log" else (np.asarray, np.asarray)
    step = min(0.012, 0.07 / len(curves)) * np.ptp(along(x))
    for index, ((name, curve), color) in enumerate(zip(curves.items(), _colors(len(curves)), strict=True)):
        shifted = back(along(x) + step * (index - (len(curves) - 1) / 2))
        marker = _MARKERS[index % len(_MARKERS)]
        handles[name] = ax.errorbar(shifted, *_means_and_errors(curve), marker=marker, capsize=3, color=color)
    ax.set_xticks(x, [f"{each:.4g}" for each in x])
    ax.minorticks_off()
    ax.set_ylabel(_ACCURACY)
    ax.grid(axis="y", alpha=0.25)
    _legend(ax, handles)


def _means_and_errors(estimates: list[Estimate]) -> tuple[list[float], list[float]]:
    return [each.mean for each in estimates], [float(np.nan_to_num(each.standard_error)) for each in estimates]


def _name_rows(ax: Any, names: list[str]) -> range:
    ax.set_yticks(range(len(names)), list(map(_literal, names)))
    ax.set_ylim(len(names) - 0.5, -0.5)
    return range(len(names))


def _legend(ax: Any, handles: dict[str, Any]) -> None:
    # Before matplotlib 3.10, a legend drops a name that begins with an underscore.
    names = [_literal(f" {name}" if name.startswith("_") else name) for name in handles]
    size = "medium" if len(names) <= 14 else "small"
    ax.legend(handles.values(), names, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=size)


def _colors(count: int) -> Any:
    from matplotlib import colormaps

    if count > 20:
        return colormaps["turbo"](np.linspace(0, 1, count))
    return colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)][:count])


def _literal(text: str) -> str:
    """Between dollar signs, matplotlib would read a name as a formula."""
    return text.replace("$", r"\$")
