import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from scipy.sparse.csgraph import laplacian

from sshda.baselines import DACoM
from sshda.baselines.dacom import class_contrast, objective

from contract import Contract


class TestDACoM(Contract):
    estimator = DACoM()


def random_terms(seed):
    G, source, target = np.random.default_rng(seed).normal(size=(3, 12, 12))
    return (G + G.T) / 4, block_diag(np.cov(source[:6]), -np.cov(target[:6]))


@pytest.mark.parametrize("seed", range(4))
def test_descent_is_monotone_and_ends_at_a_stationary_point(seed):
    G, gap = random_terms(seed)
    model = DACoM(max_iter=2000, tol=1e-14)
    P = model._descend(G, gap, 3)
    assert_allclose(P.T @ P, np.eye(3), atol=1e-10)
    assert (np.diff(model.history_["objective"]) <= 1e-10).all()
    pushed = (G + 2 * gap @ P @ P.T @ gap) @ P
    assert np.linalg.norm(pushed - P @ P.T @ pushed) < 1e-3


def test_objective_has_the_stated_gradient_and_symmetries():
    (G, gap), rng = random_terms(0), np.random.default_rng(1)
    P, change = rng.normal(size=(2, 12, 3))
    slope = (objective(P + 1e-6 * change, G, gap) - objective(P - 1e-6 * change, G, gap)) / 2e-6
    assert slope == pytest.approx(np.vdot(2 * (G + 2 * gap @ P @ P.T @ gap) @ P, change))
    assert objective(P @ np.linalg.qr(change[:3])[0], G, gap) == pytest.approx(objective(P, G, gap))
    assert objective(np.r_[P[:6], P[:6]], 0 * G, block_diag(gap[:6, :6], -gap[:6, :6])) == pytest.approx(0)


def test_class_contrast_matches_the_dense_graphs():
    rng = np.random.default_rng(0)
    Z, y, weights = rng.normal(size=(20, 4)), rng.permutation(20) % 3, rng.random(20)
    same, different = (np.outer(weights, weights) * mask for mask in (y[:, None] == y, y[:, None] != y))
    expected = Z.T @ (laplacian(same / same.sum()) - laplacian(different / different.sum())) @ Z
    assert_allclose(class_contrast(Z, y, weights), expected)
