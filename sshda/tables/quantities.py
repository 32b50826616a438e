"""Columns that stand for one number in each row: numbers, booleans and dates, whether typed or written as text."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sshda.tables.cells import Cells, is_in, matches
from sshda.tables.dates import DAY_FIRST, MONTH_FIRST, YEAR_LAST, days, read_dates
from sshda.tables.numerals import BOUND, MARKS, decimal_marks, read_numerals

BOOLEAN, DATE = "boolean", "date"
DATES = (DATE, DAY_FIRST, MONTH_FIRST)
STYLES = (*MARKS, BOOLEAN, *DATES)
"""How a column's text is read: as numbers with a decimal mark, as booleans, or as dates. The names are saved."""

_BLANKS = r"[-–—._/*]+|(?i:none|missing|n\.a\.|\\n)|#[A-Z/0]+[!?]"  # beside numbers; the last are spreadsheets' errors
_SAMPLE = 2000


def typed_style(kind: pa.DataType) -> str | None:
    """The style of a column whose type settles it."""
    if pa.types.is_boolean(kind):
        return BOOLEAN
    if pa.types.is_temporal(kind):
        return DATE
    return "." if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind) else None


def read_typed(column: Any) -> NDArray[np.float64]:
    if pa.types.is_temporal(column.type):
        return days(column)
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def read_texts(texts: pa.Array, style: str) -> NDArray[np.float64]:
    """The number that each text stands for, or NaN."""
    if style in DATES:
        return _read_evident_dates(texts) if style == DATE else read_dates(texts, style)
    values = read_numerals(texts, "." if style == BOOLEAN else style)
    values[is_in(texts, ["true"])], values[is_in(texts, ["false"])] = 1, 0
    return values


def is_word(texts: pa.Array, values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which texts gave no value, and are more than a way of leaving the cell blank."""
    words = np.isnan(values)
    words[words] = ~matches(texts.filter(words), _BLANKS)
    return words


def find_style(cells: Cells) -> str | None:
    """How to read a column of text as quantities, or None if it holds none."""
    if is_in(cells.texts, ["true", "false"]).all():
        return BOOLEAN
    if not matches(cells.texts, r"[^a-zA-Z].*|\S+ \d.*\d{4}.*").any():  # only a date may begin with a letter
        return None
    counts = cells.counts
    sample = np.argsort(-counts, kind="stable")
    if len(sample) > _SAMPLE:  # the commonest texts, and others that stand for all the rest
        others = sample[_SAMPLE // 2 :]
        step = -(-len(others) // (_SAMPLE // 2))
        sample, counts = np.r_[sample[: _SAMPLE // 2], others[::step]], counts.copy()
        counts[others] *= step
    sample = sample[~matches(cells.texts.take(sample), f"{BOUND}.*|{_BLANKS}")]  # "<30" may also name a category
    texts, counts = cells.texts.take(sample), counts[sample]
    if _prevails(read_numerals(texts), counts):
        return find_mark(cells.texts)
    if not _prevails(np.fmax(read_dates(texts, DAY_FIRST), read_dates(texts, MONTH_FIRST)), counts):
        return None
    unsure = cells.texts.filter(matches(cells.texts, YEAR_LAST))
    day_first, month_first = read_dates(unsure, DAY_FIRST), read_dates(unsure, MONTH_FIRST)
    lead = np.isnan(month_first).sum() - np.isnan(day_first).sum()
    return DATE if lead == 0 else DAY_FIRST if lead > 0 else MONTH_FIRST


def find_mark(texts: pa.Array) -> str:
    """The decimal mark that more of the texts need, or the point."""
    marks = decimal_marks(texts) if matches(texts, ".*,.*").any() else {".": 0, ",": 0}
    return "," if marks[","] > marks["."] else "."


def _prevails(values: NDArray[np.float64], counts: NDArray[np.intp]) -> bool:
    """Whether half of the rows were read, or nearly all distinct texts, as when one word fills most rows."""
    is_read = ~np.isnan(values)
    return bool(2 * counts[is_read].sum() >= counts.sum() > 0 or (is_read.sum() >= 4 and is_read.mean() >= 0.8))


def _read_evident_dates(texts: pa.Array) -> NDArray[np.float64]:
    day_first = read_dates(texts, DAY_FIRST)
    month_first = read_dates(texts, MONTH_FIRST) if matches(texts, YEAR_LAST).any() else day_first
    if (differ := np.abs(day_first - month_first) > 0).any():
        text = texts[differ.argmax()].as_py()
        raise ValueError(f"holds {text!r}, which may have the day or the month first. Write dates as 2024-01-31.")
    return np.fmax(day_first, month_first)
