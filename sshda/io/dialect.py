"""How a delimited text file is laid out, judged from its first lines."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import TextIO

import pyarrow as pa

from sshda.io.classes import clean
from sshda.io.columns import Roles, assign_roles
from sshda.io.dataset import Request

_HEAD_LINES = 100
_HEAD_CELLS = 20_000
_DELIMITERS = "\t;|, "  # a comma or a space may also stand inside a number or a name, so they come last
_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,234 is either of two numbers


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    decimal: str
    header_lines: int  # the header, and all that stands above it
    longest_line: int
    roles: Roles


def open_text(path: Path) -> TextIO:
    """UTF-8 text, decompressed if the name says so."""
    return io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig", newline="")


def find_dialect(path: Path, request: Request) -> Dialect:
    with open_text(path) as text:
        lines = list(islice(text, _HEAD_LINES))
    known = [request.label or "label", *(name for name in islice(request.columns or (), 1) if isinstance(name, str))]
    anchors = {clean(name).casefold() for name in known}
    delimiter = _find_delimiter(lines, anchors)
    rows = list(_split(lines, delimiter))
    if len(rows) < 2:
        raise ValueError("The file needs a row of column names and at least one row of data.")

    start = _find_header([cells for _, cells in rows], anchors)
    header_lines, header = rows[start]
    body = [cells for _, cells in rows[start + 1 :]]
    if not body:
        raise ValueError("No row of data stands below the column names.")
    if _is_data(header) and anchors.isdisjoint(clean(cell).casefold() for cell in header):
        raise ValueError(f"Line {header_lines} holds numbers where the column names should be. Add a row of names.")
    if all(len(cells) == len(header) + 1 for cells in body):
        # R's write.table gives the row names no heading; other programs end each row with a delimiter.
        ends_empty = not any(cells[-1].strip() for cells in body)
        has_row_names = len({cells[0] for cells in body}) == len(body) and lines[header_lines].startswith('"')
        header = ["", *header] if has_row_names else [*header, ""] if ends_empty else header

    roles = assign_roles(header, request)
    for i, name in enumerate(roles.names[1:], 1):
        if not name and any(cell.strip() for cells in body for cell in cells[i : i + 1]):
            raise ValueError(f"Column {i + 1} holds values but has no name. Name it, or delete it.")
    cells = (row[i].strip() for row in body if len(row) == len(header) for i in roles.features)
    decimal = request.decimal or _find_decimal(list(islice(cells, _HEAD_CELLS)), delimiter)
    return Dialect(delimiter, decimal, header_lines, max(map(len, lines)), roles)


def _split(lines: Sequence[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the number of its last line."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))


def _find_delimiter(lines: list[str], anchors: set[str]) -> str:
    """The first delimiter that sets a known column name apart, or failing that, the first that most lines hold."""
    filled = [line for line in lines if line.strip()]
    common = [mark for mark in _DELIMITERS if 2 * sum(mark in line.strip("\r\n ") for line in filled) >= len(filled)]
    present = [mark for mark in _DELIMITERS[:-1] if any(mark in line for line in filled)]
    for mark in (*(mark for mark in common if mark != " "), *present):
        for line in filled:
            if mark in line and not anchors.isdisjoint(
                clean(cell.strip(' "\r\n')).casefold() for cell in line.split(mark)
            ):
                return mark
    return next(iter(common), ",")


def _find_header(rows: list[list[str]], anchors: set[str]) -> int:
    """The first row that is as wide as the table, and so no title. A known name in it settles the matter."""
    width = median_high(map(len, rows))
    filled = [sum(map(bool, map(str.strip, cells))) for cells in rows]
    wide = [i for i, cells in enumerate(rows) if len(cells) >= width - 1 and 2 * filled[i] > median_high(filled)]
    named = (i for i, cells in enumerate(rows) if not anchors.isdisjoint(clean(cell).casefold() for cell in cells))
    start = next((i for i in named if i in wide or filled[i] > 1), wide[0] if wide else 0)
    return next((i for i in wide if i < start and _is_data(rows[i])), start)  # data is never passed over as a title


def _is_data(cells: list[str]) -> bool:
    """Whether a row is mostly numbers, other than the 0, 1, 2 … with which pandas heads unnamed columns."""
    numbers = [cell for cell in map(str.strip, cells) if _NUMBER.fullmatch(cell)]
    return 2 * len(numbers) >= len(cells) and numbers != list(map(str, range(len(numbers))))


def _find_decimal(cells: list[str], delimiter: str) -> str:
    marked = [cell for cell in cells if ("." in cell or "," in cell) and _NUMBER.fullmatch(cell)]
    for cell in marked:
        if not _GROUPED.fullmatch(cell):
            return "," if "," in cell else "."
    for cell in marked:
        if "," in cell or delimiter == ";":
            raise ValueError(
                f"The mark in {cell!r} may set off decimals or thousands. Name the decimal mark with --decimal, "
                "and write numbers without thousands separators."
            )
    return "," if delimiter == ";" else "."
