"""Checks on matrices that come from a file."""

from typing import Any

import numpy as np
import scipy

from sshda.tables.matrices import is_finite, places_of

AS_ARRAYS = {"spmatrix": False} if np.lib.NumpyVersion(scipy.__version__) >= "1.15.0" else {}
"""The keywords with which SciPy's readers give sparse arrays, in the versions that have the choice."""


def refuse_infinity(X: Any, columns: Any = None) -> None:
    """Name the row and column, counted from 1, of the first infinite value in a dense or CSR matrix."""
    if is_finite(X):
        return
    rows, places = places_of(X, np.isinf)
    if len(rows):
        name = int(places[0]) + 1 if columns is None else columns[places[0]]
        raise ValueError(f"Row {rows[0] + 1}, column {name!r} is infinite. Correct the value, or leave it empty.")


def compressed(layout: type, data: Any, indices: Any, indptr: Any, shape: Any) -> Any:
    """A `csr_array` or `csc_array`, checked so that compiled code, which trusts its indices, stays in bounds."""
    if indices.dtype.kind not in "iu" or indptr.dtype.kind not in "iu" or data.dtype.kind not in "biuf":
        raise ValueError("a sparse matrix has parts of the wrong type")
    matrix = layout((data, indices, indptr), shape=tuple(shape))
    if (matrix.indptr[1:] < matrix.indptr[:-1]).any():  # SciPy skips this where the last pointer is 0 or less
        raise ValueError("a sparse matrix has pointers that decrease")
    matrix.check_format(full_check=True)
    return matrix
