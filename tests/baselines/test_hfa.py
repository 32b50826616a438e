import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, sqrtm
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from sshda import HFA
from sshda.baselines.augmented.augmentation import BlockKernel
from sshda.numerics.directions import unit_rows

from contract import Contract
from problems import make_problem


class TestHFA(Contract):
    estimator = HFA()


def literal_kernel(X, rows):
    X, rows = unit_rows(X), unit_rows(rows)
    return np.exp(-cdist(X, rows, "sqeuclidean") / cdist(rows, rows, "sqeuclidean").mean())


@pytest.mark.parametrize("lam", [0, 100])
def test_closed_form_is_one_svm_on_the_scaled_kernel(lam):
    problem = make_problem(noise=1)
    Xs, Xl, y = problem.source.X, problem.X[problem.y >= 0], np.r_[problem.source.y, problem.y[problem.y >= 0]]
    K = (1 + lam) * block_diag(literal_kernel(Xs, Xs), literal_kernel(Xl, Xl))
    queries = (1 + lam) * np.c_[np.zeros((60, len(Xs))), literal_kernel(problem.X, Xl)]
    expected = [SVC(kernel="precomputed", tol=1e-7).fit(K, y == c).decision_function(queries) for c in range(3)]
    assert_allclose(problem.fit(HFA(lam=lam, tol=1e-7)).decision_function(problem.X).T, expected, atol=1e-5)


@pytest.mark.parametrize(("seed", "lam"), [(0, 1), (1, 100)])
def test_theorem_2(seed, lam):
    """The rounds' objectives fall, and the optimum lies between each and its lower bound."""
    problem = make_problem(classes=2, source_rows=6, noise=1, seed=seed)
    (optimum,) = problem.fit(HFA(lam=lam, tol=1e-8)).history_["objective"]
    history = problem.fit(HFA(lam=lam, solver="cutting_plane", tol=1e-5, max_iter=8)).history_
    objectives, bounds = np.array(history["objective"]), np.array(history["lower_bound"])
    assert len(objectives) > 2
    assert (np.diff(objectives) <= 1e-3 * optimum).all()
    assert (objectives >= optimum * (1 - 1e-6)).all()
    assert (bounds <= optimum * (1 + 1e-6)).all()


def test_cutting_planes_close_both_bounds_on_the_closed_form():
    problem = make_problem(classes=2, source_rows=4, noise=1)
    exact, planes = problem.fit(HFA(lam=1)), problem.fit(HFA(lam=1, solver="cutting_plane", tol=1e-5))
    assert_allclose([values[-1] for values in planes.history_.values()], exact.history_["objective"][0], rtol=5e-3)
    assert_allclose(planes.decision_function(problem.X), exact.decision_function(problem.X), atol=0.1)


def test_directions_are_the_root_of_the_kernel_times_unit_vectors():
    """So H = lam·Σθhhᵀ is positive semidefinite with trace lam."""
    problem = make_problem(rows=4, source_rows=4, noise=1)
    kernel = BlockKernel.of(unit_rows(problem.source.X), unit_rows(problem.X), None)
    root, beta = sqrtm(block_diag(kernel.source, kernel.target)), np.random.default_rng(0).normal(size=24)
    assert_allclose(kernel @ kernel.first_direction(), root.sum(axis=1) / np.sqrt(24))
    assert_allclose(kernel.most_violated(beta)[1], root @ root @ beta / np.linalg.norm(root @ beta))
