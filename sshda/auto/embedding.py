"""A few dozen float32 coordinates for each row, whatever the width and type of the features."""

from dataclasses import dataclass

import numpy as np

from sshda._native import core, fastest_form
from sshda.auto.settings import Settings
from sshda.domain import Floats, Matrix
from sshda.pairwise import distances_and_median
from sshda.predictors.composition import Chain, Form, Part
from sshda.predictors.kernels import KernelExpansion
from sshda.predictors.scaling import Cast, Shift, UnitRows, Weighted

OVERSAMPLING = 16
POWER_STEPS = 3
NEGLIGIBLE = 1e-5  # of the first eigenvalue: float32's rounding


@dataclass(frozen=True, eq=False)
class Embedding:
    """Gaussian kernel principal components. `form` computes them from scaled rows."""

    form: Form
    bandwidth: float
    variances: Floats  # relative to the first's

    def directions(self, rank: int, power: float = 1) -> Form:
        """From components to the direction of the first `rank`, once their spreads are raised to `power`."""
        return _directions(self.variances[:rank] ** ((power - 1) / 2))

    def whitened_directions(self, rank: int, settings: Settings) -> Form:
        """The same, when only the strongest components are levelled."""
        return _directions((self.variances[:rank] + self.variances[: settings.leading].mean()) ** -settings.whitening)


def fit_embedding(landmarks: Matrix, rank: int, rng: np.random.Generator, threads: int) -> tuple[Embedding, Floats]:
    """The embedding, and the components of the m scaled `landmarks`. O(m²(d + rank)) time and O(m²) memory."""
    rows = fastest_form(landmarks)
    kernel, bandwidth = distances_and_median(rows, threads)
    kernel.set_bandwidth(bandwidth, threads)
    K = kernel.toarray(threads).astype(np.float32, copy=False)

    values, vectors, images = leading_eigenpairs(K, rank, rng, threads)
    outputs = images / np.sqrt(values)
    center = outputs.mean(axis=0)
    steps = [KernelExpansion(rows, bandwidth, vectors / np.sqrt(values)), Shift(-center), Cast("float32")]
    return Embedding(Chain(steps), bandwidth, values / values[0]), outputs - center


def leading_eigenpairs(K: Floats, rank: int, rng: np.random.Generator, threads: int) -> tuple[Floats, Floats, Floats]:
    """At most `rank` eigenvalues of the doubly centred `K`, largest first; their vectors V; and KV.

    It uses randomised subspace iteration, in which each basis is made orthonormal through its small Gram matrix.
    """
    images = rng.standard_normal((len(K), min(rank + OVERSAMPLING, len(K))), np.float32)
    for step in range(POWER_STEPS + 1):
        basis = images - images.mean(axis=0)
        if step:
            wide = basis.astype(np.float64)
            values, rotation = _eigenpairs(wide.T @ wide, NEGLIGIBLE**2 / 100)
            basis = (wide @ (rotation / np.sqrt(values))).astype(np.float32)
            basis -= basis.mean(axis=0)
        images = core.float32.product(K, basis, threads)
    values, rotation = _eigenpairs((basis.T @ (images - images.mean(axis=0))).astype(np.float64), NEGLIGIBLE)
    rotation = rotation[:, :rank].astype(np.float32)
    return values[:rank].astype(np.float32), basis @ rotation, images @ rotation


def _eigenpairs(matrix: Floats, negligible: float) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(matrix)
    kept = np.flatnonzero(values > negligible * values[-1])[::-1]
    return values[kept], vectors[:, kept]


def _directions(weights: Floats) -> Form:
    return Chain([Part(0, len(weights)), Weighted(weights.astype(np.float32)), UnitRows()])
