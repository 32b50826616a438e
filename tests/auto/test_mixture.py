import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from sshda.auto.embedding import fit_embedding
from sshda.auto.graph import build_graph
from sshda.auto.mixture import Guide, Mixture
from sshda.auto.settings import Settings

from problems import make_problem

GUIDE = Guide(np.random.default_rng(0).normal(0, 0.1, (60, 3)).astype(np.float32), 0.1, covariance=np.eye(3) - 1 / 3)


def make_mixture(**changes):
    X, y, *_ = make_problem(noise=1.0)
    settings = Settings(neighbors=5, **changes)
    embedding, components = fit_embedding(X, 6, np.random.default_rng(0), 1)
    return Mixture(build_graph(components, embedding.directions(6), settings, 1), y, 3, settings)


def test_a_round_states_its_own_scores():
    mixture = make_mixture()
    for each in mixture.anneal(5, GUIDE):
        scores = mixture.Z @ each.slopes + each.intercepts + mixture.walk @ each.votes + each.guidance * GUIDE.scores
        assert_allclose(each.scores, scores, atol=1e-5)
        expected = softmax(scores + each.offsets, axis=1)
        assert_allclose(each.memberships[mixture.unlabeled], expected[mixture.unlabeled], atol=1e-5)


def test_class_means_alone_are_shrunken_discriminant_analysis():
    mixture = make_mixture(vote_share=0, label_weight=1, metric_period=1)
    first, second = mixture.anneal(2, Guide(0 * GUIDE.scores, 0))
    means = [np.average(mixture.Z, axis=0, weights=weights) for weights in first.memberships.T]
    gaps = mixture.Z[:, None] - means
    within = np.einsum("ic,icj,ick->jk", first.memberships, gaps, gaps)
    shrunken = within + Settings.metric_shrinkage * within.diagonal().mean() * np.eye(len(within))
    expected = np.linalg.solve(shrunken, np.transpose(means))
    assert_allclose(second.slopes / np.linalg.norm(second.slopes), expected / np.linalg.norm(expected), atol=1e-4)


def test_rounds_keep_the_labels_stay_float32_and_grow_sure():
    mixture = make_mixture()
    rounds = [each.memberships for each in mixture.anneal(6, GUIDE)]
    for memberships in rounds:
        assert memberships.dtype == np.float32
        assert_allclose(memberships.sum(axis=1), 1, rtol=1e-5)
        assert_array_equal(memberships[mixture.labeled], mixture.indicators[mixture.labeled])
    assert np.all(np.diff([each.max(axis=1).mean() for each in rounds]) > 0)
