"""Arrays, sparse matrices and tensors as rows of floats, which may still hold NaN and infinity."""

from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils.validation import check_array


def as_matrix(X: Any, name: str = "X") -> Any:
    """A float array or a canonical CSR array, copied only if it must be. What is masked becomes NaN."""
    if is_float_matrix(X):
        return X
    if hasattr(X, "detach"):  # a torch tensor, whose short floats NumPy may lack
        X = X.detach().cpu()
        X = (X.float() if X.is_floating_point() and X.element_size() < 4 else X).numpy()
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(float_type(X.dtype)), np.nan)
    X = check_array(X, accept_sparse="csr", dtype="numeric", ensure_all_finite=False, input_name=name)
    X = X.astype(float_type(X.dtype), copy=False)
    if sp.issparse(X):
        X = sp.csr_array(X)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    return X


def is_float_matrix(X: Any) -> bool:
    """Whether `check_array`, which costs more than predicting one row, would have nothing to do."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in (np.float32, np.float64)


def float_type(*types: Any) -> type:
    """float32 if that holds all of these NumPy types exactly, and otherwise float64."""
    return np.float32 if all(np.can_cast(each, np.float32) for each in types) else np.float64


def is_finite(X: Any) -> bool:
    values = X.data if sp.issparse(X) else X
    return not values.size or bool(np.isfinite(values.min()) & np.isfinite(values.max()))


def places_of(X: Any, test: Any) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows and columns, row by row, of the stored values that pass a test such as `np.isnan`."""
    if not sp.issparse(X):
        return np.divmod(np.flatnonzero(test(X)), X.shape[1])
    found = np.flatnonzero(test(X.data))
    return np.searchsorted(X.indptr, found, side="right") - 1, X.indices[found]


def stack(columns: pa.Table, dtype: Any = np.float64) -> NDArray[Any]:
    """Arrow's columns of numbers as rows, with NaN for null. Each batch is transposed while it is in cache."""
    X, start = np.empty(columns.shape, dtype), 0
    for batch in columns.to_batches(max_chunksize=max(1024, 2**18 // columns.num_columns)) if X.size else ():
        if batch.num_rows:
            X[start : start + batch.num_rows] = batch.to_tensor(null_to_nan=True, row_major=True).to_numpy()
            start += batch.num_rows
    return X


def side_by_side(blocks: list[Any], dtype: Any, sparse: bool) -> Any:
    """Dense and CSR blocks of the same rows as one matrix."""
    if sparse:
        return sp.csr_array(sp.hstack([_as_csr(block) for block in blocks], format="csr", dtype=dtype))
    X, start = np.zeros((blocks[0].shape[0], sum(block.shape[1] for block in blocks)), dtype), 0
    for block in blocks:
        if sp.issparse(block):
            X[np.repeat(np.arange(len(X)), np.diff(block.indptr)), start + block.indices] = block.data
        else:
            X[:, start : start + block.shape[1]] = block
        start += block.shape[1]
    return X


def _as_csr(X: Any) -> sp.csr_array:
    """SciPy is slower, since it goes by way of coordinates."""
    if sp.issparse(X):
        return X
    index = np.int32 if X.size < 2**31 else np.int64
    is_set = X != 0
    columns = np.broadcast_to(np.arange(X.shape[1], dtype=index), X.shape)[is_set]
    return sp.csr_array((X[is_set], columns, np.r_[0, is_set.sum(axis=1).cumsum()].astype(index)), shape=X.shape)
