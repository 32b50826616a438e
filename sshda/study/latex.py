"""A table as LaTeX floats that fit a page, with no package but booktabs."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from sshda.study.layout import Grid, Text, column_blocks

_ESCAPES = str.maketrans(
    {symbol: f"\\{symbol}" for symbol in "&%$#_{}"}
    | {symbol: f"{{{symbol}}}" for symbol in "[]*"}  # after a line's end, these would be read as its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {symbol: f"${symbol}$" for symbol in "<>|"}
)
_PADDING = 4  # points on each side of a column
_MOST_LINES = 42  # in one float, which leaves room for its caption on the shortest standard page
_RULES = 2  # the lines that a block's rules and the space below it take
_NAME_LENGTH = 28  # the characters of a row's name on one line
_HEAD_LENGTH = 12


def escape(text: str) -> str:
    return re.sub(r"(?<![^ (])-(?=\d)", "$-$", text.translate(_ESCAPES))


def floats(grid: Grid, caption: str, label: str, width: float) -> str:
    """Blocks of columns stand below each other, and go on in a further float when the page is full."""
    pages: list[list[str]] = []
    lines = _MOST_LINES
    for block in column_blocks(grid, width + 2 * _PADDING, _width):
        head = [_head_lines(column) for column in zip(*block, strict=True)]
        body = [[_lines(name, _NAME_LENGTH), *([each] for each in row)] for name, *row in block[1:]]
        for rows in _runs(body, _MOST_LINES - _RULES - _height(head)):
            needed = _RULES + _height(head) + sum(map(_height, rows))
            if (lines := lines + needed) > _MOST_LINES:
                pages.append([])
                lines = needed
            pages[-1].append(_tabular(head, rows))
    captions = [rf"\caption{{{caption}}}" + "\n" + rf"\label{{{label}}}"]
    captions += [r"\addtocounter{table}{-1}\caption[]{continued}"] * (len(pages) - 1)
    style = rf"\centering\small\setlength{{\tabcolsep}}{{{_PADDING}pt}}"
    return "".join(
        "\n".join([r"\begin{table}[htbp]", above, style, "\n\\par\\medskip\n".join(tabulars), r"\end{table}", ""])
        for above, tabulars in zip(captions, pages, strict=True)
    )


def _tabular(head: list[list[Text]], rows: list[list[list[Text]]]) -> str:
    def stacked(lines: list[Text], side: str, place: str) -> str:
        texts = [rf"\textbf{{{escape(each.text)}}}" if each.bold else escape(each.text) for each in lines]
        joined = r" \\ ".join(texts)
        return rf"\begin{{tabular}}[{place}]{{@{{}}{side}@{{}}}}{joined}\end{{tabular}}" if len(texts) > 1 else joined

    def line(row: list[list[Text]], place: str) -> str:
        return " & ".join(stacked(cell, "r" if index else "l", place) for index, cell in enumerate(row)) + r" \\"

    opening = rf"\begin{{tabular}}{{@{{}}l{'r' * (len(head) - 1)}@{{}}}}"
    body = (line(row, "t") for row in rows)
    return "\n".join([opening, r"\toprule", line(head, "b"), r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])


def _runs(rows: list[list[list[Text]]], most: int) -> Iterator[list[list[list[Text]]]]:
    run: list[list[list[Text]]] = []
    for row in rows:
        if run and sum(map(_height, [*run, row])) > most:
            yield run
            run = []
        run.append(row)
    yield run


def _height(row: list[list[Text]]) -> int:
    return max(1, *map(len, row))


def _lines(cell: Text, length: int) -> list[Text]:
    return [cell._replace(text=line) for line in textwrap.wrap(cell.text, length, break_on_hyphens=False)]


def _head_lines(column: Sequence[Text]) -> list[Text]:
    """A heading is wrapped to the length of its longest word or cell."""
    head, *body = column
    longest = max([_HEAD_LENGTH, *map(len, head.text.split()), *(len(each.text) for each in body)])
    return _lines(head, min(_NAME_LENGTH, longest))


def _width(column: Sequence[Text]) -> float:
    lines = [*_head_lines(column), *(line for each in column[1:] for line in _lines(each, _NAME_LENGTH))]
    return 2 * _PADDING + max(map(_points, lines), default=0)


def _points(line: Text) -> float:
    """No less than the line's width in 9-point Computer Modern, which is wider than Times."""

    def of(character: str) -> float:
        if character in " .,:;!'()[]fijlrt":
            return 3.7
        if character in "MW":
            return 9.6
        return 4.7 if character.isdigit() else 5.2 if character.islower() and character not in "mw" else 7.8

    return sum(map(of, line.text)) * (1.16 if line.bold else 1)
