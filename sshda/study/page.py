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

from sshda.lazy import optional_import
from sshda.runtime.output import atomic_write
from sshda.study.tables import Table, csv_text, escape_markdown, slug, wrap
from sshda.version import __version__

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
table + table { margin-top: 1em; }
table { border-collapse: collapse; min-width: 70%; font-variant-numeric: tabular-nums; }
caption { text-align: left; padding-bottom: 0.4em; color: #59636e; }
th, td { text-align: right; padding: 0.25em 0.8em; border-bottom: 1px solid #d1d9e0; }
th { border-bottom-color: #1f2328; vertical-align: bottom; }
td + td { white-space: nowrap; }
th:first-child, td:first-child { text-align: left; padding-left: 0; }
li { color: #59636e; }
</style>"""


def file_names(stem: str) -> tuple[str, ...]:
    return f"{stem}.html", f"{stem}.csv", f"{stem}.md", f"{stem}.tex", f"{stem}_fits.csv"


class Result(ABC):
    """A heading, a summary, the inputs, plots, tables and notes."""

    FILES: ClassVar[tuple[str, ...]]
    inputs: list[str]
    notes: list[str]
    failures: list[str]

    @abstractmethod
    def table(self) -> Table: ...

    @abstractmethod
    def _opening(self) -> tuple[str, str]:
        """The heading and the summary."""

    @abstractmethod
    def _tables(self) -> list[Table]: ...

    @abstractmethod
    def _displays(self) -> Iterator[Any]: ...

    @abstractmethod
    def _records(self) -> Iterator[Sequence[Any]]:
        """A header, and a row for each fit."""

    def _remarks(self) -> list[str]:
        return self.failures + self.notes

    def __repr__(self) -> str:
        tables = map(Table.to_text, self._tables())
        return "\n\n".join([*map(wrap, self._opening()), *tables, *map(wrap, self._remarks())])

    def _repr_html_(self) -> str:
        heading, summary = map(html.escape, self._opening())
        tables = (f"<div>{table.to_html()}</div>" for table in self._tables())
        return "\n".join([f"<p><b>{heading}</b></p>\n<p>{summary}</p>", *tables, _list(self._remarks())])

    def to_frame(self) -> Any:
        """A pandas data frame with a row for each fit."""
        columns, *rows = self._records()
        return optional_import("pandas", "data").DataFrame(rows, columns=columns)

    def to_html(self) -> str:
        """One page that needs no other file and runs no script. Its plots need matplotlib."""
        return self._page(self._figures())

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write the `FILES` into a folder, which is made if need be, and return the path of the page.

        They are the page, the main table as CSV, all tables as Markdown and as LaTeX, and a CSV row for each fit. With
        matplotlib, each plot is also written as PDF and PNG, into a folder named like the page with `_plots`.
        """
        Path(folder).mkdir(parents=True, exist_ok=True)
        page, main_csv, markdown, latex, fits = (Path(folder, name) for name in self.FILES)
        tables, figures = self._tables(), self._figures()
        heading, summary = map(escape_markdown, self._opening())
        inputs, notes = (
            "".join(f"- {escape_markdown(line)}\n" for line in lines) for lines in (self._inputs(), self._remarks())
        )
        labels = _distinct([f"tab:{page.stem}-{slug(table.title)}" for table in tables])
        _write(fits, csv_text(self._records()))
        _write(main_csv, self.table().to_csv())
        _write(latex, "\n".join(table.to_latex(label=label) for table, label in zip(tables, labels, strict=True)))
        _write(markdown, "\n".join([f"# {heading}\n\n{summary}\n", inputs, *map(Table.to_markdown, tables), notes]))
        _write(page, self._page(figures))
        plots = page.with_name(f"{page.stem}_plots")
        for figure, name in zip(figures, _distinct([slug(_title(each)) for each in figures]), strict=True):
            plots.mkdir(exist_ok=True)
            for kind, metadata in {"pdf": {"CreationDate": None}, "png": {}}.items():
                with atomic_write(plots / f"{name}.{kind}", binary=True) as file:
                    figure.savefig(file, format=kind, dpi=150, metadata=metadata)
        return page

    def _inputs(self) -> list[str]:
        return [*self.inputs, f"Made with sshda {__version__}."]

    def _figures(self) -> list[Any]:
        """Drawn without pyplot, so that no window opens and no figure is left behind."""
        if not find_spec("matplotlib"):
            return []
        from matplotlib.figure import Figure

        return [each.plot(Figure(each.size, layout="constrained").add_subplot()).figure_ for each in self._displays()]

    def _page(self, figures: list[Any]) -> str:
        heading, summary = map(html.escape, self._opening())
        tables = [f"<div>{table.to_html()}</div>" for table in self._tables()]
        hint = [] if find_spec("matplotlib") else ["This page has plots if the extra sshda[plot] is installed."]
        return "\n".join(
            [
                _HEAD,
                f"<title>{heading}</title>\n<h1>{heading}</h1>\n<p>{summary}</p>",
                _list(self._inputs()),
                *tables[:1],
                *map(_image, figures),
                *tables[1:],
                f"{_list(self._remarks() + hint)}\n</html>\n",
            ]
        )


def _write(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text)


def _list(lines: list[str]) -> str:
    return f"<ul>{''.join(f'<li>{html.escape(line)}</li>' for line in lines)}</ul>"


def _distinct(names: list[str]) -> list[str]:
    return [name if names.count(name) == 1 else f"{name}-{index + 1}" for index, name in enumerate(names)]


def _title(figure: Any) -> str:
    return figure.axes[0].get_title()


def _image(figure: Any) -> str:
    from matplotlib import rc_context

    svg = io.BytesIO()
    with rc_context({"svg.fonttype": "none"}):  # the browser's fonts cover scripts that matplotlib's do not
        figure.savefig(svg, format="svg", metadata={"Date": None})
    data = base64.b64encode(svg.getvalue()).decode()
    return f'<img alt="{html.escape(_title(figure))}" src="data:image/svg+xml;base64,{data}">'
