"""Gaussian kernels, median bandwidths and neighbour graphs, on the threaded native core.

Each function takes dense, sparse or pandas rows and computes float32 in float32. Rows are centred first, so data far
from the origin loses no digits. With n rows of d features, each takes O(n²d) time. `n_jobs=None` uses all cores.
"""

from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils.validation import check_scalar

from sshda._native import core, fastest_form, typed
from sshda.domain import Floats, Matrix, dense
from sshda.runtime import memory
from sshda.runtime.memory import require_memory
from sshda.runtime.threads import thread_count
from sshda.validation import check_features

__all__ = ["affinity_graph", "gaussian_kernel", "laplacian", "median_bandwidth", "nearest_neighbors"]


def gaussian_kernel(X: Any, Y: Any = None, *, bandwidth: float | None = None, n_jobs: int | None = None) -> Floats:
    """The matrix exp(−‖x − y‖² / (2 bandwidth²)), of shape (len(X), len(Y)).

    `Y` defaults to `X`, and `bandwidth` to `median_bandwidth(X)`. Entries below e⁻⁶⁰ (e⁻⁶⁰⁰ in float64) are 0.

    Examples
    --------
    >>> gaussian_kernel([[0.0], [1.0]], [[0.0], [2.0]], bandwidth=1).round(3)
    array([[1.   , 0.135],
           [0.607, 0.607]])
    """
    X, Y = _check_pair(X, Y, "Y")
    threads = thread_count(n_jobs)
    size = X.shape[0] * (X if Y is None else Y).shape[0] * X.dtype.itemsize
    require_memory(size, "The kernel matrix", "Compute it for a block of rows at a time.")
    if bandwidth is None:
        kernel, bandwidth = distances_and_median(X, threads, reserved=size)
    else:
        check_scalar(bandwidth, "bandwidth", Real)
        if not 0 < bandwidth < np.inf:
            raise ValueError(f"bandwidth must be a positive number, not {bandwidth}.")
        kernel = None
    if Y is not None:
        return typed(X.dtype).Basis(Y, threads).kernel(X, bandwidth, threads)
    kernel = kernel or typed(X.dtype).Kernel(X, 0, threads)
    kernel.set_bandwidth(bandwidth, threads)
    return kernel.toarray(threads)


def median_bandwidth(X: Any, *, n_jobs: int | None = None) -> float:
    """The exact median of the non-zero Euclidean distances between rows.

    It keeps up to 1 GiB of distances, and computes the rest twice, so memory is O(n).

    Examples
    --------
    >>> median_bandwidth([[0.0], [0.0], [3.0], [4.0]])
    3.0
    """
    return distances_and_median(fastest_form(check_features(X)), thread_count(n_jobs))[1]


def nearest_neighbors(
    X: Any,
    n_neighbors: int = 10,
    *,
    metric: Literal["cosine", "euclidean"] = "cosine",
    queries: Any = None,
    n_jobs: int | None = None,
) -> tuple[NDArray[np.integer[Any]], Floats]:
    """The exact nearest rows of `X` to each query, or by default to each row of `X` itself left out. O(n) memory.

    Returns
    -------
    indices : ndarray of shape (n_queries, n_neighbors)
        Nearest first. There are fewer columns if `X` has too few rows.
    values : ndarray of the same shape
        Cosine similarities, which are 0 for a row of zeros; or distances.

    Examples
    --------
    >>> indices, distances = nearest_neighbors([[0.0], [1.0], [3.0]], 1, metric="euclidean")
    >>> indices.ravel(), distances.ravel()
    (array([1, 0, 1]), array([1., 1., 2.]))
    """
    check_scalar(n_neighbors, "n_neighbors", Integral, min_val=1)
    if metric not in ("cosine", "euclidean"):
        raise ValueError(f"metric must be 'cosine' or 'euclidean', not {metric!r}.")
    X, queries = _check_pair(X, queries, "queries")
    native, threads = typed(X.dtype), thread_count(n_jobs)
    count = min(n_neighbors, X.shape[0] - (queries is None))
    require_memory(32 * count * (X if queries is None else queries).shape[0], "The search", "Lower n_neighbors.")
    if queries is None:
        return native.Kernel(X, 0, threads).survey(count, metric, threads)
    return native.Basis(X, threads).nearest(queries, count, metric, threads)


def affinity_graph(X: Any, n_neighbors: int = 10, *, n_jobs: int | None = None) -> sp.csr_array:
    """The symmetric graph W that joins two rows if either is among the other's nearest by cosine similarity.

    The weight is that similarity; an edge whose similarity is not positive is left out.

    Examples
    --------
    >>> affinity_graph([[1.0, 0.0], [3.0, 4.0], [0.0, 1.0]], 1).toarray().round(2)
    array([[0. , 0.6, 0. ],
           [0.6, 0. , 0.8],
           [0. , 0.8, 0. ]])
    """
    indices, similarities = nearest_neighbors(X, n_neighbors, n_jobs=n_jobs)
    return sp.csr_array(typed(similarities.dtype).affinity(indices, similarities))


def laplacian(W: Any) -> sp.csr_array:
    """D − W, where the diagonal D holds the row sums of the square matrix `W`.

    Examples
    --------
    >>> laplacian([[0.0, 2.0], [2.0, 0.0]]).toarray()
    array([[ 2., -2.],
           [-2.,  2.]])
    """
    W = sp.csr_matrix(check_features(W, "W"))
    return sp.csr_array(typed(W.dtype).laplacian(W))


def _check_pair(X: Any, Y: Any, name: str) -> tuple[Matrix, Matrix | None]:
    """Both in one type and one format."""
    X = fastest_form(check_features(X))
    if Y is None:
        return X, None
    Y = fastest_form(check_features(Y, name))
    if X.shape[1] != Y.shape[1]:
        raise ValueError(f"X has {X.shape[1]} features but {name} has {Y.shape[1]}.")
    if sp.issparse(X) != sp.issparse(Y):
        is_sparse_larger = (X.shape[0] > Y.shape[0]) == sp.issparse(X)
        X, Y = map(sp.csr_array if is_sparse_larger else dense, (X, Y))
    dtype = np.promote_types(X.dtype, Y.dtype)
    return X.astype(dtype, copy=False), Y.astype(dtype, copy=False)


def distances_and_median(X: Matrix, threads: int, reserved: int = 0) -> tuple["core._Kernel", float]:
    """A kernel that awaits its bandwidth, and its median distance, leaving `reserved` bytes free."""
    tile = core.TILE**2 * X.dtype.itemsize
    room = 2**30 if X.shape[0] < 2000 else min(2**30, (memory.available_memory() - reserved) // 2)
    kernel = typed(X.dtype).Kernel(X, room // tile, threads)
    kernel.survey(0, "euclidean", threads)
    return kernel, checked_median(kernel, threads)


def checked_median(kernel: "core._Kernel", threads: int) -> float:
    """The median distance of a surveyed kernel."""
    if (median := kernel.median(threads)) == 0:
        raise ValueError("All rows are equal, or differ by less than rounding, so there is no median distance.")
    return median
