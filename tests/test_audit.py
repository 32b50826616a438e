import numpy as np
import pytest
from scipy.stats import beta, binom

from sshda import audit_accuracy, audit_sample


def audit(right, wrong, skipped=0, **options):
    return audit_accuracy(
        ["a"] * (right + wrong + skipped), ["a"] * right + ["b"] * wrong + [None] * skipped, **options
    )


def test_every_unlabelled_row_is_as_likely():
    y = np.array([0, 1] + [-1] * 10)
    samples = np.array([audit_sample(y, 5, random_state=seed) for seed in range(400)])
    assert all(len(set(sample)) == 5 for sample in samples)
    assert np.bincount(samples.ravel()) / 400 == pytest.approx([0, 0] + [0.5] * 10, abs=0.08)


@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_the_interval_keeps_its_promise_at_any_accuracy(confidence):
    _, low, high = np.transpose([audit(right, 20 - right, confidence=confidence) for right in range(21)])
    for accuracy in np.linspace(0, 1, 101):
        assert binom.pmf(np.arange(21), 20, accuracy) @ ((low <= accuracy) & (accuracy <= high)) >= confidence


def test_skipped_rows_widen_it_both_ways():
    assert audit(12, 4, 4) == pytest.approx((0.75, beta.ppf(0.025, 12, 9), beta.ppf(0.975, 17, 4)))


@pytest.mark.parametrize(
    ("predicted", "answers", "message"),
    [([1, 2], [1], "shape"), ([1], [None], "no label"), ([1, 2], ["1", "2"], "Name the classes alike")],
)
def test_faults_are_named(predicted, answers, message):
    with pytest.raises(ValueError, match=message):
        audit_accuracy(predicted, answers)
