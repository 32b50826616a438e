"""How a delimited text file is laid out, judged from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

import pyarrow as pa

from sshda.io.classes import clean
from sshda.io.columns import Roles, assign_roles
from sshda.io.dataset import Request
from sshda.io.streams import Opener, open_text
from sshda.runtime.options import option
from sshda.tables.cells import GAPS
from sshda.tables.numerals import decimal_marks

NULLS = sorted({*GAPS, *map(str.upper, GAPS), "NaN"})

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
    numeric: list[int]  # the features that begin with plain numbers


def anchors_of(request: Request) -> set[str]:
    """Names that the header probably has."""
    known = [request.label or "label", request.id, *islice(request.columns or (), 1)]
    return {clean(name).casefold() for name in known if isinstance(name, str)}


def is_named(cells: Iterable[str], anchors: set[str]) -> bool:
    return not anchors.isdisjoint(clean(cell).casefold() for cell in cells)


def find_dialect(opener: Opener, request: Request, delimiter: str | None) -> Dialect:
    with open_text(opener) as text:
        lines = list(islice(text, _HEAD_LINES))
    anchors = anchors_of(request)
    delimiter = delimiter or _find_delimiter(lines, anchors)
    rows = list(_split(lines, delimiter))
    if len(rows) < 2:
        raise ValueError("The file needs a row of column names and at least one row of data.")

    start = _find_header([cells for _, cells in rows], anchors)
    header_lines, header = rows[start]
    body = [cells for _, cells in rows[start + 1 :]]
    if not body:
        raise ValueError("No row of data stands below the column names.")
    if _is_data(header) and not is_named(header, anchors):
        raise ValueError(f"Line {header_lines} holds numbers where the column names should be. Add a row of names.")
    if all(len(cells) == len(header) + 1 for cells in body):
        # R's write.table gives the row names no heading; other programs end each row with a delimiter.
        ends_empty = not any(cells[-1].strip() for cells in body)
        has_row_names = len({cells[0] for cells in body}) == len(body) and lines[header_lines].startswith('"')
        header = ["", *header] if has_row_names else [*header, ""] if ends_empty else header

    roles = assign_roles(header, request)
    for i, name in enumerate(roles.names[1:], 1):
        if not name and roles.features and any(cell.strip() for cells in body for cell in cells[i : i + 1]):
            raise ValueError(f"Column {i + 1} holds values but has no name. Name it, or delete it.")
    nulls = set(NULLS)
    head = [row for row in body if len(row) == len(header)][: max(3, _HEAD_CELLS // len(header))]
    cells = {i: [cell for row in head if (cell := row[i].strip()) not in nulls] for i in roles.features}
    decimal = request.decimal or _find_decimal([cell for column in cells.values() for cell in column], delimiter)
    numeric = [i for i, column in cells.items() if all(map(_NUMBER.fullmatch, column))]
    return Dialect(delimiter, decimal, header_lines, max(map(len, lines)), roles, numeric)


def _split(lines: Sequence[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the number of its last line."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))


def _find_delimiter(lines: list[str], anchors: set[str]) -> str:
    """The first delimiter that sets a known column name apart, or failing that, the one that splits most evenly."""
    filled = [line for line in lines if line.strip()]
    common = [mark for mark in _DELIMITERS if 2 * sum(mark in line.strip("\r\n ") for line in filled) >= len(filled)]
    present = [mark for mark in _DELIMITERS[:-1] if any(mark in line for line in filled)]
    for mark in (*(mark for mark in common if mark != " "), *present):
        for line in filled:
            if mark in line and is_named((cell.strip(' "\r\n') for cell in line.split(mark)), anchors):
                return mark
    return max([mark for mark in common if mark != " "] or common or ",", key=lambda mark: _evenness(filled, mark))


def _evenness(lines: list[str], delimiter: str) -> int:
    """The most rows that have one number of cells, other than 1."""
    return max(Counter(len(cells) for _, cells in _split(lines, delimiter) if len(cells) > 1).values(), default=0)


def _find_header(rows: list[list[str]], anchors: set[str]) -> int:
    """The first row that is as wide as the table, and so no title. A known name in it settles the matter."""
    width = median_high(map(len, rows))
    filled = [sum(map(bool, map(str.strip, cells))) for cells in rows]
    wide = [i for i, cells in enumerate(rows) if len(cells) >= width - 1 and 2 * filled[i] > median_high(filled)]
    named = (i for i, cells in enumerate(rows) if is_named(cells, anchors))
    start = next((i for i in named if i in wide or filled[i] > 1), wide[0] if wide else 0)
    return next((i for i in wide if i < start and _is_data(rows[i])), start)  # data is never passed over as a title


def _is_data(cells: list[str]) -> bool:
    """Whether a row is mostly numbers, other than the 0, 1, 2 … with which pandas heads unnamed columns."""
    numbers = [cell for cell in map(str.strip, cells) if _NUMBER.fullmatch(cell)]
    return 2 * len(numbers) >= len(cells) and numbers != list(map(str, range(len(numbers))))


def _find_decimal(cells: list[str], delimiter: str) -> str:
    marks = decimal_marks(pa.array(cells, pa.string()))
    if marks["."] != marks[","]:
        return max(marks, key=marks.__getitem__)
    for cell in filter(_GROUPED.fullmatch, cells):
        if "," in cell or delimiter == ";":
            raise ValueError(
                f"The mark in {cell!r} may set off decimals or thousands. "
                f"Name the decimal mark with {option('decimal')}."
            )
    return "," if delimiter == ";" else "."
