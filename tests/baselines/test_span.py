import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

from sshda.baselines.parts.span import RowSpan, ridge
from sshda.domain import dense
from sshda.numerics.directions import unit_rows


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("n", "width", "rank"), [(30, 8, 8), (12, 40, 12), (12, 40, 5)])
def test_coordinates_keep_products_and_lift_back(form, n, width, rank):
    rng = np.random.default_rng(0)
    X = unit_rows(rng.random((n, rank)) @ rng.random((rank, width)))
    span = RowSpan.of(form(X), "X")
    assert span.rows.shape == (n, rank)
    assert_allclose(span.rows @ span.rows.T, X @ X.T, atol=1e-12)
    weights = rng.normal(size=(rank, 3))
    assert_allclose(X @ dense(span.lift(weights)), span.rows @ weights, atol=1e-9)
    assert_allclose(span.principal_axes(3)[0], PCA(3).fit(X).singular_values_ ** 2)


def test_single_precision_tells_nearly_parallel_rows_apart():
    X = unit_rows(500 + np.random.default_rng(0).random((20, 50), np.float32))
    expected = PCA(5).fit(X.astype(float)).singular_values_ ** 2
    assert_allclose(RowSpan.of(X, "X").principal_axes(5)[0], expected, rtol=0.02)


@pytest.mark.parametrize("width", [4, 40])
def test_both_forms_of_the_ridge_agree(width):
    rng = np.random.default_rng(0)
    Z, weights = rng.normal(size=(20, width)), rng.random(20) * (np.arange(20) > 4)
    targets = rng.normal(size=(20, 3)) * (weights > 0)[:, None]
    expected = np.linalg.solve((Z.T * weights) @ Z + 0.3 * np.eye(width), Z.T @ targets)
    assert_allclose(ridge(Z, weights, targets, 0.3), expected)
