"""A few dozen float32 coordinates for each row, whatever the width and type of the features."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.linalg as la

from sshda._native import fastest_form
from sshda.auto.resemblance import doubly_centered
from sshda.auto.scaling import fit_scaling
from sshda.auto.settings import DEFAULTS, Settings
from sshda.domain import Domain, Floats, Matrix
from sshda.labels import UNLABELED, Codes, one_hot
from sshda.numerics.directions import unit_rows
from sshda.pairwise import distances_and_median
from sshda.predictors.composition import Chain, Form, InBlocks
from sshda.predictors.kernels import KernelExpansion
from sshda.predictors.scaling import Cast, Shift

BLOCK_ROWS = 2**14
OVERSAMPLING = 16
POWER_STEPS = 3
NEGLIGIBLE = 1e-5  # of the first eigenvalue: float32's rounding


class Embedded(NamedTuple):
    Z: Floats  # the direction of a row's leading Gaussian kernel principal components, partly whitened
    supervised: Floats  # its class scores by kernel ridge regression on the labelled rows alone


@dataclass(eq=False)
class Embedding:
    """One kernel expansion of the scaled rows, whose first `rank` columns are principal components."""

    steps: list[Form]
    rank: int

    def __call__(self, X: Matrix, threads: int) -> Embedded:
        return self.split(InBlocks(Chain(self.steps), BLOCK_ROWS)(X, threads))

    def split(self, values: Floats) -> Embedded:
        return Embedded(unit_rows(values[:, : self.rank]), values[:, self.rank :])


def fit_embedding(
    landmarks: Domain, rank: int, rng: np.random.Generator, threads: int, settings: Settings = DEFAULTS
) -> tuple[Embedding, Embedded]:
    """The embedding, and the m landmarks under it. O(m²(d + rank)) time and O(m²) memory."""
    scaling, rows = fit_scaling(landmarks.X) if settings.scales_features else (Chain([]), landmarks.X)
    rows = fastest_form(rows)
    kernel, bandwidth = distances_and_median(rows, threads)
    kernel.set_bandwidth(bandwidth, threads)
    K = kernel.toarray(threads).astype(np.float32, copy=False)

    values, vectors = leading_eigenpairs(K, rank, rng)
    components = vectors / np.sqrt(values) / (values + values[: settings.leading].mean()) ** settings.whitening
    coefficients = np.hstack([components, ridge_coefficients(K, landmarks.y, settings)])
    outputs = K @ coefficients
    center = _center(outputs, landmarks.y, len(values))
    expansion = KernelExpansion(rows, bandwidth, coefficients)
    embedding = Embedding([*scaling.steps, expansion, Shift(-center), Cast("float32")], len(values))
    return embedding, embedding.split((outputs - center).astype(np.float32, copy=False))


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


def ridge_coefficients(K: Floats, y: Codes, settings: Settings = DEFAULTS) -> Floats:
    """Kernel ridge regression, with an intercept, on the class indicators of the labelled rows."""
    labeled = np.flatnonzero(y != UNLABELED)
    system = doubly_centered(K[np.ix_(labeled, labeled)].astype(np.float64))
    system.flat[:: len(labeled) + 1] += settings.ridge * max(system.diagonal().mean(), 1e-3)
    indicators = one_hot(y[labeled], y.max() + 1)
    coefficients = np.zeros((len(K), indicators.shape[1]), np.float32)
    coefficients[labeled] = la.cho_solve(la.cho_factor(system.T, overwrite_a=True), doubly_centered(indicators))
    return coefficients


def _center(outputs: Floats, y: Codes, rank: int) -> Floats:
    """A point between the classes.

    The mean of all rows is precise, but lies inside a dominant class, whose rows then point in all directions. The mean
    of the labelled classes' means is noisy, and takes over as far as the gap between the two exceeds that noise.
    """
    indicators = one_hot(y, y.max() + 1)
    weights = (indicators / indicators.sum(axis=0)).mean(axis=1).astype(np.float32)
    mean = outputs.mean(axis=0)
    gap = weights @ outputs - mean
    leading = slice(min(rank, indicators.shape[1]))
    noise = weights @ weights * outputs[:, leading].var(axis=0).sum()
    return mean + float(np.clip(gap[leading] @ gap[leading] / noise - 0.5, 0, 1)) * gap
