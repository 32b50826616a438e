import numpy as np
import pytest

from sshda import KHDA
from sshda.numerics.calibration import matching_temperature, softmax

from problems import make_problem


@pytest.mark.parametrize("accuracy", [0.3, 0.6, 0.95])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_temperature_gives_the_wanted_confidence(accuracy, unit):
    scores = unit * np.random.default_rng(0).normal(size=(200, 5))
    assert softmax(scores, matching_temperature(scores, accuracy)).max(axis=1).mean() == pytest.approx(
        accuracy, abs=2e-3
    )


def test_equal_scores_give_equal_probabilities():
    scores = np.ones((3, 4))
    assert (softmax(scores, matching_temperature(scores, 0.9)) == 0.25).all()


@pytest.mark.parametrize("noise", [0.3, 0.9, 1.5])
def test_confidence_follows_accuracy(noise):
    gaps = []
    for seed in range(5):
        problem = make_problem(classes=5, rows=60, shots=10, noise=noise, seed=seed)
        model = problem.fit(KHDA())
        gaps.append(model.label_distributions_[problem.y < 0].max(axis=1).mean() - problem.accuracy(model))
    assert abs(np.mean(gaps)) < 0.08
