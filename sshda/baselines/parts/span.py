"""Coordinates in the span of a domain's rows, and the linear algebra done in them.

With a ridge, a domain's best projection lies in the span of its rows. Working there is exact, costs one Gram
product, and never makes wide sparse rows dense.
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cho_factor, cho_solve, eigh, get_lapack_funcs, solve_triangular

from sshda.baselines.parts.projection import require_floats
from sshda.domain import Floats, Matrix, dense
from sshda.runtime.threads import blas_threads


def factorising(size: int) -> AbstractContextManager[None]:
    """The context for a call to SciPy's LAPACK, whose threads would fight NumPy's for more than a small one gains."""
    return blas_threads(1) if size < 2000 else nullcontext()


@dataclass(frozen=True)
class RowSpan:
    """`rows` holds the coordinates of X in an orthonormal basis: XXᵀ = rows rowsᵀ, with at most min(n, d) columns."""

    rows: Floats
    X: Matrix
    pivots: np.ndarray | None = None  # the rows of X that span it, unless the basis is the features themselves

    @classmethod
    def of(cls, X: Matrix, name: str) -> "RowSpan":
        n, width = X.shape
        rank = min(n, width)
        require_floats(rank * (4.0 * n + 4 * rank) + 2 * X.size, f"Working in the span of the {n:,} rows of {name}")
        if width <= n:
            return cls(dense(X), X)
        gram, spread = _gram(X)
        rounding = max(8 * np.finfo(X.dtype).eps * spread, n * np.finfo(np.float64).eps)
        with factorising(n):
            factor, pivots, rank, _ = get_lapack_funcs("pstrf", [gram])(gram.T, tol=rounding, overwrite_a=True)
        rows = np.empty((n, rank))
        rows[pivots - 1] = np.tril(factor[:rank].T)
        return cls(rows, X, pivots[:rank] - 1)

    def lift(self, weights: Floats) -> Matrix:
        """The projection P of the features for which XP = `rows` @ `weights`. Features never seen stay empty."""
        if self.pivots is None:
            return weights.astype(self.X.dtype)
        with factorising(len(self.pivots)):
            on_rows = solve_triangular(self.rows[self.pivots], weights, trans="T", lower=True, check_finite=False)
        columns = self.X[self.pivots].T
        if not sp.issparse(columns):
            return (columns @ on_rows).astype(self.X.dtype)
        require_floats(3.0 * min(columns.shape[0], columns.nnz) * weights.shape[1], "The projection of X's features")
        return (columns.tocsr() @ sp.csr_array(on_rows)).astype(self.X.dtype)

    def principal_axes(self, count: int | None = None) -> tuple[Floats, Floats]:
        """The centred rows' scatter along their leading axes, largest first, and those axes as columns.

        A `count` gives at most that many, all of some scatter; None gives a whole basis.
        """
        centred = (self.rows - self.rows.mean(axis=0)).astype(self.X.dtype, copy=False)
        scatters, axes = leading_eigenvectors(centred.T @ centred, count)
        if count is None:
            return np.maximum(scatters, 0), axes
        kept = scatters > 32 * np.finfo(self.X.dtype).eps * scatters[0]
        return scatters[kept], axes[:, kept]


def leading_eigenvectors(A: Floats, count: int | None, metric: Floats | None = None) -> tuple[Floats, Floats]:
    """The `count` largest solutions of Ap = ν·metric·p, largest first, in double precision. None gives them all."""
    size = len(A)
    with factorising(size):
        if count is not None and 6 * count < size:
            values, vectors = eigh(A, metric, subset_by_index=(size - count, size - 1), check_finite=False)
        else:
            values, vectors = eigh(A, metric, driver="evd" if metric is None else "gvd", check_finite=False)
    return values[::-1][:count].astype(np.float64), vectors[:, ::-1][:, :count].astype(np.float64, order="C")


def ridge(rows: Floats, weights: Floats, targets: Floats, penalty: float) -> Floats:
    """(Zᵀ diag(weights) Z + penalty·I)⁻¹ Zᵀ targets, by the smaller system. Where a weight is 0, so is its target."""
    used = np.flatnonzero(weights)
    roots = np.sqrt(weights[used])[:, None]
    scaled, targets = rows[used] * roots, targets[used] / roots
    is_wide = scaled.shape[0] < scaled.shape[1]
    system, right = (scaled @ scaled.T, targets) if is_wide else (scaled.T @ scaled, scaled.T @ targets)
    system.flat[:: len(system) + 1] += penalty
    with factorising(len(system)):
        solution = cho_solve(cho_factor(system.T, overwrite_a=True, check_finite=False), right, check_finite=False)
    return scaled.T @ solution if is_wide else solution


def _gram(X: Matrix) -> tuple[Floats, float]:
    """XXᵀ in double precision, and the size that its rounding errors are relative to.

    Dense rows are centred for the product, so that single precision tells nearly parallel rows apart.
    """
    if sp.issparse(X):
        X = X.astype(np.float64, copy=False)
        return (X @ X.T).toarray(), 0.0
    mean = X.mean(axis=0)
    centred = X - mean
    gram = (centred @ centred.T).astype(np.float64, copy=False)
    spread = float(gram.diagonal().max())
    shift = (centred @ mean).astype(np.float64) + np.square(mean, dtype=np.float64).sum() / 2
    gram += shift
    gram += shift[:, None]
    return gram, spread
