"""Nyström's approximation K ≈ ΦΦᵀ, where Φ = K[:, landmarks] W and W whitens the landmarks' own kernel."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from sshda.domain import Domain, Floats, Matrix, dense
from sshda.numerics.cells import move_to_means
from sshda.numerics.sampling import sample_rows
from sshda.pairwise import gaussian_kernel, median_bandwidth
from sshda.predictors.kernels import KernelExpansion

MEDIAN_SAMPLE = 2000
SAMPLE_PER_LANDMARK = 16


def whitening(K: Floats) -> Floats:
    """An upper triangular W with WᵀKW ≈ I. A ridge at the level of K's rounding keeps repeated rows harmless."""
    ridge = 2 * len(K) * float(np.finfo(K.dtype).eps)
    while True:
        factor, failed = lapack.dpotrf(K + ridge * np.eye(len(K)))
        if not failed:
            return lapack.dtrtri(factor)[0].astype(K.dtype)
        ridge *= 10


def sampled_bandwidth(X: Matrix, rng: np.random.Generator, threads: int) -> float:
    """The median distance within a sample that is sure to hold two different rows."""
    sample = rng.choice(X.shape[0], min(MEDIAN_SAMPLE, X.shape[0]), replace=False)
    if (dense(X[sample].max(axis=0)) == dense(X[sample].min(axis=0))).all():
        column = dense(X[:, [np.argmax(dense(X.max(axis=0)) != dense(X.min(axis=0)))]])
        sample[:2] = column.argmin(), column.argmax()
    return median_bandwidth(X[sample], n_jobs=threads)


def nystrom_features(domain: Domain, count: int, rng: np.random.Generator, threads: int) -> KernelExpansion:
    """The map from a row to its row of Φ."""
    bandwidth = sampled_bandwidth(domain.X, rng, threads)
    X, landmarks = domain.X, sample_rows(domain.y, count, rng)
    rows, free = X[landmarks], ~domain.labeled[landmarks]
    if not sp.issparse(X) and free.any() and X.shape[0] > 4 * count:  # a mean stands for more rows than a row does
        sample = X[rng.choice(len(X), min(len(X), SAMPLE_PER_LANDMARK * count), replace=False)]
        rows[free] = move_to_means(rows[free], sample, "euclidean", 2, threads)
    return KernelExpansion(rows, bandwidth, whitening(gaussian_kernel(rows, bandwidth=bandwidth, n_jobs=threads)))
