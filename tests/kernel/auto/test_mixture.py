import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from sshda.kernel.auto.embedding import fit_embedding
from sshda.kernel.auto.graph import random_walk
from sshda.kernel.auto.mixture import Mixture
from sshda.pairwise import nearest_neighbors
from sshda.validation import Domain

from problems import make_problem


def make_mixture():
    X, y, *_ = make_problem(noise=1.0)
    _, rows = fit_embedding(Domain(X, y), 6, np.random.default_rng(0), 1)
    return Mixture(rows, random_walk(nearest_neighbors(rows.Z, 5)[0]), y, None)


def test_closeness_is_to_means_computed_without_the_row():
    mixture, rng = make_mixture(), np.random.default_rng(0)
    Z, weights, metric = mixture.Z, rng.dirichlet(np.ones(60), 3).T, np.cov(rng.normal(size=(6, 20)))
    closeness, *_ = mixture.closeness(weights, Z @ metric)
    for row in np.flatnonzero(mixture.unlabeled):
        for label in range(3):
            gap = Z[row] - np.average(np.delete(Z, row, axis=0), axis=0, weights=np.delete(weights[:, label], row))
            assert_allclose(closeness[row, label], -0.5 * gap @ metric @ gap, rtol=1e-6)


def test_rounds_keep_the_labels_stay_float32_and_grow_sure():
    mixture = make_mixture()
    rounds = [each.memberships for each in mixture.anneal(6, np.eye(3) - 1 / 3)]
    for memberships in rounds:
        assert memberships.dtype == np.float32
        assert_allclose(memberships.sum(axis=1), 1, rtol=1e-5)
        assert_array_equal(memberships[mixture.labeled], mixture.indicators[mixture.labeled])
    assert np.all(np.diff([each.max(axis=1).mean() for each in rounds]) > 0)
