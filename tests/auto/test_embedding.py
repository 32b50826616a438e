import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import KernelPCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import KernelCenterer

from sshda.auto.embedding import fit_embedding, leading_eigenpairs, ridge_coefficients
from sshda.auto.settings import Settings
from sshda.domain import Domain
from sshda.labels import one_hot
from sshda.pairwise import gaussian_kernel

from problems import make_problem


def test_eigenpairs_are_kernel_pca():
    K = gaussian_kernel(make_problem(rows=60).X.astype(np.float32))
    values, vectors = leading_eigenpairs(K, 8, np.random.default_rng(0))
    exact = KernelPCA(8, kernel="precomputed", eigen_solver="dense").fit(K.astype(float))
    assert_allclose(values, exact.eigenvalues_, rtol=1e-3)
    assert_allclose(abs(vectors.T @ exact.eigenvectors_), np.eye(8), atol=1e-2)


def test_two_distinct_rows_have_one_component():
    K = gaussian_kernel(np.float32([[0], [1]] * 20))
    assert len(leading_eigenpairs(K, 8, np.random.default_rng(0))[0]) == 1


def test_ridge_is_kernel_ridge_regression_with_an_intercept():
    X, y, *_ = make_problem()
    K, labeled = gaussian_kernel(X), y >= 0
    centerer = KernelCenterer().fit(K[labeled][:, labeled])
    centered = centerer.transform(K[:, labeled])
    ridge = KernelRidge(alpha=Settings.ridge * centered[labeled].diagonal().mean(), kernel="precomputed")
    expected = ridge.fit(centered[labeled], one_hot(y[labeled], 3) - 1 / 3).predict(centered)
    scores = K @ ridge_coefficients(K, y)
    assert_allclose(scores - scores[labeled].mean(axis=0), expected, atol=1e-5)


@pytest.mark.parametrize("width", [10, 40])
def test_landmarks_are_embedded_as_new_rows_would_be(width):
    X, y, *_ = make_problem(width=width)
    embedding, embedded = fit_embedding(Domain(X, y), 20, np.random.default_rng(0), 1)
    assert_allclose(np.hstack(embedding(X, 1)), np.hstack(embedded), atol=1e-4)
    assert_allclose(np.linalg.norm(embedded.Z, axis=1), 1, rtol=1e-5)
