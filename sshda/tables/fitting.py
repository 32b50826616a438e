"""Deciding what each column of a table is."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray

from sshda.domain import Columns, Floats, Matrix
from sshda.labels import listed
from sshda.tables.cells import Cells, matches
from sshda.tables.encoder import TableEncoder, about, gather, text_cells
from sshda.tables.expansions import Categories, Words, commonest, is_mostly_unique
from sshda.tables.frame import as_frame
from sshda.tables.matrices import is_float_matrix, places_of
from sshda.tables.numerals import BOUND, find_unit, without_unit
from sshda.tables.quantities import BOOLEAN, DATES, find_style, is_word, read_texts, read_typed, typed_style

_BLOCK_ROWS = 4096  # so few rows can be summed in float32
_EMPTY = "left out, being empty"


class Encoded(NamedTuple):
    """A table's features, what each is, how to make more, and what was done with any column but plain numbers."""

    X: Matrix
    columns: Columns | None
    encoder: TableEncoder
    notes: dict[Any, str]


def encode_table(X: Any, name: str = "X") -> Encoded:
    """Fit an encoder to an array, a sparse matrix or any kind of table. A matrix of finite floats is not copied."""
    if is_float_matrix(X):
        means, missing = _means(X)
        if not missing.any() and np.isfinite(means).all():
            return Encoded(X, None, TableEncoder(X.shape[1], None, means), {})
    frame = as_frame(X, name)
    plan = _Plan(styles=dict.fromkeys(frame.booleans.tolist(), BOOLEAN))
    for position, column in frame.others.items():
        with about(name, frame.columns, position):
            plan.add(position, column)
    every = np.arange(frame.shape[1])
    quantities = np.delete(every, [position for position in frame.others if position not in plan.read])
    numbers = gather(frame, quantities, every, plan.read)

    fills, missing = _means(numbers)
    if (is_empty := missing == len(frame)).any():
        plan.notes |= dict.fromkeys(quantities[is_empty].tolist(), _EMPTY)
        kept = np.flatnonzero(~is_empty)
        quantities, numbers, fills, missing = quantities[kept], numbers[:, kept], np.asarray(fills)[kept], missing[kept]
    if not len(quantities) and not plan.expansions:
        raise ValueError(f"No column of {name} can be a feature: each is empty, or has another text in every row.")
    styles = {position: style for position, style in plan.styles.items() if plan.notes.get(position) != _EMPTY}
    if not isinstance(fills, float):
        is_boolean = np.isin(quantities, [position for position, style in styles.items() if style == BOOLEAN])
        fills[is_boolean] = fills[is_boolean].round()

    others, gaps, wordy = np.delete(every, quantities), np.flatnonzero(missing), np.array(plan.wordy, np.intp)
    expansions = tuple(plan.expansions)
    encoder = TableEncoder(frame.shape[1], frame.columns, fills, others, gaps, styles, wordy, expansions, plan.units)
    features = encoder.assemble(numbers, plan.cells, name)
    return Encoded(features, encoder.columns(), encoder, _notes(encoder, plan.notes))


