from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag, cholesky, solve_triangular, sqrtm
from scipy.optimize import nnls

from sshda import SHFA
from sshda.baselines.augmented.augmentation import BlockKernel
from sshda.baselines.augmented.labelings import LabelingSearch
from sshda.numerics.directions import unit_rows

from contract import Contract
from problems import make_problem


class TestSHFA(Contract):
    estimator = SHFA(max_iter=3)


def one_class(rows, seed):
    """The kernel, its dense form, and the labelled rows' signs."""
    problem = make_problem(classes=2, rows=rows, shots=2, source_rows=4, noise=1.5, seed=seed)
    order = np.argsort(problem.y < 0, kind="stable")
    kernel = BlockKernel.of(unit_rows(problem.source.X), unit_rows(problem.X[order]), None)
    return kernel, block_diag(kernel.source, kernel.target), 2.0 * np.r_[problem.source.y, problem.y[order[:4]]] - 1


def simplex_minimum(Q):
    root = cholesky(Q)
    a = nnls(root, solve_triangular(root, np.ones(len(Q)), trans="T"), maxiter=10_000)[0]
    return a / a.sum(), 1 / a.sum()


@pytest.mark.parametrize(("seed", "cost", "p"), [(0, 1e-3, 1.5), (1, 1e-3, 1), (2, 1, 2), (3, 100, 1.5)])
def test_weighing_solves_the_literal_problem(seed, cost, p):
    (kernel, K, known), rng = one_class(20, seed), np.random.default_rng(seed)
    Y = np.c_[np.tile(known, (5, 1)), rng.choice([-1.0, 1.0], (5, 36))]
    images = np.array([kernel.most_violated(rng.random(48) * y)[1] for y in Y])
    ridges = np.r_[np.ones(12), np.full(36, 1 / cost)]
    a, w, rho, _ = SHFA(p=p, tol=1e-10)._weigh(
        kernel.source, kernel.target, 12, Y, Y * images, ridges, 1 / ridges, np.ones(5), turns=100
    )

    parts = np.array([(K + 100 * np.outer(g, g) + 1) * np.outer(y, y) for g, y in zip(images, Y, strict=True)])
    alpha, value = simplex_minimum(np.tensordot(w, parts, 1) + np.diag(ridges))
    assert np.linalg.norm(w, p) == pytest.approx(1)
    assert rho == pytest.approx(value)
    assert_allclose(a / a.sum(), alpha, atol=1e-5)
    energies = parts @ alpha @ alpha  # the best weights attain their dual norm
    assert w @ energies == pytest.approx(np.linalg.norm(energies, p / (p - 1) if p > 1 else np.inf), rel=0.02)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("count", [1, 9])
def test_pruned_search_finds_the_best_of_all_columns(seed, count):
    (kernel, K, known), rng = one_class(40, seed), np.random.default_rng(seed)
    alpha = rng.random(88) * np.r_[np.full(12, 10.0**-seed), np.ones(76)]
    candidates = []
    for column in sqrtm(101 * K + 1).real * alpha:
        for sign in (1, -1):
            y = np.r_[known, np.where((-sign * column[12:]).argsort().argsort() < count, 1, -1)]
            candidates.append((abs(y @ column), y))
    assert_array_equal(LabelingSearch.of(kernel, 100, 12)(alpha, known, count), max(candidates, key=lambda c: c[0])[1])


@pytest.mark.parametrize("seed", range(2))
def test_proposition_1(seed):
    """With an exact search, the mixture of labellings ends at or below the best single one."""
    kernel, K, known = one_class(5, seed)
    labelings = [np.r_[known, 2 * np.isin(range(6), chosen) - 1] for chosen in combinations(range(6), 3)]
    whole = 2 * K + 1
    best_single = min(-simplex_minimum(whole * np.outer(y, y) + np.eye(18))[1] / 2 for y in labelings)

    def exact_search(alpha, known, count):
        return max(labelings, key=lambda y: (alpha * y) @ whole @ (alpha * y))

    model = SHFA(lam=1, p=1, C_unlabeled=1, tol=1e-5)
    rounds = model._rounds(kernel, kernel.target, kernel.first_direction(), exact_search, known, 3)
    assert [next(rounds) for _ in range(25)][-1].figures["objective"] <= best_single


@pytest.mark.parametrize("max_weighings", [1, 100])
def test_objective_is_negative_and_falls(max_weighings):
    model = make_problem(noise=1).fit(SHFA(max_iter=12, max_weighings=max_weighings))
    assert model.n_iter_ == 12
    assert (np.diff([0, *model.history_["objective"]]) < 0).all()


def test_class_prior_sets_the_positives_of_every_labelling(monkeypatch):
    counts, search = set(), LabelingSearch.__call__

    def recorded(*arguments):
        y = search(*arguments)
        counts.add(int((y[-51:] == 1).sum()))
        return y

    monkeypatch.setattr(LabelingSearch, "__call__", recorded)
    make_problem().fit(SHFA(max_iter=3, class_prior={0: 1e-9, 1: 1, 2: 2}))
    assert counts == {1, 17, 34}


def test_threads_do_not_change_the_result(monkeypatch):
    monkeypatch.setattr("sshda.baselines.augmented.shfa._THREADED_ROWS", 0)
    problem = make_problem()
    one, three = (problem.fit(SHFA(max_iter=4, n_jobs=n)).decision_function(problem.X) for n in (1, 3))
    assert_allclose(one, three, atol=1e-6)
