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

from sshda.lazy import optional_import
from sshda.runtime.output import spreadsheet_text
from sshda.study import latex
from sshda.study.intervals import Estimate
from sshda.study.layout import Grid, Text, column_blocks

_LINE = 100  # characters in a line of text, and about as many on the page
_GAP = 3


class Cell(NamedTuple):
    """What people read, and the unrounded numbers behind it."""

    text: str
    numbers: Mapping[str, float]
    bold: bool = False


@dataclass(frozen=True, repr=False)
class Table:
    """Results by row and column. `print` shows it as text, and a notebook as HTML.

    Names are escaped for each format, so that they stay text. In text, HTML and LaTeX, columns that would run off the
    page continue in a further block below.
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
        parts = [wrap(self.title)]
        for block in column_blocks(self._grid(), _LINE, lambda column: _longest(column) + _GAP):
            first, *widths = map(_longest, zip(*block, strict=True))
            head, *body = (
                (" " * _GAP).join([name.ljust(first), *map(str.rjust, texts, widths)]).rstrip()
                for name, *texts in _shown(block, str, "{}")
            )
            parts.append("\n".join([head, "-" * len(head), *body]))
        return "\n\n".join(parts)

    def to_markdown(self) -> str:
        """A pipe table, under the title."""
        head, *body = (f"| {' | '.join(row)} |" for row in _shown(self._grid(), escape_markdown, "**{}**"))
        return "\n".join([escape_markdown(self.title), "", head, "|:---|" + "---:|" * len(self.columns), *body, ""])

    def to_latex(self, caption: str | None = None, label: str | None = None, width: float = 345) -> str:
        """A `table` environment for the booktabs package, or several if it would not fit one page.

        Parameters
        ----------
        caption : str, optional
            LaTeX. By default, the title.
        label : str, optional
            By default, "tab:" and the words of the title.
        width : float, default=345
            Of the text, in points. The default is that of the `article` class; a column of two has about 240.
        """
        caption = latex.escape(self.title) if caption is None else caption
        return latex.floats(self._grid(), caption, f"tab:{slug(self.title)}" if label is None else label, width)

    def to_csv(self) -> str:
        """Unrounded, with a column for each number of a cell. One that is missing is empty."""
        return csv_text(self._records())

    def to_frame(self) -> Any:
        """The numbers of `to_csv` as a pandas data frame, with the rows' names as its index."""
        (corner, *columns), *rows = self._records()
        pandas = optional_import("pandas", "data")
        return pandas.DataFrame([row[1:] for row in rows], pandas.Index(self.rows, name=corner), columns)

    def to_html(self) -> str:
        """A `table` element for each block of columns."""

        def width(column: Sequence[Text]) -> int:
            return max([*map(len, column[0].text.split()), _longest(column[1:])]) + _GAP

        caption = f"<caption>{html.escape(self.title)}</caption>"
        lines: list[str] = []
        for block in column_blocks(self._grid(), _LINE, width):
            head, *body = _shown(block, html.escape, "<b>{}</b>")
            lines += [f"<table>{'' if lines else caption}", f"<tr><th>{'</th><th>'.join(head)}</th></tr>"]
            lines += [*(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in body), "</table>"]
        return "\n".join(lines)

    __repr__ = to_text
    _repr_html_ = to_html

    def _grid(self) -> Grid:
        def line(text: str, bold: bool = False) -> Text:
            return Text(" ".join(text.split()), bold)

        body = [
            [line(name), *(line(cell.text, cell.bold) for cell in row)]
            for name, row in zip(self.rows, self.cells, strict=True)
        ]
        return [[line(self.corner), *map(line, self.columns)], *body]

    def _records(self) -> list[list[Any]]:
        fields = [
            (index, key)
            for index in range(len(self.columns))
            for key in dict.fromkeys(key for row in self.cells for key in row[index].numbers)
        ]
        body = (
            [name, *(row[index].numbers.get(key, math.nan) for index, key in fields)]
            for name, row in zip(self.rows, self.cells, strict=True)
        )
        return [[self.corner, *(f"{self.columns[index]}: {key}" for index, key in fields)], *body]


def score_cell(score: Estimate, trials: int, digits: int = 1, over_trials: bool = False) -> Cell:
    error = score.trial_error if over_trials else score.standard_error
    text = f"{score.mean:.{digits}f}" + ("" if math.isnan(error) else f" ± {error:.{digits}f}")
    return Cell(_marked(text, score, trials), {"mean": score.mean, "standard error": error})


def recall_cell(recall: Estimate) -> Cell:
    """A small class may be tested in only some trials, or in none."""
    cell = score_cell(recall, recall.trials)
    return cell if recall.trials else cell._replace(text="")


def difference_cell(difference: Estimate, trials: int, digits: int = 1) -> Cell:
    numbers = {"mean": difference.mean, "low": difference.low, "high": difference.high}
    text = _marked(interval_text(difference, digits), difference, trials)
    return Cell(text, numbers, difference.low * difference.high > 0)


def interval_text(difference: Estimate, digits: int = 1) -> str:
    mean, low, high = (f"{each:+.{digits}f}" for each in (difference.mean, difference.low, difference.high))
    return mean if math.isnan(difference.low) else f"{mean} ({low} to {high})"


def slug(title: str) -> str:
    """The first words of a title, for a label or a file's name."""
    return "-".join(re.findall(r"[a-z0-9]+", title.lower())[:12])[:80]


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(
        [spreadsheet_text(cell) if isinstance(cell, str) else cell if cell == cell else "" for cell in row]
        for row in rows
    )
    return text.getvalue()


def wrap(paragraph: str) -> str:
    return textwrap.fill(paragraph, _LINE)


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|#$~])", r"\\\1", html.escape(text, quote=False))


def _shown(grid: Grid, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    return [[(bold if each.bold else "{}").format(escape(each.text)) for each in row] for row in grid]


def _longest(column: Sequence[Text]) -> int:
    return max((len(each.text) for each in column), default=0)


def _marked(text: str, result: Estimate, trials: int) -> str:
    if result.trials == 0:
        return "failed"
    return text if result.trials == trials else f"{text} [{result.trials} of {trials}]"
