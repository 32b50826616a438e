"""Asking a row's nearest neighbours."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sshda.domain import Floats
from sshda.pairwise import nearest_neighbors
from sshda.predictors.composition import Form


def averaging(neighbors: NDArray[np.integer], n_columns: int, rank_decay: float) -> sp.csr_array:
    """The matrix whose row i averages over `neighbors[i]`, nearest first, with weights ∝ rank^−`rank_decay`."""
    n, count = neighbors.shape
    weights = np.arange(1, count + 1, dtype=np.float32) ** -rank_decay
    entries = np.tile(weights / weights.sum(), n), neighbors.flatten(), np.arange(0, n * count + 1, count)
    return sp.csr_array(entries, shape=(n, n_columns))


@dataclass(eq=False)
class NeighborVotes(Form):
    """The `averaging` of `votes` over the `anchors` that are nearest by cosine."""

    anchors: Floats
    votes: Floats
    n_neighbors: int
    rank_decay: float

    def __call__(self, X: Floats, threads: int = 1) -> Floats:
        return self.given(nearest_neighbors(self.anchors, self.n_neighbors, queries=X, n_jobs=threads)[0])

    def given(self, neighbors: NDArray[np.integer]) -> Floats:
        """The result for rows whose nearest anchors are known."""
        return averaging(neighbors[:, : self.n_neighbors], len(self.anchors), self.rank_decay) @ self.votes
