import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import KernelPCA

from sshda.auto.embedding import fit_embedding, leading_eigenpairs
from sshda.pairwise import gaussian_kernel

from problems import make_problem


def test_eigenpairs_are_kernel_pca():
    K = gaussian_kernel(make_problem(rows=60).X.astype(np.float32))
    values, vectors, _ = leading_eigenpairs(K, 8, np.random.default_rng(0), 1)
    exact = KernelPCA(8, kernel="precomputed", eigen_solver="dense").fit(K.astype(float))
    assert_allclose(values, exact.eigenvalues_, rtol=1e-3)
    assert_allclose(abs(vectors.T @ exact.eigenvectors_), np.eye(8), atol=1e-2)


def test_two_distinct_rows_have_one_component():
    K = gaussian_kernel(np.float32([[0], [1]] * 20))
    assert len(leading_eigenpairs(K, 8, np.random.default_rng(0), 1)[0]) == 1


@pytest.mark.parametrize("width", [10, 40])
def test_landmarks_are_embedded_as_new_rows_would_be(width):
    X = make_problem(width=width).X
    embedding, components = fit_embedding(X, 20, np.random.default_rng(0), 1)
    assert_allclose(embedding.form(X), components, atol=1e-4)
    assert_allclose(components.var(axis=0) / components[:, 0].var(), embedding.variances, rtol=1e-2)
    assert_allclose(np.linalg.norm(embedding.directions(5, 0.7)(components), axis=1), 1, rtol=1e-5)
