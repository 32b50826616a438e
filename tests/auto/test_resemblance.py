import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import cosine_similarity

from sshda.auto.links.resemblance import (
    FEWEST_CLASSES,
    estimate_trust,
    pooling,
    prior_covariance,
    resemblance,
    source_resemblance,
)
from sshda.auto.settings import Settings

MEANS, OTHERS = np.random.default_rng(0).normal(size=(2, 12, 5))


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_resemblance_is_the_cosine_of_centred_means(form):
    assert_allclose(resemblance(form(MEANS + 7)), cosine_similarity(MEANS - MEANS.mean(axis=0)), atol=1e-10)


def test_one_source_is_trusted_by_its_correlation():
    target, source = resemblance(MEANS), resemblance(MEANS + 1.2 * OTHERS)
    pairs = np.triu_indices(12, 1)
    expected = Settings.trust_per_correlation * np.corrcoef(target[pairs], source[pairs])[0, 1]
    assert 0 < expected < Settings.most_trust
    assert_allclose(estimate_trust(target, [source]), [expected])
    assert_allclose(estimate_trust(target, [source, source]).sum(), expected)
    assert_allclose(estimate_trust(target, [target]), [Settings.most_trust])
    assert estimate_trust(target, [-target, np.eye(12)]).tolist() == [0, 0]


@pytest.mark.parametrize("kept", [1, 3, 8])
def test_a_source_that_lacks_classes(kept):
    y = np.repeat(np.arange(kept), 2)
    told = source_resemblance(MEANS[y] + np.tile([[0.1], [-0.1]], (kept, 1)), y, 12)
    assert np.isnan(told.diagonal()).tolist() == [False] * kept + [True] * (12 - kept)
    trust = estimate_trust(resemblance(MEANS), [told])
    assert (trust[0] > 0) == (kept >= FEWEST_CLASSES)
    assert np.linalg.eigvalsh(prior_covariance([told], trust)).min() > -1e-10


def test_pooling_keeps_averages_and_fades():
    covariance = prior_covariance([resemblance(MEANS)], np.array([0.7]))
    first, pairs = pooling(covariance, 1), np.triu_indices(12, 1)
    assert_allclose(first.sum(axis=0), 1, rtol=1e-5)
    assert np.corrcoef(first[pairs], resemblance(MEANS)[pairs])[0, 1] > 0.9
    assert_allclose(pooling(covariance, 0), np.eye(12), atol=0.01)
