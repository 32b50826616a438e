import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, eigh

from sshda.baselines import GJDA
from sshda.baselines.gjda import spread_directions
from sshda.numerics.directions import unit_rows

from contract import Contract
from problems import make_problem


class TestGJDA(Contract):
    estimator = GJDA()


def literal_projection(problem, y, ridge, width):
    X = block_diag(unit_rows(problem.source.X), unit_rows(problem.X))
    sides = [(problem.source.y >= 0, np.ones(len(y))), *((problem.source.y == c, y == c) for c in range(3))]
    E = np.column_stack([np.r_[source / source.sum(), -(target / target.sum())] for source, target in sides])
    M, centred = E @ E.T / np.linalg.norm(E @ E.T), X - X.mean(axis=0)
    P = eigh(centred.T @ centred, X.T @ M @ X + ridge * np.eye(X.shape[1]))[1][:, ::-1][:, :width]
    return (P / np.linalg.norm(P, axis=0))[problem.source.X.shape[1] :]


@pytest.mark.parametrize("ridge", [0.01, 1, 1e6])
@pytest.mark.parametrize("width", [10, 150])
def test_two_rounds_match_the_dense_eigenproblem(ridge, width):
    problem = make_problem(rows=40, width=width, noise=1)
    problem = problem._replace(X=problem.X + np.random.default_rng(0).normal(size=problem.X.shape))
    y = problem.y
    for rounds in (1, 2):
        model = problem.fit(GJDA(n_components=6, ridge=ridge, max_iter=rounds))
        assert_allclose(np.abs(model.projection_), np.abs(literal_projection(problem, y, ridge, 6)), atol=1e-5)
        y = model.transduction_


@pytest.mark.parametrize("scatters", [np.linspace(0, 1, 300), 1 / np.arange(1, 301), np.ones(300)])
def test_reduced_eigenproblem_is_accurate_for_any_spectrum(scatters):
    gaps = np.random.default_rng(0).normal(size=(300, 4)) / 10
    spread, metric = np.diag(scatters) + 9 * np.outer(gaps[:, 0], gaps[:, 0]), np.eye(300) + gaps @ gaps.T
    values, P = spread_directions(scatters, 3 * gaps[:, 0], gaps, 20)
    assert_allclose(values, eigh(spread, metric, eigvals_only=True)[::-1][:20], rtol=1e-9)
    assert_allclose(spread @ P, metric @ P * values, atol=1e-6)


def test_rounds_stop_when_the_labels_repeat():
    model = make_problem().fit(GJDA())
    assert model.history_["changed"][-1] == 0
    assert model.n_iter_ == len(model.history_["changed"]) < 10
