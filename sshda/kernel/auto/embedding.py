"""A few dozen float32 coordinates for each row, whatever the width and type of the features."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg as la

from sshda._native import fastest_form, typed
from sshda.directions import unit_rows
from sshda.kernel.auto.scaling import Scaling, fit_scaling
from sshda.kernel.expansion import KernelExpansion
from sshda.pairwise import checked_median
from sshda.validation import Floats, Matrix

OVERSAMPLING = 16
POWER_STEPS = 2
LEADING = 10  # components whose mean variance is the level above which the others are whitened
WHITENING = 0.5
NEGLIGIBLE = 1e-5  # of the first eigenvalue: float32's rounding


@dataclass(eq=False)
class Embedding:
    """The direction of a row's leading Gaussian kernel principal components, partly whitened."""

    scaling: Scaling
    components: KernelExpansion
    center: Floats

    def __call__(self, X: Matrix, threads: int) -> Floats:
        return _directions(self.components(self.scaling(X), threads), self.center)


def fit_embedding(X: Matrix, rank: int, rng: np.random.Generator, threads: int) -> tuple[Embedding, Floats]:
    """The embedding whose landmarks are the m rows of `X`, and their coordinates. O(m²(d + rank)) time, O(m²) memory."""
    scaling, rows = fit_scaling(X)
    rows = fastest_form(rows)
    kernel = typed(rows.dtype).Kernel(rows, 2**30, threads)
    kernel.survey(0, "euclidean", threads)
    bandwidth = checked_median(kernel, threads)
    kernel.set_bandwidth(bandwidth, threads)
    K = kernel.toarray(threads).astype(np.float32, copy=False)

    values, vectors = leading_eigenpairs(K, rank, rng)
    coefficients = vectors / np.sqrt(values) / (values + values[:LEADING].mean()) ** WHITENING
    components = K @ coefficients
    center = components.mean(axis=0)
    return Embedding(scaling, KernelExpansion(rows, bandwidth, coefficients), center), _directions(components, center)


def leading_eigenpairs(K: Floats, rank: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """At most `rank` eigenpairs of the doubly centred `K`, largest first, by randomised subspace iteration."""

    def centered(V: Floats) -> Floats:
        return V - V.mean(axis=0)

    basis = rng.standard_normal((len(K), min(rank + OVERSAMPLING, len(K))), np.float32)
    for _ in range(POWER_STEPS):
        basis = la.qr(centered(K @ centered(basis)), mode="economic", check_finite=False)[0]
    basis = centered(basis)
    values, rotation = np.linalg.eigh((basis.T @ centered(K @ basis)).astype(np.float64))
    kept = np.flatnonzero(values > NEGLIGIBLE * values[-1])[::-1][:rank]
    return values[kept].astype(np.float32), centered(basis @ rotation[:, kept].astype(np.float32))


def _directions(components: Floats, center: Floats) -> Floats:
    return unit_rows((components - center).astype(np.float32, copy=False))
