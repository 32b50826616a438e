"""The neighbour graph that DAMA and DACoM keep smooth."""

import numpy as np
import scipy.sparse as sp

from sshda.baselines.parts.span import RowSpan
from sshda.domain import Matrix
from sshda.pairwise import laplacian, nearest_neighbors


def neighbor_laplacian(span: RowSpan, n_neighbors: int, n_jobs: int | None) -> Matrix:
    """The Laplacian of the weights exp(−‖x − x′‖²), where either row is among the other's nearest."""
    rows = span.rows.astype(span.X.dtype, copy=False)
    neighbors, distances = nearest_neighbors(rows, n_neighbors, metric="euclidean", n_jobs=n_jobs)
    n, count = neighbors.shape
    weights = np.exp(-np.square(distances, dtype=np.float64))
    chosen = sp.csr_array((weights.ravel(), neighbors.ravel(), count * np.arange(n + 1)), shape=(n, n))
    return laplacian(chosen.maximum(chosen.T))
