import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, eigh
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import cdist

from sshda.baselines import DAMA
from sshda.numerics.directions import unit_rows

from contract import Contract
from problems import make_problem


class TestDAMA(Contract):
    estimator = DAMA()


def neighbor_weights(X, count):
    squares = cdist(X, X, "sqeuclidean")
    ranks = squares.argsort(axis=1).argsort(axis=1)
    chosen = (ranks > 0) & (ranks <= count)
    return np.exp(-squares) * (chosen | chosen.T)


@pytest.mark.parametrize("width", [6, 100])
def test_projection_solves_the_eigenproblem_of_the_dense_graphs(width):
    problem, rng = make_problem(width=width), np.random.default_rng(0)
    problem = problem._replace(X=problem.X + rng.normal(size=problem.X.shape))
    Xs, Xt, y = unit_rows(problem.source.X), unit_rows(problem.X), np.r_[problem.source.y, problem.y]
    X, both = block_diag(Xs, Xt), np.outer(y >= 0, y >= 0)
    same, different = both * (y[:, None] == y) * 1.0, both * (y[:, None] != y) * 1.0
    near = block_diag(neighbor_weights(Xs, 5), neighbor_weights(Xt, 5))
    A = X.T @ laplacian(same + 0.4 * near) @ X + 2 * np.eye(X.shape[1])
    expected = eigh(X.T @ laplacian(different) @ X, A)[1][Xs.shape[1] :, ::-1][:, :3]  # with PᵀAP = I
    found = problem.fit(DAMA(mu=0.4, ridge=2, n_neighbors=5)).projection_
    assert_allclose(found @ found.T, expected @ expected.T, atol=1e-8)


def test_without_the_neighbour_graph_unlabelled_rows_are_ignored():
    problem = make_problem()
    whole, kept = problem.fit(DAMA(mu=0)), problem.y >= 0
    alone = problem.fit(DAMA(mu=0), X=problem.X[kept], y=problem.y[kept])
    assert_allclose(whole.decision_function(problem.X), alone.decision_function(problem.X), atol=1e-8)
