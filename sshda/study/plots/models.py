"""Plots of a fitted model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sshda.source import Source
from sshda.study.plots.base import GREY, MOST_CLASS_NAMES, Display, colors, legend, literal
from sshda.study.spaces import CommonSpace, common_space

_MOST_POINTS = 2000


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
        ax.set(xlabel="round", ylabel=literal(self.quantity), title=literal(f"Convergence of {self.method}"))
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

        palette, handles = colors(len(space.classes)), {}
        for (name, rows, codes, style), chosen in zip(groups, drawn, strict=True):
            ax.scatter(*axes[:2, :-1] @ (rows[chosen] - center).T, c=palette[codes[chosen]], **style)
            handles[name] = ax.scatter([], [], color=GREY, **style)
        if len(palette) <= MOST_CLASS_NAMES:
            for label, color in zip(space.classes.tolist(), palette, strict=True):
                handles[f"class {label}"] = ax.scatter([], [], color=color, marker="s")
        first, second = 100 * lengths[:2] ** 2 / (lengths @ lengths or 1)
        ax.set_xlabel(f"first principal axis ({first:.0f} % of variance)")
        ax.set(ylabel=f"second principal axis ({second:.0f} %)", title="Both domains in the common space")
        legend(ax, handles)
