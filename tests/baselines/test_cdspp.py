import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, eigh

from sshda.baselines import CDSPP
from sshda.baselines.cdspp import project, select
from sshda.labels import one_hot
from sshda.numerics.directions import unit_rows

from contract import Contract
from problems import make_problem


class TestCDSPP(Contract):
    estimator = CDSPP()


@pytest.mark.parametrize(("width", "rank"), [(10, 4), (3, 3)])
def test_low_rank_solution_is_the_dense_eigenproblem(width, rank):
    problem = make_problem(classes=4, width=width, noise=1)
    Xs, Xt, Ys, Yt = (
        unit_rows(problem.source.X),
        unit_rows(problem.X),
        one_hot(problem.source.y, 4),
        one_hot(problem.y, 4),
    )

    def metric(X, Y, other):
        L = np.diag((Y @ Y.T).sum(axis=1) + (Y @ other.T).sum(axis=1) / 2) - Y @ Y.T
        assert np.linalg.eigvalsh(L).min() > -1e-10
        return X.T @ L @ X + 10 * np.eye(X.shape[1])

    Bs, Bt, cross = metric(Xs, Ys, Yt), metric(Xt, Yt, Ys), Xs.T @ Ys @ Yt.T @ Xt
    values, vectors = eigh(np.block([[0 * Bs, cross], [cross.T, 0 * Bt]]), block_diag(Bs, Bt))
    Ps, Pt = project(Xs, Ys, Xt, Yt, 10, None)
    assert_allclose(np.abs(np.r_[Ps, Pt]), np.abs(vectors[:, ::-1][:, :rank]), atol=1e-8)
    assert_allclose([Ps.T @ Bs @ Ps, Pt.T @ Bt @ Pt], [np.eye(rank) / 2] * 2, atol=1e-8)
    assert_allclose(Ps.T @ cross @ Pt, np.diag(values[::-1][:rank]) / 2, atol=1e-8)


@pytest.mark.parametrize("number", [1, 3, 5])
def test_each_class_gives_its_most_confident_share(number):
    probabilities = np.random.default_rng(0).dirichlet(np.ones(4), 53)
    chosen, confidence = select(probabilities, number, 5), probabilities.max(axis=1)
    for label in range(4):
        rows = np.flatnonzero(probabilities.argmax(axis=1) == label)
        best = rows[np.argsort(-confidence[rows])][: -(-len(rows) * number // 5)]
        assert set(np.flatnonzero(chosen == label)) == set(best)


def test_one_round_ignores_the_unlabelled_rows():
    problem = make_problem()
    whole, kept = problem.fit(CDSPP(max_iter=1)), problem.y >= 0
    alone = problem.fit(CDSPP(max_iter=1), X=problem.X[kept], y=problem.y[kept])
    assert_allclose(whole.decision_function(problem.X), alone.decision_function(problem.X), atol=1e-8)


def test_classes_whose_means_are_all_zero_are_explained():
    with pytest.raises(ValueError, match="class means"):
        make_problem(classes=2).fit(CDSPP(), X=np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]), y=[0, 0, 1, 1])
