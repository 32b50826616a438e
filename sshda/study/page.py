"""What the results of all studies share: printing, and writing as files and one self-contained page."""

import base64
import html
import io
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from sshda.runtime.output import atomic_write
from sshda.study.tables import Table, csv_text, escape_markdown, wrap

_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1f2328; background: #fff; max-width: 54em; margin: 2em auto;
       padding: 0 1em; }
h1 { font-size: 1.6em; line-height: 1.2; }
img { max-width: 100%; margin: 0.5em 0; }
div { overflow-x: auto; margin: 1.5em 0; }
table { border-collapse: collapse; min-width: 70%; font-variant-numeric: tabular-nums; }
caption { text-align: left; padding-bottom: 0.4em; color: #59636e; }
th, td { text-align: right; padding: 0.25em 0.8em; border-bottom: 1px solid #d1d9e0; }
th { border-bottom-color: #1f2328; vertical-align: bottom; }
td { white-space: nowrap; }
th:first-child, td:first-child { text-align: left; padding-left: 0; }
li { color: #59636e; }
</style>"""


def file_names(stem: str) -> tuple[str, ...]:
    return f"{stem}.html", f"{stem}.csv", f"{stem}.md", f"{stem}.tex", f"{stem}_fits.csv"


class Result(ABC):
    """A heading, a summary, plots, tables and notes."""

    FILES: ClassVar[tuple[str, ...]]
    notes: list[str]
    failures: list[str]

    @abstractmethod
    def _opening(self) -> tuple[str, str]:
        """The heading and the summary."""

    @abstractmethod
    def _tables(self) -> list[Table]:
        """The main one first."""

    @abstractmethod
    def _displays(self) -> Iterator[Any]: ...

    @abstractmethod
    def _records(self) -> Iterator[Sequence[Any]]:
        """A header, and a row for each fit."""

    def __repr__(self) -> str:
        tables = map(Table.to_text, self._tables())
        return "\n\n".join([*map(wrap, self._opening()), *tables, *map(wrap, self.failures + self.notes)])

    def to_html(self) -> str:
        """One page that needs no other file and runs no script. Its plots need matplotlib."""
        heading, summary = map(html.escape, self._opening())
        remarks = self.failures + self.notes
        if find_spec("matplotlib"):
            images = list(map(_image, self._displays()))
        else:
            images, remarks = (
                [],
                [*remarks, "This page has plots if matplotlib is installed: see the extra sshda[plot]."],
            )
        return "\n".join(
            [
                _HEAD,
                f"<title>{heading}</title>\n<h1>{heading}</h1>\n<p>{summary}</p>",
                *images,
                *(f"<div>{table.to_html()}</div>" for table in self._tables()),
                f"<ul>{''.join(f'<li>{html.escape(remark)}</li>' for remark in remarks)}</ul>\n</html>\n",
            ]
        )

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write the `FILES` into a folder, which is made if need be, and return the path of the page.

        They are the page, the main table as CSV, all tables as Markdown and as LaTeX, and a CSV row for each fit.
        """
        Path(folder).mkdir(parents=True, exist_ok=True)
        page, main_csv, markdown, latex, fits = (Path(folder, name) for name in self.FILES)
        tables = self._tables()
        heading, summary, *remarks = map(escape_markdown, [*self._opening(), *self.failures, *self.notes])
        _write(fits, csv_text(self._records()))
        _write(main_csv, tables[0].to_csv() if tables else "")
        _write(latex, "\n".join(map(Table.to_latex, tables)))
        notes = "".join(f"- {remark}\n" for remark in remarks)
        _write(markdown, "\n".join([f"# {heading}\n\n{summary}\n", *map(Table.to_markdown, tables), notes]))
        _write(page, self.to_html())
        return page


def _write(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text)


def _image(display: Any) -> str:
    """Drawn without pyplot, so that no window opens and no figure is left behind."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure, svg = Figure(display.size, layout="constrained"), io.BytesIO()
    display.plot(figure.add_subplot())
    with rc_context({"svg.fonttype": "none"}):  # the browser's fonts cover scripts that matplotlib's do not
        figure.savefig(svg, format="svg", metadata={"Date": None})
    data = base64.b64encode(svg.getvalue()).decode()
    return f'<img alt="{html.escape(display.ax_.get_title())}" src="data:image/svg+xml;base64,{data}">'
