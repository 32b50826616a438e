from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from sshda.study.intervals import Estimate, allow_for_luck, estimate
from sshda.study.pool import Split


def draw_splits(rng, rows, labeled, trials):
    orders = [rng.permutation(rows) for _ in range(trials)]
    return [Split(np.arange(rows), order[:labeled], order[labeled:], []) for order in orders]


def test_the_variance_is_its_four_parts_written_out():
    rng = np.random.default_rng(0)
    splits, of_row = draw_splits(rng, 12, 4, 30), rng.normal(size=12)
    values = np.array([of_row[split.test] + rng.normal() + rng.normal(size=8) for split in splits])
    rows, residuals = np.array([split.test for split in splits]), values - values.mean()
    lasting = np.mean([a * b for row in range(12) for a, b in permutations(residuals[rows == row], 2)])
    spread = values.mean(axis=1).var(ddof=1)
    of_testing = sum(residuals[rows == row].sum() ** 2 for row in range(12)) / values.size**2 + 1 / 12**2
    of_labels = spread - (values.var(axis=1, ddof=1).mean() / 8 - lasting / 12)
    result = estimate(values, splits)
    assert result.mean == pytest.approx(100 * values.mean())
    assert result.standard_error == pytest.approx(
        100 * (spread / 30 + of_testing + of_labels * 4 / 12 + 3 * lasting / 12) ** 0.5
    )
    assert result.trial_error == pytest.approx(100 * stats.sem(values.mean(axis=1)))


@pytest.mark.parametrize(("as_test", "as_label", "as_row"), [(1, 0, 0), (0, 1, 0), (1, 1, 0), (1, 0, 1)])
def test_intervals_cover_the_population_mean_where_those_over_trials_do_not(as_test, as_label, as_row):
    """Each row has an effect when it is tested, and on all others when it is labelled or merely present."""
    rng = np.random.default_rng(0)
    results = []
    for _ in range(200):
        effect = rng.normal(size=40)
        splits = draw_splits(rng, 40, 10, 30)
        values = [
            as_test * effect[each.test] + as_label * effect[each.labeled].mean() + as_row * effect.mean()
            for each in splits
        ]
        results.append(estimate(values, splits))
    assert np.mean([each.low < 0 < each.high for each in results]) >= 0.92
    assert np.mean([abs(each.mean) < 2.05 * each.trial_error for each in results]) < 0.7


def test_a_few_rows_that_agree_prove_little():
    splits = draw_splits(np.random.default_rng(0), 10, 2, 50)
    assert estimate([np.zeros(8)] * 50, splits).high > 15


def test_one_trial_or_none_gives_no_error():
    splits = draw_splits(np.random.default_rng(0), 10, 2, 1)
    assert estimate([np.ones(8)], splits).mean == 100
    assert np.isnan(estimate([np.ones(8)], splits).standard_error)
    assert estimate([], []).trials == 0


def test_a_lucky_source_is_covered_however_precise_the_rows_are():
    rng = np.random.default_rng(0)
    covered = []
    for real, *controls in rng.normal(size=(1000, 6)):
        lead = real - np.mean(controls)
        widened = allow_for_luck(Estimate(lead, 0.01, lead - 0.02, lead + 0.02), real - np.array(controls))
        covered.append(widened.low < 0 < widened.high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)
