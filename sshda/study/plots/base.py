"""What all displays share."""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

import numpy as np

from sshda.lazy import optional_import

Self = TypeVar("Self", bound="Display")

GREY = "#59636e"
MOST_CLASS_NAMES = 20
_MARKERS = "osD^vPX"
_DASHES = ("-", "--", ":")


class Display(ABC):
    """`plot` draws, and leaves the axes in `ax_` and their figure in `figure_`."""

    size: tuple[float, float] = (8.0, 4.2)

    def plot(self: Self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new pyplot figure."""
        if ax is None:
            _, ax = optional_import("matplotlib.pyplot", "plot").subplots(figsize=self.size, layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
        self._draw(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    @abstractmethod
    def _draw(self, ax: Any) -> None: ...


def name_rows(ax: Any, names: list[str]) -> range:
    ax.set_yticks(range(len(names)), list(map(literal, names)))
    ax.set_ylim(len(names) - 0.5, -0.5)
    return range(len(names))


def legend(ax: Any, handles: dict[str, Any]) -> None:
    # Before matplotlib 3.10, a legend drops a name that begins with an underscore.
    names = [literal(f" {name}" if name.startswith("_") else name) for name in handles]
    size = "medium" if len(names) <= 14 else "small"
    ax.legend(
        handles.values(),
        names,
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        frameon=False,
        fontsize=size,
        handlelength=3,
    )


def colors(count: int) -> Any:
    from matplotlib import colormaps

    if count > 20:
        return colormaps["turbo"](np.linspace(0, 1, count))
    return colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)][:count])


def line_styles(count: int) -> list[dict[str, Any]]:
    """Any two lines differ in colour, and beyond five also in their dashes or markers."""
    return [
        {"color": color, "marker": _MARKERS[index % len(_MARKERS)], "linestyle": _DASHES[index // 5 % len(_DASHES)]}
        for index, color in enumerate(colors(count))
    ]


def literal(text: str) -> str:
    """Between dollar signs, matplotlib would read a name as a formula."""
    return text.replace("$", r"\$")
