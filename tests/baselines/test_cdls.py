import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from sshda import Source
from sshda.baselines import CDLS
from sshda.baselines.cdls import map_source
from sshda.baselines.parts.landmarks import Landmarks

from contract import Contract
from problems import make_problem


class TestCDLS(Contract):
    estimator = CDLS()


def rows(seed):
    """Source, labelled and unlabelled rows with their classes. Class 2 has no unlabelled row; class 0 has many."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(14) % 3, np.arange(7) % 3, rng.permutation(50) // 40
    return [part for y in labels for part in (rng.normal(size=(len(y), 4)) / 2, y)]


def literal_objective(S, ys, L, yl, U, yu, alpha, beta, departures=False):
    def gap(s, alpha, t, weights):
        return np.square(alpha @ s / alpha.sum() - weights @ t / weights.sum()).sum()

    ones, T = np.ones(len(L)), np.r_[L, U]
    total = gap(S, alpha, T, np.r_[ones, beta])
    source, target = alpha.sum(), len(L) + beta.sum()
    total += departures * np.square(beta @ U).sum() * (1 / (source * target) - 1 / target**2)
    for c in range(3):
        a, k, b = alpha * (ys == c), ones * (yl == c), beta * (yu == c)
        pairs = sum(w @ cdist(A, B, "sqeuclidean") @ v for w, A, v, B in [(a, S, k, L), (b, U, k, L), (a, S, b, U)])
        pairs += departures * (a @ np.square(S).sum(axis=1)) * (target - k.sum() - b.sum())
        pairs += departures * (b @ np.square(U).sum(axis=1)) * (len(L) + source - k.sum() - a.sum())
        total += gap(S, a, T, np.r_[k, b]) + pairs / (a.sum() * k.sum() + k.sum() * b.sum() + a.sum() * b.sum())
    return total


@pytest.mark.parametrize("width", [5, 30])
def test_the_map_has_zero_gradient(width):
    (_, ys, L, yl, U, yu), rng = rows(0), np.random.default_rng(1)
    X, alpha, beta = rng.normal(size=(14, width)), rng.random(14) * (np.arange(14) > 1), rng.random(50)
    labeled = np.arange(57) < 7
    S = map_source(X, ys, alpha, np.r_[L, U], np.r_[yl, yu], np.r_[np.ones(7), beta], labeled, 0.5)
    A, change = np.linalg.lstsq(X, S, rcond=None)[0], rng.normal(size=(width, 4))
    ahead, behind = (
        literal_objective(X @ B, ys, L, yl, U, yu, alpha, beta) + 0.5 * np.square(B).sum()
        for B in (A + change, A - change)
    )
    assert ahead == pytest.approx(behind, rel=1e-10)


@pytest.mark.parametrize("seed", range(3))
def test_weights_are_a_feasible_local_minimum_of_the_literal_objective(seed):
    parts = rows(seed)
    program, start = Landmarks.between(*parts, 0.4), np.full(64, 0.4)
    x = program.solve()
    assert x.min() >= 0
    assert x.max() <= 1
    assert_allclose(np.bincount(program.groups, x) / np.bincount(program.groups), 0.4)

    def literal(x):
        return literal_objective(*parts, x[:14], x[14:], departures=True)

    def quadratic(x):
        return x @ program.curvature(x) + 2 * program.linear @ x

    assert literal(x) - literal(start) == pytest.approx(quadratic(x) - quadratic(start))
    assert literal(x) < literal(start)
    assert_allclose(program.project(x - program.curvature(x) - program.linear, np.zeros(5))[0], x, atol=1e-4)


def test_unequal_classes_lower_nu_instead_of_failing():
    problem = make_problem(rows=40, source_rows=40)
    y = np.where(problem.truth == 0, 0, problem.y)
    kept = (problem.source.y == 0) | (np.arange(120) < 15)
    model = problem.fit(CDLS(), y=y, source=Source(problem.source.X[kept], problem.source.y[kept]))
    assert problem.accuracy(model) >= 0.9


@pytest.mark.parametrize("scale", [0, 1, 1e5])
def test_projection_meets_the_sums_from_any_distance(scale):
    program = Landmarks.between(*rows(0), 0.5)
    weights, _ = program.project(scale * np.random.default_rng(0).normal(size=64) + 1e4, np.zeros(5))
    assert_allclose(np.bincount(program.groups, weights) / np.bincount(program.groups), 0.5)


def test_two_classes_that_coincide_leave_the_third_intact():
    X, y = np.eye(2)[[0, 0, 1, 1]], [0, 1, 2, -1]
    assert CDLS().fit(X, y, source=Source(X[:3], y[:3])).transduction_[-1] == 2
