"""KHDA as well as it can be written in NumPy and SciPy: the peer for the native core.

It has the same algebra (one factorisation per domain, and Woodbury's identity in each round) and computes in the type
of its input.
"""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import blas, lu_factor, lu_solve
from scipy.sparse.csgraph import laplacian
from sklearn.svm import LinearSVC

from sshda import Source
from sshda.khda.system import REFERENCE_ROWS

RHO, SIGMA, NEIGHBORS, ROUNDS = 1.0, 0.01, 10, 10


class Domain:
    def __init__(self, X: np.ndarray, y: np.ndarray, classes: int) -> None:
        n, self.classes = len(X), classes
        K = X @ X.T
        norms = np.diagonal(K).copy()
        lengths = np.sqrt(norms)
        near = np.empty((n, NEIGHBORS + 1), int)
        for start in range(0, n, 256):
            near[start : start + 256] = np.argpartition(K[start : start + 256] / -lengths, NEIGHBORS)[
                :, : NEIGHBORS + 1
            ]
        rows, cols = np.arange(n).repeat(NEIGHBORS + 1), near.ravel()
        cosines = np.where(rows == cols, 0, K[rows, cols] / (lengths[rows] * lengths[cols])).clip(0)
        chosen = sp.csr_array((cosines, (rows, cols)), (n, n))
        L = laplacian(chosen.maximum(chosen.T)).tocsr()
        weight = RHO * min(1, REFERENCE_ROWS / n) ** 0.5 / np.sqrt(L.data @ L.data)
        B = sp.diags_array((y >= 0) / np.count_nonzero(y >= 0)) + L * weight

        K -= norms / 2
        K -= norms[:, None] / 2  # now −d²/2
        pairs = np.concatenate([row[i + 1 :] for i, row in enumerate(K)])
        pairs.partition((len(pairs) - 1) // 2)
        K /= -2 * pairs[(len(pairs) - 1) // 2]
        del pairs
        self.K = np.exp(K, out=K)
        A = sp.csr_array(B, dtype=K.dtype) @ K
        A[np.diag_indices(n)] += SIGMA
        self.factors = lu_factor(A.T, overwrite_a=True, check_finite=False)
        self.means, self.G_means = self.class_means(y)
        self.plain = self.G_means[:, 1:] * (np.bincount(y[y >= 0], minlength=classes) / np.count_nonzero(y >= 0))

    def class_means(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The vectors that average the rows with a label in y, overall and by class; and G times them."""
        V = np.column_stack([y >= 0, np.equal.outer(y, np.arange(self.classes))]).astype(self.K.dtype)
        V /= V.sum(axis=0).clip(1)
        Z = lu_solve(self.factors, V, trans=1, check_finite=False)
        return V, blas.get_blas_funcs("gemm", [Z])(1, self.K.T, Z)

    def aligned(self, E: np.ndarray, GE: np.ndarray, source: "Domain | None" = None) -> np.ndarray:
        gemm = blas.dgemm  # SciPy's throughout, since switching to NumPy's BLAS and back stalls both
        small, right = gemm(1, E, GE, trans_a=True), gemm(1, E, self.plain, trans_a=True)
        if source:
            small += gemm(1, source.means, source.G_means, trans_a=True)
            right += gemm(1, source.means, source.plain, trans_a=True)
        return self.plain - gemm(1, GE, lu_solve(lu_factor(small + np.eye(len(small)) / RHO), right))


def numpy_khda(X: np.ndarray, y: np.ndarray, source: Source) -> np.ndarray:
    """A label for each row of X, whose rows have unit length. Classes are 0 … C − 1."""
    classes, hidden = y.max() + 1, y < 0
    lender, target = Domain(source.X, source.y, classes), Domain(X, y, classes)

    def h(labels: np.ndarray) -> np.ndarray:
        V, GV = target.class_means(np.where(hidden, labels, -1))
        return target.aligned((target.means - V) * V.any(axis=0), (target.G_means - GV) * V.any(axis=0))

    labels = by_source = np.where(hidden, LinearSVC(dual=False).fit(X[~hidden], y[~hidden]).predict(X), y)
    for _ in range(ROUNDS):
        V, GV = target.class_means(by_source)
        star, before = target.aligned(-V, -GV, lender), (labels, by_source)
        by_source = np.where(hidden, star.argmax(axis=1), y)
        labels = np.where(hidden, np.maximum(np.maximum(h(labels), h(by_source)), star).argmax(axis=1), y)
        if np.array_equal(before, (labels, by_source)):
            break
    return labels
