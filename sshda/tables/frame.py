"""One form for every kind of table: its numbers as a matrix, and its other columns as Arrow holds them."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from numpy.typing import NDArray

from sshda.tables.matrices import as_matrix, float_type, side_by_side, stack

Positions = NDArray[np.intp]


class Parts(NamedTuple):
    """`others` holds columns by position, and `numbers` all the rest in order. `booleans` are positions among those."""

    numbers: Any
    others: dict[int, Any]
    booleans: Positions = np.empty(0, np.intp)
    names: Sequence[Any] | None = None


class Frame:
    """A matrix or a table, with names for its columns.

    Use it to name the columns of an array or a sparse matrix, in the target or in a `Source`. It stays sparse, and
    cross-validation slices its rows and keeps the names.

    Parameters
    ----------
    X : array-like, sparse matrix, data frame or AnnData of shape (n_rows, n_columns)
        A matrix of floats is not copied.
    columns : sequence of str, optional
        By default, the names that `X` has.

    Attributes
    ----------
    columns : ndarray of shape (n_columns,) or None
    shape : tuple

    Examples
    --------
    >>> import scipy.sparse
    >>> genes = Frame(scipy.sparse.eye_array(3), ["INS", "GCG", "SST"])
    >>> genes[[0, 2]], genes.columns.tolist()
    (Frame(2 rows, 3 columns), ['INS', 'GCG', 'SST'])
    """

    ndim = 2

    def __init__(self, X: Any, columns: Sequence[Any] | None = None) -> None:
        self.numbers, self.others, self.booleans, names = X if isinstance(X, Parts) else split(X)
        self.shape: tuple[int, int] = self.numbers.shape[0], self.numbers.shape[1] + len(self.others)
        names = names if columns is None else columns
        if names is not None and (isinstance(names, str) or len(names) != self.shape[1]):
            raise ValueError(f"columns must hold a name for each of the {self.shape[1]} columns of X.")
        self.columns: Any = None if names is None else np.array(list(map(str, names)), object)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"Frame({self.shape[0]} rows, {self.shape[1]} columns)"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if self.others or sp.issparse(self.numbers):
            raise TypeError("A Frame that is sparse or holds text is no array. Give it to an sshda estimator as it is.")
        return np.array(self.numbers, dtype) if copy else np.asarray(self.numbers, dtype)

    def __getitem__(self, rows: Any) -> "Frame":
        """The rows of a slice, a mask or a list of positions."""
        if isinstance(rows, tuple):
            rows, columns = rows
            if columns is not ... and not (isinstance(columns, slice) and columns == slice(None)):
                raise IndexError("A Frame is sliced by rows only.")
        rows = np.atleast_1d(np.arange(len(self))[rows])
        others = {position: column.take(rows) for position, column in self.others.items()}
        return Frame(Parts(self.numbers[rows], others, self.booleans, self.columns))

    @property
    def numeric(self) -> Positions:
        """The positions of the columns in `numbers`."""
        return np.delete(np.arange(self.shape[1]), list(self.others))

    def numbers_at(self, positions: Positions) -> Any:
        """These columns of `numbers`, which is not copied if they are all of it."""
        numeric = self.numeric
        return self.numbers if np.array_equal(positions, numeric) else self.numbers[:, numeric.searchsorted(positions)]

    def column(self, position: int) -> Any:
        """One column as an Arrow array."""
        if position in self.others:
            return self.others[position]
        values = self.numbers_at(np.array([position]))
        values = pa.array((values.toarray() if sp.issparse(values) else values).ravel(), from_pandas=True)
        return values.cast(pa.bool_()) if position in self.booleans else values

    def to_arrow(self) -> pa.Table:
        """All columns as an Arrow table, which is never sparse. Its `to_pandas` gives a data frame."""
        names = range(self.shape[1]) if self.columns is None else self.columns
        return pa.table([self.column(position) for position in range(self.shape[1])], list(map(str, names)))


def as_frame(X: Any, name: str = "X") -> Frame:
    """`X` as a `Frame`. `name` is for messages."""
    frame = X if isinstance(X, Frame) else Frame(split(X, name))
    if 0 in frame.shape:
        raise ValueError(f"{name} has the shape {frame.shape}, but needs at least one row and one column.")
    return frame


def split(X: Any, name: str = "X") -> Parts:
    if isinstance(X, Frame):
        return Parts(X.numbers, X.others, X.booleans, X.columns)
    if _is_instance(X, "pandas", "DataFrame"):
        return _split_pandas(X)
    if _is_instance(X, "polars", "DataFrame"):
        return split_arrow(X.to_arrow())
    if isinstance(X, pa.Table | pa.RecordBatch):
        return split_arrow(pa.table(X))
    if _is_instance(X, "anndata", "AnnData"):
        if X.X is None:
            raise ValueError(f"{name} is an AnnData without an X. Pass sshda.Frame(data.layers[...], data.var_names).")
        return Parts(as_matrix((X.to_memory() if X.isbacked else X).X, name), {}, names=X.var_names.tolist())
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "OU":
        X = np.array(X, object)
    if isinstance(X, np.ndarray) and X.dtype.kind in "OUT" and X.ndim == 2 and X.size:
        try:
            X = X.astype(np.float64)
        except (ValueError, TypeError):
            return Parts(np.empty((len(X), 0)), {i: _as_arrow(column.tolist()) for i, column in enumerate(X.T)})
    return Parts(as_matrix(X, name), {})


def split_arrow(table: pa.Table) -> Parts:
    # pandas stores a frame's index as one more column.
    index = (table.schema.pandas_metadata or {}).get("index_columns", ())
    table = table.drop_columns([name for name in index if name in table.column_names]) if index else table
    types = table.schema.types
    plain = {kind: np.dtype(kind.to_pandas_dtype()) for kind in set(types) if _is_plain(kind)}
    numeric = [i for i, kind in enumerate(types) if kind in plain]
    booleans = [i for i in numeric if plain[types[i]].kind == "b"]
    others = {i: table.column(i) for i, kind in enumerate(types) if kind not in plain}
    dtype, numbers = float_type(*plain.values()), table.select(numeric)
    if any(each.kind == "b" or each == np.float16 for each in plain.values()):  # which Arrow's tensors do not take
        kind = pa.from_numpy_dtype(dtype)
        numbers = pa.table([column.cast(kind, safe=False) for column in numbers.columns], numbers.column_names)
    return Parts(stack(numbers, dtype), others, np.array(booleans, np.intp), table.column_names)


def _is_plain(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind))


def _split_pandas(X: Any) -> Parts:
    types = X.dtypes.tolist()
    kinds = np.array([each.kind for each in types], "U1")
    if "c" in kinds:
        raise ValueError("Complex data not supported. Make columns of the real and imaginary parts.")
    is_number = np.isin(kinds, list("biuf"))
    is_sparse = is_number & np.array([_omits_zeros(each) for each in types], bool)
    stored, held = np.flatnonzero(is_sparse), np.flatnonzero(is_number & ~is_sparse)
    own_types = {types[i] for i in held}
    dtype = float_type(*(getattr(each, "numpy_dtype", getattr(each, "subtype", each)) for each in own_types))
    nullable = {} if all(isinstance(each, np.dtype) for each in own_types) else {"na_value": np.nan}
    numbers = (X if len(held) == len(types) else X.iloc[:, held]).to_numpy(dtype, **nullable)
    if len(stored):
        sparse = _stored_values(X if len(stored) == len(types) else X.iloc[:, stored])
        if len(held):
            both = side_by_side([sparse, numbers], np.result_type(sparse.dtype, dtype), sparse=True)
            sparse = as_matrix(both[:, np.r_[stored, held].argsort()])
        numbers = sparse
    others = {i: _as_arrow(X.iloc[:, i]) for i in np.flatnonzero(~is_number).tolist()}
    names = X.columns.tolist()
    has_names = any(isinstance(name, str | tuple) for name in names)
    return Parts(numbers, others, np.flatnonzero(kinds == "b"), names if has_names else None)


def _omits_zeros(dtype: Any) -> bool:
    """Whether a column of pandas is sparse. A fill value of NaN counts as 0, as in scikit-learn."""
    fill = getattr(dtype, "fill_value", 1)
    return isinstance(fill, Real | np.bool_) and (fill == 0 or fill != fill)


def _stored_values(X: Any) -> Any:
    """`X.sparse.to_coo` would refuse a fill value of NaN in some versions of pandas."""
    columns = [column.array for _, column in X.items()]
    rows = np.concatenate([column.sp_index.to_int_index().indices for column in columns])
    values, starts = np.concatenate([column.sp_values for column in columns]), [0, *(each.npoints for each in columns)]
    return as_matrix(sp.csc_array((values, rows, np.cumsum(starts)), shape=X.shape))


def _as_arrow(values: Any) -> Any:
    """What Arrow has no plain type for becomes text: numbers among words, and pandas' periods and intervals."""
    with suppress(pa.ArrowException, TypeError, OverflowError):
        column = pa.array(values, from_pandas=True)
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if not isinstance(kind, pa.BaseExtensionType):
            return column
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def _is_instance(X: Any, package: str, kind: str) -> bool:
    """Whoever holds such an object has imported its package."""
    return isinstance(X, getattr(sys.modules.get(package), kind, ()))
