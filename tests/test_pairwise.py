import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from sshda.pairwise import affinity_graph, gaussian_kernel, laplacian, median_bandwidth, nearest_neighbors

import references

TOLERANCE = {np.float32: 2e-5, np.float64: 1e-12}
SHAPES = [(2, 1), (7, 3), (49, 17), (192, 5), (193, 200), (401, 390), (777, 33)]  # around the edges of tiles and panels


@pytest.fixture(params=TOLERANCE)
def dtype(request):
    return request.param


def rows(n, d, dtype=np.float64, seed=0):
    return (np.random.default_rng([seed, n]).normal(size=(n, d)) + 0.5).astype(dtype)


@pytest.mark.parametrize("shape", SHAPES)
def test_kernel_and_median(shape, dtype):
    X, Y = rows(*shape, dtype), rows(203, shape[1], dtype, seed=1)
    bandwidth = references.median(X)
    assert median_bandwidth(X) == pytest.approx(bandwidth, rel=TOLERANCE[dtype])
    K = gaussian_kernel(X)
    assert K.dtype == dtype
    assert_array_equal(K, K.T)
    assert_array_equal(K.diagonal(), 1)
    assert_allclose(K, references.kernel(X, X, bandwidth), atol=TOLERANCE[dtype])
    assert_allclose(gaussian_kernel(X, bandwidth=3), references.kernel(X, X, 3), atol=TOLERANCE[dtype])
    assert_allclose(gaussian_kernel(X, Y), references.kernel(X, Y, bandwidth), atol=TOLERANCE[dtype])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("has_queries", [False, True])
def test_neighbors(shape, dtype, metric, has_queries):
    """Ties may fall either way, so it is the values that are compared."""
    X = rows(*shape, dtype)
    X[-1] = 0
    queries = rows(200, shape[1], dtype, seed=1) if has_queries else X
    apart = -references.cosines(queries, X) if metric == "cosine" else cdist(queries, X)
    if not has_queries:
        np.fill_diagonal(apart, np.inf)
    indices, values = nearest_neighbors(X, 10, metric=metric, queries=queries if has_queries else None)
    best = np.sort(apart)[:, : min(10, len(X) - (not has_queries))]
    assert_allclose(np.take_along_axis(apart, indices, 1), best, atol=100 * TOLERANCE[dtype])
    assert_allclose(-values if metric == "cosine" else values, best, atol=100 * TOLERANCE[dtype])
    assert all(len(set(row)) == len(row) for row in indices)


def test_graph_and_laplacian():
    X = rows(300, 4) - 0.5
    for p in (5, 200):  # the second reaches negative similarities
        W = references.affinity(X, p)
        assert_allclose(affinity_graph(X, p).toarray(), W, atol=1e-12)
        assert_allclose(laplacian(W).toarray(), np.diag(W.sum(1)) - W, atol=1e-12)


def test_sparse_rows_equal_dense_ones(dtype):
    X = sp.random_array((450, 600), density=0.03, dtype=dtype, format="csr", random_state=0)
    X = sp.vstack([X, X[:20], 0 * X[:2]], format="csr")
    dense = X.toarray()
    assert median_bandwidth(X) == pytest.approx(references.median(dense), rel=TOLERANCE[dtype])
    assert_allclose(gaussian_kernel(X), gaussian_kernel(dense), atol=TOLERANCE[dtype])
    assert_allclose(gaussian_kernel(X, dense[:9]), gaussian_kernel(dense, X[:9]), atol=TOLERANCE[dtype])
    assert_allclose(nearest_neighbors(X)[1], nearest_neighbors(dense)[1], atol=TOLERANCE[dtype])


@pytest.mark.parametrize("seed", range(20))
def test_median_with_ties_repeats_and_sorted_clusters(seed, dtype):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, rng.integers(2, 6), size=(rng.integers(30, 600), rng.integers(1, 5))).astype(dtype)
    X[: len(X) // 2] += 50 * (seed % 2)
    assert median_bandwidth(X) == pytest.approx(references.median(X), rel=TOLERANCE[dtype])


def test_median_of_more_values_than_it_may_keep():
    from sshda._native import core

    X = rows(1500, 3)
    unsurveyed = core.float64.Kernel(X, 3, 2)  # with no sample, the first bracket holds every distance
    assert unsurveyed.median(2) == pytest.approx(references.median(X), rel=1e-12)


def test_equal_rows_are_at_distance_zero(dtype):
    X = rows(400, 500, dtype)
    X[np.arange(400) % 10 > 1] = X[0]
    assert median_bandwidth(X) == pytest.approx(references.median(X), rel=TOLERANCE[dtype])


@pytest.mark.parametrize(
    "change", [lambda X: X + 500, lambda X: X * 1e25, lambda X: X * 1e-25, lambda X: np.r_[1e7 * X[:1], X[1:]]]
)
def test_float32_far_from_the_origin_in_extreme_units_or_with_an_outlier(change):
    X = change(np.random.default_rng(0).random((300, 20))).astype(np.float32)
    exact = X.astype(float)
    assert_allclose(gaussian_kernel(X), references.kernel(exact, exact, references.median(exact)), atol=1e-5)


def test_cosine_neighbors_far_from_the_origin():
    X = (500 + np.random.default_rng(0).random((300, 20))).astype(np.float32)
    assert np.mean(nearest_neighbors(X)[0] == np.argsort(-references.cosines(X, X))[:, 1:11]) > 0.99


def test_any_layout_and_thread_count_give_the_same_bits(dtype):
    X = rows(1000, 70, dtype)
    expected = gaussian_kernel(X, n_jobs=1), nearest_neighbors(X, n_jobs=1)[0]
    for form, threads in [(X, 5), (np.asfortranarray(X), 2), (np.repeat(X[::-1], 2, axis=1)[::-1, ::2], 3)]:
        assert_array_equal(gaussian_kernel(form, n_jobs=threads), expected[0])
        assert_array_equal(nearest_neighbors(form, n_jobs=threads)[0], expected[1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: median_bandwidth(0 * X), "All rows are equal"),
        (lambda X: gaussian_kernel(X, bandwidth=0), "bandwidth must be a positive"),
        (lambda X: gaussian_kernel(X, bandwidth=np.nan), "bandwidth must be a positive"),
        (lambda X: gaussian_kernel(X, X[:, 1:]), "X has 3 features but Y has 2"),
        (lambda X: gaussian_kernel(X, X * np.inf), "Y contains NaN or infinity"),
        (lambda X: nearest_neighbors(X, 0), "n_neighbors"),
        (lambda X: nearest_neighbors(X, metric="manhattan"), "metric must be"),
        (lambda X: laplacian(X), "must be square"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(rows(5, 3))


def test_a_kernel_too_large_is_refused():
    with pytest.raises(MemoryError, match="block of rows"):
        gaussian_kernel(rows(2_000_000, 1))
