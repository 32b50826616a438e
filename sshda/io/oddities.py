"""Rows and columns of a file that are no data, and that would pass for data without a word."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sshda.runtime.options import option
from sshda.tables.cells import Cells
from sshda.tables.expansions import is_mostly_unique
from sshda.tables.frame import Frame
from sshda.tables.quantities import find_style, is_word, read_texts

_ID_NAME = re.compile(r"(?i:(.*[\W_])?id)|.*[a-z]I[dD]")
_INDEX_NAME = re.compile(r"(?i:index|idx|key|row(names?)?|level_0)|X(\.\d+)?")  # ids only if no value repeats
_TOTAL = re.compile(r"(?i:(grand )?totals?|sum):?")
_ROWS_TO_JUDGE = 10  # distinct values fall in order by chance once in 10!/2 columns
_COLUMNS_TO_JUDGE = 8


def refuse_forgotten_ids(frame: Frame, kept: set[int | None]) -> None:
    """In a file sorted by class, or collected class by class, an id gives the answer away."""
    names, numeric, head = frame.columns, frame.numeric, frame.numbers[:100]
    whole = np.flatnonzero((head == head.round()).all(axis=0) & ~np.isin(numeric, frame.booleans))
    suspects = [
        numeric[j]
        for j in whole
        if _ID_NAME.fullmatch(names[numeric[j]]) or _counts_rows(names[numeric[j]], frame.numbers[:, j])
    ]
    # Text that never repeats does no harm: the encoder leaves it out.
    texts = {
        i: each
        for i, each in frame.others.items()
        if _ID_NAME.fullmatch(names[i]) and not pa.types.is_nested(each.type)
    }
    suspects += [i for i, column in texts.items() if not is_mostly_unique(Cells.of(column))]
    for name in (names[i] for i in suspects if i not in kept):
        raise ValueError(
            f"Column {name!r} looks like ids or row numbers, which can give the classes away. "
            f"Pass {option('id', name)} or {option('ignore', name)}; or {option('keep', name)} if it is a feature."
        )


def refuse_totals(X: NDArray[Any]) -> None:
    """A last row that sums most columns. In a table of indicators, a few match by chance."""
    filled = np.flatnonzero(~np.isnan(X[-1]))
    if len(X) < _ROWS_TO_JUDGE or not len(filled):
        return
    judged = filled[:: -(-len(filled) // _COLUMNS_TO_JUDGE)]
    if 2 * sum(_ends_in_its_sum(X[:, j]) for j in judged) >= len(judged):
        raise ValueError("The last row holds the totals of the others. Delete it.")


def refuse_stray_rows(numbers: NDArray[Any], texts: Mapping[int, Any], names: list[str]) -> None:
    """Units, a second header, totals or a footnote. A text table's columns are in `texts`, or else in `numbers`."""
    if not texts or not len(numbers):
        return

    def cells(row: int) -> dict[int, str]:
        return {i: text for i, column in texts.items() if (text := column[row].as_py().strip())}

    def has_no_number(row: int) -> bool:
        return bool(np.isnan(numbers[row]).all())

    first = min(texts, key=lambda i: not names[i])
    row = pc.index(texts[first], names[first]).as_py()
    if row >= 0 and has_no_number(row) and cells(row) == {i: names[i] for i in texts if names[i]}:
        raise ValueError(f"Row {row + 1} repeats the column names. Delete it.")
    if has_no_number(0) and _holds_units(cells(0), texts):
        raise ValueError("Row 1 has words where the others have numbers. If they are units or names, delete it.")
    last = cells(len(numbers) - 1)
    for i, text in last.items():
        if _TOTAL.fullmatch(text) and pc.sum(pc.equal(texts[i], text)).as_py() == 1:
            raise ValueError(f"The last row is headed {text!r}. If it holds the totals of the others, delete it.")
    if len(names) > 2 and has_no_number(-1) and last.keys() == {0} and " " in last[0]:
        raise ValueError(f"The last row holds only {last[0][:40]!r}. If that is a note, delete it.")


def _ends_in_its_sum(column: NDArray[Any]) -> bool:
    rest, last = column[:-1], column[-1]
    total = rest.sum(dtype=float)
    is_sum = last != 0 and np.isclose(np.nansum(rest, dtype=float) if np.isnan(total) else total, last, 1e-3, 0)
    return bool(is_sum and np.count_nonzero(np.nan_to_num(rest)) > 1)


def _holds_units(cells: dict[int, str], texts: Mapping[int, Any]) -> bool:
    """Whether the cells are words in each column of numbers, and in no column a value that recurs."""
    words = 0
    for i, text in cells.items():
        column = Cells.of(texts[i])
        if style := find_style(column):
            cell = Cells.of(pa.array([text])).texts
            values = read_texts(cell, style)
            if np.isfinite(values).any():
                return False
            words += is_word(cell, values).sum()
        if pc.sum(pc.equal(texts[i], text)).as_py() > 1:
            return False
    return words > 0


def _counts_rows(name: str, values: NDArray[Any]) -> bool:
    """Whether distinct whole numbers are in order, consecutive in some order, or headed like an index."""
    if len(values) < _ROWS_TO_JUDGE or len(set(values[:100].tolist())) < min(len(values), 100):
        return False
    steps, gaps = np.diff(values), np.diff(np.sort(values))
    is_ordered = (steps > 0).all() or (steps < 0).all()
    return bool(is_ordered or (gaps == 1).all() or (gaps.all() and _INDEX_NAME.fullmatch(name)))
