"""Ordinary data on which trusting the clusters, or the spreads, gives a wrong answer."""

import numpy as np
import pytest
import scipy.sparse as sp

from sshda import AutoHDA

from problems import blobs, labelled


def wild_cells(rng):
    X, _, _, truth = blobs([100] * 3, width=5)
    X[rng.integers(300, size=3), [0, 0, 1]] = -9999, 1e9, 99999
    return labelled(X, truth, 4)


def loudness(rng):
    truth = rng.integers(3, size=600)
    return labelled(np.abs(rng.normal(size=(600, 64))) * 2.0 ** truth[:, None], truth, 10)


def depths(rng):
    truth = rng.integers(3, size=500)
    rates = rng.lognormal(0, 0.4, (3, 12))[truth] * rng.lognormal(0, 0.2, (500, 12)) * rng.lognormal(0, 1, (500, 1))
    return labelled(rng.poisson(1000 * rates), truth, 4)


def rare_class(rng):
    return blobs([970, 30], 5)


def uneven_labels(rng):
    X, _, _, truth = blobs([150] * 6)
    return labelled(X, truth, [80, 80, 80, 2, 2, 2])


def crosscutting_clusters(rng):
    truth = rng.integers(2, size=800)
    X = 3 * rng.normal(size=(5, 12))[rng.integers(5, size=800)] + rng.normal(size=(800, 12))
    return labelled(np.c_[X, 3 * truth + rng.normal(0, 0.4, 800)], truth, 15)


def correlated_halfspace(rng):
    Z = rng.normal(size=(4000, 15))
    return labelled(Z @ (np.eye(15) + 0.5), (Z @ rng.normal(size=15) > 0).astype(int), 1500)


def rare_words(rng):
    truth = rng.integers(4, size=4000)
    telling = 100 + 4 * rng.integers(1200, size=(4000, 20)) + truth[:, None]
    words = np.where(rng.random((4000, 20)) < 0.3, telling, rng.integers(100, size=(4000, 20)))
    return labelled(sp.csr_array((np.ones(words.size), (np.arange(4000).repeat(20), words.ravel()))), truth, 850)


@pytest.mark.parametrize(
    "make",
    [wild_cells, loudness, depths, rare_class, uneven_labels, crosscutting_clusters, correlated_halfspace, rare_words],
)
def test_is_right_and_knows_it(make):
    problem = make(np.random.default_rng(0))
    model = problem.fit(AutoHDA(max_rows=1500))
    assert problem.accuracy(model) > 0.92
    assert model.label_distributions_[problem.y == -1].max(axis=1).mean() > 0.78


def test_labels_that_mean_nothing_give_no_confidence():
    rngs = map(np.random.default_rng, range(5))
    problems = [labelled(rng.normal(size=(400, 8)), rng.integers(4, size=400), 8) for rng in rngs]
    assert np.mean([each.fit(AutoHDA()).estimated_accuracy_.mean for each in problems]) < 0.25 + 0.12


def test_more_labels_for_one_class_do_not_draw_the_others_to_it():
    def accuracy(seed, shots):
        X, _, _, truth = blobs([100] * 4, width=400, separation=6.0, seed=seed)
        return np.mean((labelled(X, truth, shots).fit(AutoHDA()).transduction_ == truth)[np.arange(400) % 100 >= 50])

    assert np.mean([accuracy(seed, [50, 3, 3, 3]) - accuracy(seed, 3) for seed in range(4)]) > -0.02


def test_labels_drawn_at_random_tell_the_class_shares_and_others_do_not():
    X, _, _, truth = blobs([900, 100], separation=2.0)
    assert np.mean(labelled(X, truth, [90, 10]).fit(AutoHDA()).transduction_) < 0.15
    X, _, _, truth = blobs([500, 500], separation=2.0)
    assert np.mean(labelled(X, truth, [90, 10]).fit(AutoHDA()).transduction_) > 0.3
