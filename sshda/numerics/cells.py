"""k-means on the core's neighbour search. scikit-learn's runs on OpenMP, which hangs in a forked child."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sshda._native import typed
from sshda.domain import Floats


def move_to_means(centers: Floats, X: Floats, metric: str, steps: int, threads: int) -> Floats:
    """The centres after some of Lloyd's steps. One that no row is nearest to stays where it is."""
    for _ in range(steps):
        members = membership(typed(X.dtype).Basis(centers, threads).nearest(X, 1, metric, threads)[0], len(centers))
        sizes = np.diff(members.indptr)[:, None]
        means = members.astype(np.float64) @ X / sizes.clip(1)
        centers = np.where(sizes > 0, means, centers).astype(X.dtype)
    return centers


def membership(cells: NDArray[np.integer[Any]], n_cells: int) -> sp.csr_array:
    """Shape (n_cells, n_rows): true where a row of `cells` lists the cell."""
    starts = np.arange(0, cells.size + 1, cells.shape[1])
    return sp.csc_array((np.ones(cells.size, bool), cells.ravel(), starts), (n_cells, len(cells))).tocsr()
