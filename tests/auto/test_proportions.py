import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax

from sshda.auto.proportions import estimated_offsets, matching_offsets


def test_small_differences_are_pushed_back_and_large_ones_believed():
    assert np.diff(estimated_offsets(np.array([95.0, 105.0]))) < 0 < np.diff(estimated_offsets(np.array([20.0, 180.0])))


def test_matching_gives_the_prior():
    scores, prior = 2 * np.random.default_rng(0).normal(size=(2000, 3)) + [3, 0, -1], np.array([0.1, 0.2, 0.7])
    assert_allclose(softmax(scores + matching_offsets(scores, prior), axis=1).mean(axis=0), prior, atol=0.005)


def test_one_clear_row_is_not_forced_into_the_prior():
    scores = np.array([[6.0, 0.0]])
    assert (scores + matching_offsets(scores, np.array([0.3, 0.7]))).argmax() == 0


def test_without_rows_the_prior_is_the_offset():
    assert_allclose(np.exp(matching_offsets(np.empty((0, 2)), np.array([0.3, 0.7]))), [0.3, 0.7], rtol=1e-6)
