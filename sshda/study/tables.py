"""A table of results, as text, Markdown, LaTeX, CSV and HTML."""

import csv
import html
import io
import math
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sshda.runtime.output import spreadsheet_text
from sshda.study.intervals import Estimate

_LATEX = str.maketrans(
    {symbol: f"\\{symbol}" for symbol in "&%$#_{}"}
    | {symbol: f"{{{symbol}}}" for symbol in "[]*"}  # after a line's end, these would be read as its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {symbol: f"${symbol}$" for symbol in "<>|"}
)


class Cell(NamedTuple):
    """What people read, and the unrounded numbers behind it."""

    text: str
    numbers: Mapping[str, float]
    bold: bool = False


@dataclass(frozen=True, repr=False)
class Table:
    """Results by row and column. `print` shows it as text, and a notebook as HTML.

    Names are escaped for each format, so that they stay text.
    """

    title: str
    corner: str
    rows: Sequence[str]
    columns: Sequence[str]
    cells: Sequence[Sequence[Cell]]

    def transposed(self, corner: str = "") -> "Table":
        """With methods as columns, as papers print them."""
        cells = list(zip(*self.cells, strict=True))
        return replace(self, corner=corner, rows=self.columns, columns=self.rows, cells=cells)

    def to_text(self) -> str:
        """Aligned columns, under the title."""
        grid = self._grid(str, "{}")
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        lines = ["   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in grid]
        return "\n".join([wrap(self.title), "", lines[0], "-" * len(lines[0]), *lines[1:]])

    def to_markdown(self) -> str:
        """A pipe table, under the title."""
        head, *body = (f"| {' | '.join(row)} |" for row in self._grid(escape_markdown, "**{}**"))
        return "\n".join([escape_markdown(self.title), "", head, "|:---|" + "---:|" * len(self.columns), *body, ""])

    def to_latex(self) -> str:
        """A `table` environment, for the booktabs package."""
        head, *body = (" & ".join(row) + r" \\" for row in self._grid(_escape_latex, r"\textbf{{{}}}"))
        opening = [r"\begin{table}", r"\centering", rf"\caption{{{_escape_latex(self.title)}}}"]
        tabular = [rf"\begin{{tabular}}{{l{'r' * len(self.columns)}}}", r"\toprule", head, r"\midrule", *body]
        return "\n".join([*opening, *tabular, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])

    def to_csv(self) -> str:
        """Unrounded, with a column for each number of a cell. One that is missing is empty."""
        fields = [
            (index, key)
            for index in range(len(self.columns))
            for key in dict.fromkeys(key for row in self.cells for key in row[index].numbers)
        ]
        head = [self.corner, *(f"{self.columns[index]}: {key}" for index, key in fields)]
        body = (
            [name, *(row[index].numbers.get(key, "") for index, key in fields)]
            for name, row in zip(self.rows, self.cells, strict=True)
        )
        return csv_text([head, *body])

    def to_html(self) -> str:
        """A `table` element."""
        head, *body = self._grid(html.escape, "<b>{}</b>")
        lines = [f"<tr><th>{'</th><th>'.join(head)}</th></tr>"]
        lines += [f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in body]
        return "\n".join([f"<table><caption>{html.escape(self.title)}</caption>", *lines, "</table>"])

    __repr__ = to_text
    _repr_html_ = to_html

    def _grid(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        def show(text: str, is_bold: bool = False) -> str:
            text = escape(" ".join(text.split()))
            return bold.format(text) if is_bold else text

        body = [
            [show(name), *(show(cell.text, cell.bold) for cell in row)]
            for name, row in zip(self.rows, self.cells, strict=True)
        ]
        return [[show(self.corner), *map(show, self.columns)], *body]


def accuracy_cell(accuracy: Estimate, trials: int, over_trials: bool = False) -> Cell:
    error = accuracy.trial_error if over_trials else accuracy.standard_error
    text = f"{accuracy.mean:.1f}" + ("" if math.isnan(error) else f" ± {error:.1f}")
    return Cell(_marked(text, accuracy, trials), {"mean": accuracy.mean, "standard error": error})


def difference_cell(difference: Estimate, trials: int) -> Cell:
    numbers = {"mean": difference.mean, "low": difference.low, "high": difference.high}
    return Cell(_marked(interval_text(difference), difference, trials), numbers, difference.low * difference.high > 0)


def interval_text(difference: Estimate) -> str:
    bounds = "" if math.isnan(difference.low) else f" ({difference.low:+.1f} to {difference.high:+.1f})"
    return f"{difference.mean:+.1f}{bounds}"


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(
        [spreadsheet_text(cell) if isinstance(cell, str) else cell if cell == cell else "" for cell in row]
        for row in rows
    )
    return text.getvalue()


def wrap(paragraph: str) -> str:
    return textwrap.fill(paragraph, 100)


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|#$~])", r"\\\1", html.escape(text, quote=False))


def _escape_latex(text: str) -> str:
    return text.translate(_LATEX)


def _marked(text: str, result: Estimate, trials: int) -> str:
    if result.trials == 0:
        return "failed"
    return text if result.trials == trials else f"{text} [{result.trials} of {trials}]"
