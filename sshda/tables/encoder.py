"""The fitted table encoder: how to turn more rows of a table into the same features."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from numpy.typing import NDArray

from sshda.domain import CATEGORY, GAP, NUMBER, Columns, Floats, Matrix
from sshda.labels import listed
from sshda.tables.cells import Cells
from sshda.tables.expansions import Categories, Words
from sshda.tables.frame import Frame, Positions, as_frame
from sshda.tables.matrices import as_matrix, is_finite, is_float_matrix, places_of, side_by_side
from sshda.tables.numerals import without_unit
from sshda.tables.quantities import BOOLEAN, DATES, is_word, read_texts, read_typed, typed_style

_DENSE_VALUES = 2**24  # a matrix of more values is sparse if most of them are the zeros of categories


def _none() -> Positions:
    return np.empty(0, np.intp)


@dataclass(frozen=True, eq=False)
class TableEncoder:
    """All that was learnt about one table's columns, which it knows by their positions in that table.

    The features are the quantities, in order; then a mark for each of them that had gaps; then the `expansions`.

    Attributes
    ----------
    width : int
        The number of columns.
    names : ndarray or None
    fills : ndarray, float or None
        What fills the gaps of each quantity, or of all. None refuses gaps.
    others : ndarray
        The columns that are no quantity. Those that no expansion reads are left out.
    gaps : ndarray
        The quantities that had gaps, counted among the quantities.
    styles : dict
        One of `quantities.STYLES` for each quantity that was not plain numbers.
    wordy : ndarray
        The quantities that held words, so that more of them are no surprise.
    expansions : tuple of Categories and Words
    units : dict
        What follows the numbers in a quantity's text.
    """

    width: int
    names: NDArray[Any] | None = None
    fills: Floats | float | None = None
    others: Positions = field(default_factory=_none)
    gaps: Positions = field(default_factory=_none)
    styles: dict[int, str] = field(default_factory=dict)
    wordy: Positions = field(default_factory=_none)
    expansions: tuple[Categories | Words, ...] = ()
    units: dict[int, str] = field(default_factory=dict)

    @property
    def quantities(self) -> Positions:
        return np.delete(np.arange(self.width), self.others)

    @property
    def needed(self) -> Positions:
        """The columns that some feature is made from."""
        return np.union1d(self.quantities, np.array([each.position for each in self.expansions], np.intp))

    @property
    def n_features(self) -> int:
        expanded = sum(len(each.features()[0]) for each in self.expansions)
        return self.width - len(self.others) + len(self.gaps) + expanded

    @property
    def is_plain(self) -> bool:
        """Whether each column is one feature."""
        return not (len(self.others) or len(self.gaps) or self.expansions)

    def columns(self) -> Columns | None:
        """What each feature is. Unnamed columns are all named "", or give None if each is simply one feature."""
        if self.names is None and self.is_plain:
            return None
        quantities = self.quantities
        is_boolean = np.isin(quantities, [position for position, style in self.styles.items() if style == BOOLEAN])
        parts: list[tuple[Any, Any, Any]] = [
            (quantities, np.where(is_boolean, CATEGORY, NUMBER), np.where(is_boolean, "true", "")),
            (quantities[self.gaps], np.full(len(self.gaps), GAP), np.full(len(self.gaps), "")),
        ]
        for each in self.expansions:
            kinds, levels = each.features()
            parts.append((np.full(len(kinds), each.position), kinds, np.array(levels, object)))
        positions, all_kinds, all_levels = map(np.concatenate, zip(*parts, strict=True))
        names = np.full(len(positions), "", object) if self.names is None else self.names[positions]
        return Columns(names, all_kinds.astype(np.int8), all_levels.astype(object))

    def transform(self, X: Any, owner: str = "the model") -> Matrix:
        """The features of more rows. Columns are found by name if both tables have names, and else by position."""
        if self.names is None and is_float_matrix(X) and X.shape[1] == self.width and self.is_plain and is_finite(X):
            return X
        frame = as_frame(X)
        places = self._places(frame, owner)
        read, cells = {}, {}
        dates = [position for position, style in self.styles.items() if style in DATES]
        for position in {*self.quantities[np.isin(places[self.quantities], list(frame.others))].tolist(), *dates}:
            with about("X", self.names, position):
                read[position] = self._read(frame.column(places[position]), position)
        for position in (each.position for each in self.expansions):
            with about("X", self.names, position):
                cells[position] = text_cells(frame.column(places[position]))
        return self.assemble(gather(frame, self.quantities, places, read), cells, "X")

    def assemble(self, numbers: Any, cells: dict[int, Cells], name: str) -> Matrix:
        """The features, from the quantities as they were read and the cells of the columns to expand."""
        if not is_finite(numbers):
            numbers, marks = self._filled(numbers, name)
        else:
            marks = np.zeros((numbers.shape[0], len(self.gaps)), np.float32)
        blocks = [numbers, marks, *(each(cells[each.position]) for each in self.expansions)]
        rows, width = numbers.shape[0], sum(block.shape[1] for block in blocks)
        if width == numbers.shape[1]:
            return numbers
        is_sparse = sp.issparse(numbers) or (rows * width > _DENSE_VALUES and width > 4 * self.width)
        return side_by_side(blocks, numbers.dtype, is_sparse)

    def _filled(self, numbers: Any, name: str) -> tuple[Any, sp.csr_array]:
        """`numbers` without gaps, and the marks of those columns that had gaps in fitting."""
        rows, columns = places_of(numbers, lambda values: ~np.isfinite(values))
        is_refused = np.isinf(numbers[rows, columns]).ravel() | (self.fills is None)
        if is_refused.any():
            row, column = rows[is_refused.argmax()], columns[is_refused.argmax()]
            with about(name, self.names, self.quantities[column]):
                if np.isnan(numbers[row, column]):
                    raise ValueError(f"is empty in row {row}, and this model cannot fill gaps. Fit it again.")
                raise ValueError(f"holds infinity in row {row}. Correct the value, or leave it empty.")
        numbers = numbers.copy()
        numbers[rows, columns] = np.broadcast_to(np.nan_to_num(np.asarray(self.fills)), numbers.shape[1:])[columns]
        is_marked = np.isin(columns, self.gaps)
        places = rows[is_marked], self.gaps.searchsorted(columns[is_marked])
        shape = numbers.shape[0], len(self.gaps)
        return numbers, sp.csr_array((np.ones(len(places[0]), np.float32), places), shape=shape)

    def _places(self, frame: Frame, owner: str) -> Positions:
        """Where `frame` has each column."""
        if self.names is None or frame.columns is None or np.array_equal(self.names, frame.columns):
            if frame.shape[1] != self.width:
                raise ValueError(
                    f"X has {frame.shape[1]} features, but {owner} is expecting {self.width} features as input."
                )
            if self.names is not None and frame.columns is None:
                warnings.warn(
                    f"X does not have valid feature names, but {owner} was fitted with feature names. "
                    "Its columns are taken in the order of feature_names_in_.",
                    stacklevel=2,
                )
            return np.arange(self.width)
        place = {name: position for position, name in enumerate(frame.columns.tolist())}
        places, needed = np.array([place.get(name, -1) for name in self.names.tolist()]), self.needed
        if len(lacking := needed[places[needed] < 0]):
            raise ValueError(f"X lacks columns that {owner} was fitted on: {listed(self.names[lacking])}.")
        for names in (self.names, frame.columns):
            counts = Counter(names.tolist())
            if repeated := [name for name in self.names[needed].tolist() if counts[name] > 1]:
                raise ValueError(f"Several columns are named {repeated[0]!r}, so X must have them all as in fitting.")
        return places

    def _read(self, column: Any, position: int) -> NDArray[np.float64]:
        style = self.styles.get(position, ".")
        if own := typed_style(column.type):
            if (own in DATES) != (style in DATES) and column.null_count < len(column):
                now, then = ("dates", "numbers") if own in DATES else ("numbers", "dates")
                raise ValueError(f"holds {now}, but held {then} in fitting.")
            return read_typed(column)
        cells = text_cells(column)
        if position in self.units:
            cells = cells.respelt(without_unit(cells.texts, self.units[position]))
        values = read_texts(cells.texts, style)
        if position not in self.wordy and (words := is_word(cells.texts, values) & (cells.counts > 0)).any():
            warnings.warn(
                f"{column_name('X', self.names, position)} had no words in fitting, so these are taken for gaps: "
                f"{listed(cells.texts.filter(words).to_numpy(zero_copy_only=False), 3)}.",
                stacklevel=2,
            )
        return cells.spread(values, np.nan)


def gather(frame: Frame, quantities: Positions, places: Positions, read: dict[int, NDArray[np.float64]]) -> Any:
    """The `quantities` as one matrix: those that were `read`, and the rest from their `places` in the frame."""
    is_read = np.isin(quantities, list(read))
    numbers = frame.numbers_at(places[quantities[~is_read]])
    if read:
        extra = np.array([read[position] for position in quantities[is_read].tolist()]).T
        order = np.r_[np.flatnonzero(~is_read), np.flatnonzero(is_read)].argsort()
        numbers = side_by_side([numbers, extra], np.float64, sp.issparse(numbers))[:, order]
    return as_matrix(numbers) if sp.issparse(numbers) and numbers.shape[1] else numbers


def text_cells(column: Any) -> Cells:
    try:
        return Cells.of(column)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise ValueError(f"holds {column.type}, not numbers, text or dates. Leave it out, or unpack it.") from None


def column_name(table: str, names: NDArray[Any] | None, position: int) -> str:
    return f"Column {position if names is None else repr(names[position])} of {table}"


@contextmanager
def about(table: str, names: NDArray[Any] | None, position: int) -> Iterator[None]:
    """Put the column's name before a complaint about it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{column_name(table, names, position)} {error}") from None
