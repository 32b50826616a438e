"""Approximate neighbours in nearly linear time: an inverted file, searched a cell at a time.

k-means splits the rows into cells, and each row is compared with the members of the cells nearest to it.
Because every row is also a query, all the rows that probe one cell can be handled together, as matrix products.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from sshda._native import typed
from sshda.domain import Floats, Matrix
from sshda.numerics.cells import membership, move_to_means
from sshda.numerics.directions import unit_rows

CELL_SIZE = 512
PROBES = 12
SAMPLE_PER_CELL = 40
LLOYD_STEPS = 4
SKETCH_WIDTH = 64


def approximate_neighbors(
    X: Matrix, n_neighbors: int, rng: np.random.Generator, threads: int, metric: str = "cosine", unit: float = 1.0
) -> tuple[NDArray[np.integer[Any]], Floats]:
    """Row numbers and exact values, as `nearest_neighbors` gives them; −1 where a row met too few others.

    `unit` is a typical distance, which keeps the squares of the others in range.
    """
    native, n = typed(X.dtype), X.shape[0]
    if n <= 2 * PROBES * CELL_SIZE or n_neighbors == 0:  # the exact search, being symmetric, is no more work
        return native.Kernel(X, 0, threads).survey(n_neighbors, metric, threads)
    probes = _nearest_cells(_sketch(X, rng) if sp.issparse(X) else X, n // CELL_SIZE, metric, rng, threads)
    if sp.issparse(X):  # once, rather than in every call
        X = sp.csr_array((X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64)), X.shape)

    search = native.Search(n, n_neighbors, metric)
    members = _rows_by_cell(probes[:, :1], n // CELL_SIZE)
    for visitors in (members, _rows_by_cell(probes[:, 1:], n // CELL_SIZE)):  # its own cell gives a row a tight bound
        for asking, offered in zip(visitors, members, strict=True):
            if len(asking) and len(offered):
                # Thousands of equal rows make one huge cell, any part of which serves as well as the whole.
                search.offer(X, asking, offered[:: -(-len(offered) // (8 * CELL_SIZE))].copy(), unit, threads)
    found, values = search.result()
    return found, values if metric == "cosine" else values * unit


def _nearest_cells(
    X: Floats, n_cells: int, metric: str, rng: np.random.Generator, threads: int
) -> NDArray[np.integer[Any]]:
    sample = X[rng.choice(len(X), n_cells * SAMPLE_PER_CELL, replace=False)]
    sample = unit_rows(sample) if metric == "cosine" else sample
    centers = move_to_means(sample[:n_cells], sample, metric, LLOYD_STEPS, threads)
    return typed(X.dtype).Basis(centers, threads).nearest(X, PROBES, metric, threads)[0]


def _sketch(X: Matrix, rng: np.random.Generator) -> Floats:
    """Sparse rows in their leading directions, since centres as wide as the rows would be dense."""
    sample = unit_rows(X[rng.choice(X.shape[0], 2 * PROBES * CELL_SIZE, replace=False)])
    used = np.unique(sample.indices)
    width = min(SKETCH_WIDTH, len(used))
    if width == 0:
        return np.zeros((X.shape[0], 1), X.dtype)
    directions = randomized_svd(sample[:, used], width, n_iter=2, random_state=int(rng.integers(2**31)))[2]
    return X[:, used] @ directions.T


def _rows_by_cell(cells: NDArray[np.integer[Any]], n_cells: int) -> list[NDArray[np.integer[Any]]]:
    members = membership(cells, n_cells)
    return np.split(members.indices, members.indptr[1:-1])
