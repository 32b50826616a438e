"""KHDA's first pseudo-labels."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import blas

from sshda._native import core, typed
from sshda.domain import Domain, Floats, Matrix, dense
from sshda.khda.balance import Balance
from sshda.labels import Codes
from sshda.numerics.blocks import block_rows, row_blocks

MOST_ROWS_FOR_GRAM = 2000


def svm_scores(target: Domain, balance: Balance, threads: int) -> Floats:
    """Every row's scores from `LinearSVC()` on the labelled rows, in units of the root-mean-square row length.

    Its classes are weighted by `balance`.
    """
    X, labeled = target.X, np.flatnonzero(target.labeled)
    unit = _rms_length(X)
    if sp.issparse(X):  # the weights are dense, but zero in the columns that no labelled row uses
        X = X[:, np.union1d(X[labeled].indices, 0)]
    rows = X[labeled].astype(np.float64) / unit
    weights, intercepts = _linear_svm(rows, target.y[labeled], balance.svm_ridges(unit), threads)
    weights = (weights / unit).astype(X.dtype, order="C")
    return (X @ weights if sp.issparse(X) else typed(X.dtype).product(X, weights, threads)) + intercepts.astype(X.dtype)


def _linear_svm(X: Matrix, y: Codes, ridges: Floats, threads: int) -> tuple[Floats, Floats]:
    n_classes = len(ridges)
    if len(y) <= MOST_ROWS_FOR_GRAM:
        multipliers = core.svm_multipliers(dense(X @ X.T), y, ridges[y], n_classes, threads).T
        return X.T @ multipliers, multipliers.sum(axis=0)
    from sklearn.svm import LinearSVC

    if sp.issparse(X):
        X = sp.csr_matrix((X.data, X.indices, X.indptr), X.shape)  # narrows the indices to the 32 bits it takes
    svm = LinearSVC(dual=False).fit(X, y, sample_weight=0.5 / ridges[y])
    signs = np.array([-1, 1] if n_classes == 2 else 1)
    return svm.coef_.T * signs, svm.intercept_ * signs


def _rms_length(X: Matrix) -> float:
    parts = [X.data] if sp.issparse(X) else (block.ravel("K") for block in row_blocks(X, block_rows(X, 2**20)))
    norm = blas.snrm2 if X.dtype == np.float32 else blas.dnrm2  # which neither overflows nor underflows
    return float(np.hypot.reduce([norm(part) for part in parts]) / np.sqrt(X.shape[0]))
