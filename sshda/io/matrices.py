"""Checks on matrices that come from a file."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp


def check_finite(X: Any, columns: Sequence[Any] | None = None) -> None:
    """Name the row and column, counted from 1, of the first missing or infinite value in a dense or CSR matrix."""
    values = X.data if sp.issparse(X) else X
    if not values.size or np.isfinite(values.min()) & np.isfinite(values.max()):
        return
    first = int(np.isfinite(values).argmin())
    if sp.issparse(X):
        row, column = np.searchsorted(X.indptr, first, side="right") - 1, int(X.indices[first])
    else:
        row, column = divmod(first, X.shape[1])
    name = column + 1 if columns is None else columns[column]
    raise ValueError(f"Row {row + 1}, column {name!r} is missing or infinite. Fill in such values, or drop their rows.")


def compressed(layout: type, data: Any, indices: Any, indptr: Any, shape: Any) -> Any:
    """A `csr_array` or `csc_array`, checked so that compiled code, which trusts its indices, stays in bounds."""
    if indices.dtype.kind not in "iu" or indptr.dtype.kind not in "iu" or data.dtype.kind not in "biuf":
        raise ValueError("a sparse matrix has parts of the wrong type")
    matrix = layout((data, indices, indptr), shape=tuple(shape))
    if (matrix.indptr[1:] < matrix.indptr[:-1]).any():  # SciPy skips this where the last pointer is 0 or less
        raise ValueError("a sparse matrix has pointers that decrease")
    matrix.check_format(full_check=True)
    return matrix
