from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.svm import SVC

from sshda.auto import learners
from sshda.auto.experts import WRONG_LABELS, pool_weights
from sshda.auto.learners import fit_discriminant, fit_kernel_ridge, fit_linear, fit_trees, folds_of
from sshda.auto.preparation import Job
from sshda.auto.settings import Settings
from sshda.labels import one_hot
from sshda.pairwise import gaussian_kernel
from sshda.predictors.forest import Forest

from problems import blobs

JOB = Job(Settings(), 1000, 0, 1)
X, _, _, Y = blobs([60] * 3, separation=3.0, width=8)
LEARNERS = {
    "kernel": lambda X, y: fit_kernel_ridge(X, y, 3, 4.0, JOB),
    "linear": lambda X, y: fit_linear(X, y, 3, JOB),
    "trees": lambda X, y: fit_trees(X, y, np.ones(len(y)), 3, 2, JOB),
}


@pytest.mark.parametrize("name", LEARNERS)
def test_held_out_scores_are_honest(name):
    learnt = LEARNERS[name](X, Y)
    assert np.mean(learnt.held_out.argmax(axis=1) == Y) > SVC().fit(X[::2], Y[::2]).score(X[1::2], Y[1::2]) - 0.07
    rng = np.random.default_rng(0)
    wide, noise = rng.normal(size=(180, 200)), rng.permutation(Y)
    memorised = LEARNERS[name](wide, noise)
    assert np.mean(memorised.form(wide).argmax(axis=1) == noise) > 0.9
    assert np.mean(memorised.held_out.argmax(axis=1) == noise) < 0.45


def test_kernel_ridge_solves_its_bordered_system():
    kept = folds_of(Y) != 0
    K, ones = gaussian_kernel(X[kept], bandwidth=4.0), np.ones((kept.sum(), 1))
    system = np.block([[K + Settings.kernel_ridge * (1 - K.mean()) * np.eye(len(K)), ones], [ones.T, np.zeros((1, 1))]])
    solved = np.linalg.solve(system, np.r_[one_hot(Y[kept], 3), np.zeros((1, 3))])
    expected = gaussian_kernel(X[~kept], X[kept], bandwidth=4.0) @ solved[:-1] + solved[-1]
    assert_allclose(LEARNERS["kernel"](X, Y).held_out[~kept], expected, atol=1e-4)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_kernel_ridge_scores_the_rows_beyond_its_sample(form, monkeypatch):
    monkeypatch.setattr(learners, "KERNEL_ROWS", 60)
    folds, models, cross_fit = folds_of(Y), [], learners._cross_fit
    monkeypatch.setattr(
        learners, "_cross_fit", lambda fit, *rest: models.append(fit(folds != 0)) or cross_fit(fit, *rest)
    )
    learnt = LEARNERS["kernel"](form(X), Y)
    K = gaussian_kernel(X[folds == 0], learnt.form.steps[0].rows, bandwidth=4.0)
    assert K.shape[1] == 60
    assert_allclose(learnt.held_out[folds == 0], K @ models[0][0] + models[0][1], atol=1e-4)


def test_a_scatter_matrix_takes_the_same_steps_as_the_rows(monkeypatch):
    rows, y = X[7:].astype(np.float32), Y[7:]
    found = learners._relevant_ridge(rows, y, 3, 0.3)
    monkeypatch.setattr(learners, "SCATTER_COLUMNS", 0)
    for part, expected in zip(found, learners._relevant_ridge(rows, y, 3, 0.3), strict=True):
        assert_allclose(part, expected, atol=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_conjugate_gradients_reach_the_exact_ridge(form, monkeypatch):
    rng = np.random.default_rng(0)
    rows, y = rng.poisson(0.05, (40, 400)).astype(np.float32), np.r_[[0] * 25, [1] * 10, [2] * 5]
    exact = learners._relevant_ridge(rows, y, 3, 0.3)
    monkeypatch.setattr(learners, "DUAL_ROWS", 0)
    monkeypatch.setattr(learners, "LINEAR_STEPS", 200)
    for found, expected in zip(learners._relevant_ridge(form(rows), y, 3, 0.3), exact, strict=True):
        assert_allclose(found, expected, atol=2e-3)


def test_the_discriminant_is_fishers():
    Z = X.astype(np.float32)
    scores = fit_discriminant(Z, one_hot(Y, 4).astype(np.float32), -8 / 180)(Z)  # which cancels all shrinkage
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(X, Y).predict_log_proba(X)
    assert_allclose(log_softmax(scores, axis=1)[:, :3], expected, atol=1e-2)


def walk(forest, row):
    shares = np.zeros(forest.n_classes)
    for node in forest.roots:
        while forest.features[node] >= 0:
            node = forest.next[node] + (row[forest.features[node]] > forest.values[node])
        while True:
            shares[~forest.features[node]] += forest.values[node]
            if not (node := forest.next[node]):
                break
    return shares / len(forest.roots)


@pytest.mark.parametrize("least", [2, 20])
def test_the_forest_votes_as_a_plain_walk_does_on_any_number_of_threads(least):
    rows = np.tile(X.round(), (8, 1)).astype(np.float32)
    one, two = (
        fit_trees(rows, np.tile(Y, 8), np.ones(len(rows)), 3, least, replace(JOB, threads=threads)).form.steps[-1]
        for threads in (1, 2)
    )
    assert_array_equal(one.values, two.values)
    assert_allclose(one(rows, 2)[::97], [walk(one, row) for row in rows[::97]], atol=1e-5)
    assert_allclose(one(rows).sum(axis=1), 1, rtol=1e-5)


def test_the_forest_agrees_with_scikit_learns():
    new = blobs([300] * 3, separation=3.0, width=8, seed=1).X
    theirs = ExtraTreesClassifier(200, random_state=0).fit(X, Y).predict_proba(new)
    assert np.abs(LEARNERS["trees"](X, Y).form(new) - theirs).mean() < 0.06


@pytest.mark.parametrize(
    ("features", "following"),
    [([0, -1, -1], [0, 0, 0]), ([0, -1, -1], [2, 0, 0]), ([5, -1, -1], [1, 0, 0]), ([0, -9, -1], [1, 0, 0])],
)
def test_a_forest_that_would_loop_or_read_out_of_bounds_is_refused(features, following):
    sound = Forest(np.int32([0]), np.int32([0, -1, -2]), np.int32([1, 0, 0]), np.ones(3, np.float32), 2, 2)
    sound.check()
    with pytest.raises(ValueError, match="do not form trees"):
        replace(sound, features=np.int32(features), next=np.int32(following)).check()


def test_pool_weights_are_near_the_posterior_mode():
    rng = np.random.default_rng(0)
    scores = [(signal * one_hot(Y, 3) + rng.normal(size=(180, 3))).astype(np.float32) for signal in (0, 1.5, 0.7)]
    usual = np.array([1.0, 0.2, 0.2])
    precision = np.linalg.inv(0.25 * (np.eye(3) + np.outer(usual, usual)))

    def cost(weights):
        P = np.exp(log_softmax(np.tensordot(weights, scores, 1), axis=1))[np.arange(180), Y]
        return -np.log(P + WRONG_LABELS / 3).sum() + (weights - usual) @ precision @ (weights - usual) / 2

    assert_allclose(pool_weights(scores, Y, usual, 0.5), minimize(cost, usual, bounds=[(0, None)] * 3).x, atol=0.1)
