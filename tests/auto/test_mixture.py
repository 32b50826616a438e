import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from sshda.auto.embedding import fit_embedding
from sshda.auto.graph import random_walk
from sshda.auto.mixture import Mixture
from sshda.auto.settings import Settings
from sshda.domain import Domain
from sshda.pairwise import nearest_neighbors

from problems import make_problem


def make_mixture(**settings):
    X, y, *_ = make_problem(noise=1.0)
    _, rows = fit_embedding(Domain(X, y), 6, np.random.default_rng(0), 1)
    return Mixture(rows, random_walk(nearest_neighbors(rows.Z, 5)[0]), y, None, Settings(**settings))


def test_a_round_states_its_own_scores():
    mixture = make_mixture()
    for each in mixture.anneal(5, np.eye(3) - 1 / 3):
        own = mixture.Z @ each.slopes + each.supervision * mixture.supervised + each.offsets
        expected = softmax(own + mixture.walk @ each.votes, axis=1)
        assert_allclose(each.memberships[mixture.unlabeled], expected[mixture.unlabeled], atol=1e-5)


def test_class_means_alone_are_shrunken_discriminant_analysis():
    mixture = make_mixture(vote_share=0, supervision=0, label_weight=1, metric_period=1)
    first, second = mixture.anneal(2)
    means = [np.average(mixture.Z, axis=0, weights=weights) for weights in first.memberships.T]
    gaps = mixture.Z[:, None] - means
    within = np.einsum("ic,icj,ick->jk", first.memberships, gaps, gaps)
    shrunken = within + Settings.metric_shrinkage * within.diagonal().mean() * np.eye(len(within))
    expected = np.linalg.solve(shrunken, np.transpose(means))
    assert_allclose(second.slopes / np.linalg.norm(second.slopes), expected / np.linalg.norm(expected), atol=1e-4)


def test_rounds_keep_the_labels_stay_float32_and_grow_sure():
    mixture = make_mixture()
    rounds = [each.memberships for each in mixture.anneal(6, np.eye(3) - 1 / 3)]
    for memberships in rounds:
        assert memberships.dtype == np.float32
        assert_allclose(memberships.sum(axis=1), 1, rtol=1e-5)
        assert_array_equal(memberships[mixture.labeled], mixture.indicators[mixture.labeled])
    assert np.all(np.diff([each.max(axis=1).mean() for each in rounds]) > 0)
