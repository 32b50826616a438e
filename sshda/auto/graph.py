"""Averaging over neighbours. Weights go by rank, which means the same in dense and in sparse regions."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sshda.domain import Floats
from sshda.numerics.directions import unit_rows

NEIGHBORS = 15
RANK_DECAY = 0.75
SMOOTHING_STEPS = 3
OWN_SHARE = 0.5  # of a row's smoothed coordinates
POISSON_STEPS = 10
POISSON_REACH = 50  # the rows per label that those steps cover; more rows get more steps


def averaging(neighbors: NDArray[np.integer], n_columns: int) -> sp.csr_array:
    """The matrix whose row i averages over `neighbors[i]`, which lists the nearest first."""
    n, count = neighbors.shape
    weights = np.arange(1, count + 1, dtype=np.float32) ** -RANK_DECAY
    entries = np.tile(weights / weights.sum(), n), neighbors.flatten(), np.arange(0, n * count + 1, count)
    return sp.csr_array(entries, shape=(n, n_columns))


def random_walk(neighbors: NDArray[np.integer]) -> sp.csr_array:
    """P, whose row i averages over the rows that i chose and those that chose i."""
    chosen = averaging(neighbors, len(neighbors))
    walk = chosen + chosen.T
    walk.data /= np.repeat(walk.sum(axis=1), np.diff(walk.indptr))
    return walk


def smooth(Z: Floats, walk: sp.csr_array) -> Floats:
    """Rows of unit length, each drawn towards its neighbours."""
    smoothed = Z
    for _ in range(SMOOTHING_STEPS):
        smoothed = OWN_SHARE * Z + (1 - OWN_SHARE) * (walk @ smoothed)
    return unit_rows(smoothed)


def poisson_potentials(indicators: Floats, walk: sp.csr_array) -> Floats:
    """Labels spread as in Poisson learning (Calder et al., 2020): each class's are sources and the others' sinks."""
    sources = indicators / indicators.sum(axis=0)
    sources -= sources.mean(axis=1, keepdims=True)
    potentials = sources
    rows_per_label = len(indicators) / float(indicators.sum())
    for _ in range(round(POISSON_STEPS * max(1, rows_per_label / POISSON_REACH) ** 0.5)):
        potentials = sources + walk @ potentials
    return potentials
