import numpy as np
import pytest
from scipy.special import softmax

from sshda.kernel.auto.confidence import TEMPERATURES, matching_temperature

SCORES = 4 * np.random.default_rng(0).normal(size=(500, 5))


@pytest.mark.parametrize("error", [0.15, 0.6])
def test_mean_confidence_is_the_expected_accuracy(error):
    confidence = softmax(SCORES / matching_temperature(SCORES, error), axis=1).max(axis=1).mean()
    assert confidence == pytest.approx(1 - error, abs=0.005)


def test_an_unreachable_confidence_gives_the_nearest_temperature():
    assert (matching_temperature(0 * SCORES, 0.1), matching_temperature(1e6 * SCORES, 0.5)) == TEMPERATURES