@dataclass
class _Plan:
    """What has been decided about the columns that are not typed as numbers, by position."""

    styles: dict[int, str]
    read: dict[int, NDArray[np.float64]] = field(default_factory=dict)
    units: dict[int, str] = field(default_factory=dict)
    wordy: list[int] = field(default_factory=list)
    expansions: list[Categories | Words] = field(default_factory=list)
    cells: dict[int, Cells] = field(default_factory=dict)
    notes: dict[int, str] = field(default_factory=dict)

    def add(self, position: int, column: Any) -> None:
        if style := typed_style(column.type):
            self.styles[position], self.read[position] = style, read_typed(column)
            return
        cells = text_cells(column)
        if cells.is_gap.all():
            self.notes[position] = _EMPTY
        elif not pa.types.is_dictionary(column.type) and self._add_quantity(position, cells):
            return
        elif not is_mostly_unique(cells):
            categories = Categories.of(position, cells)
            self._expand(categories, cells)
            rare = f", of which the commonest {len(categories.levels) - 1} are told apart"
            self.notes[position] = "categories" + rare * (categories.levels[0] == "")
        elif words := Words.of(position, cells):
            self._expand(words, cells)
            self.notes[position] = f"free text, as the weights of {len(words.words)} words"
        else:
            self.notes[position] = "left out, since hardly two rows have the same text"

    def _add_quantity(self, position: int, cells: Cells) -> bool:
        """Take the column for a quantity, if it is one."""
        if unit := find_unit(cells.texts):
            cells = cells.respelt(without_unit(cells.texts, unit))
        if not (style := find_style(cells)):
            return False
        if unit:
            self.units[position] = unit
        values = read_texts(cells.texts, style)
        self.styles[position], self.read[position] = style, cells.spread(values, np.nan)
        words, remarks = is_word(cells.texts, values), f", in {unit}" * bool(unit)
        if len(bounds := cells.texts.filter(matches(cells.texts, f"{BOUND}.*") & ~words)):
            remarks += f"; a bound such as {bounds[0].as_py()!r} counts as its limit"
        if words.any():
            self.wordy.append(position)
            texts = cells.texts.filter(words)
            remarks += f"; the words {listed(np.sort(texts.to_numpy(zero_copy_only=False)), 3)} count as gaps"
            only_words = cells.respelt(pc.if_else(words, cells.texts, None)).folded()
            if levels := commonest(only_words.texts, only_words.counts, 2):
                self._expand(Categories(position, np.array(levels, object), False), cells)
                remarks += ", and those that recur also as categories"
        self.notes[position] = remarks
        return True

    def _expand(self, expansion: Categories | Words, cells: Cells) -> None:
        self.expansions.append(expansion)
        self.cells[expansion.position] = cells


def _means(numbers: Any) -> tuple[Floats | float, NDArray[np.intp]]:
    """The mean of each column's values, and the number of its gaps. Infinity gives a mean that is not finite."""
    (rows, width), missing = numbers.shape, np.zeros(numbers.shape[1], np.intp)
    if sp.issparse(numbers):
        if not (is_gap := np.isnan(numbers.data)).any():
            return 0.0, missing
        missing = np.bincount(places_of(numbers, np.isnan)[1], minlength=width)
        sums = np.bincount(numbers.indices[~is_gap], numbers.data[~is_gap], width)
        return sums / np.maximum(rows - missing, 1), missing
    sums = np.zeros(width)
    with np.errstate(invalid="ignore", over="ignore"):
        for start in range(0, rows, _BLOCK_ROWS):
            block = numbers[start : start + _BLOCK_ROWS]
            part = np.einsum("ij->j", block)
            if not np.isfinite(part).all():
                is_gap = np.isnan(block)
                missing += is_gap.sum(axis=0)
                part = np.where(is_gap, 0, block).sum(axis=0, dtype=np.float64)
            sums += part
        return sums / np.maximum(rows - missing, 1), missing


def _notes(encoder: TableEncoder, notes: dict[int, str]) -> dict[Any, str]:
    """By name, or else by position. For a quantity, `notes` holds only the remarks on its text."""
    has_gaps = set(encoder.quantities[encoder.gaps].tolist())
    notes = dict(notes)
    for position in has_gaps | encoder.styles.keys():
        style = encoder.styles.get(position, ".")
        kind = "true or false" if style == BOOLEAN else "dates or times, in days" if style in DATES else "numbers"
        kind += ", with decimal commas" * (style == ",") + f", {style}" * (style in DATES[1:])
        filled = f"; gaps are marked, and filled with the {'commoner' if style == BOOLEAN else 'mean'}"
        notes[position] = kind + notes.get(position, "") + filled * (position in has_gaps)
    return {
        position if encoder.names is None else encoder.names[position]: notes[position] for position in sorted(notes)
    }
