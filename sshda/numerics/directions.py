"""Rows of unit length, which the comparison methods expect."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import row_norms

from sshda.domain import Domain, Floats, Matrix, dense


def unit_rows(X: Matrix) -> Matrix:
    """A copy of `X`, of the same type, in which every row has length 1 or is zero."""
    with np.errstate(over="ignore"):
        squares = row_norms(X, squared=True)
    limits = np.finfo(X.dtype)
    if not ((squares > limits.tiny / limits.eps) & (squares < limits.max)).all():  # the squares left the type's range
        X = _divide_rows(X, dense(abs(X).max(axis=1)).ravel())
        squares = row_norms(X, squared=True)
    return _divide_rows(X, np.sqrt(squares))


def unit_domain(domain: Domain, name: str) -> Domain:
    """`domain` with unit rows. It is refused if its rows differ only in length, which this discards."""
    X = unit_rows(domain.X)
    rounding = 4 * np.finfo(X.dtype).eps
    if abs(X[:1] - X[-1:]).max() <= rounding and abs(X.max(axis=0) - X.min(axis=0)).max() <= rounding:
        raise ValueError(
            f"The rows of {name} (n_features={X.shape[1]}) differ only in length, and this method scales every row "
            "to length 1. Centre the features first, or use KHDA, which keeps lengths."
        )
    return replace(domain, X=X)


def _divide_rows(X: Matrix, divisors: Floats) -> Matrix:
    divisors = np.where(divisors > 0, divisors, 1).astype(X.dtype)
    if sp.issparse(X):
        data = X.data / np.repeat(divisors, np.diff(X.indptr))
        return sp.csr_array((data, X.indices.copy(), X.indptr.copy()), shape=X.shape)
    return np.divide(X, divisors[:, None], order="C")
