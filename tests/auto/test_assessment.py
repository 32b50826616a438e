"""The estimate of accuracy, novelty, and suspect labels."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from sshda import AutoHDA

from problems import blobs, labelled


def test_the_interval_holds_the_accuracy_and_narrows_with_labels():
    widths = {}
    for shots in (1, 5, 100):
        problems = [blobs([250] * 4, shots, separation=gap, seed=seed) for seed, gap in enumerate(np.linspace(2, 6, 8))]
        found = [(each.accuracy(model := each.fit(AutoHDA())), model.estimated_accuracy_) for each in problems]
        assert sum(estimate.low <= accuracy <= estimate.high for accuracy, estimate in found) >= 6
        widths[shots] = np.mean([estimate.high - estimate.low for _, estimate in found])
    assert widths[1] > widths[5] > 2 * widths[100]


@pytest.mark.parametrize("side", [1, -1])
def test_labelling_only_easy_or_only_hard_rows_sways_the_estimate_little(side):
    X, _, _, truth = blobs([600] * 2, separation=2.5, width=4)
    order = np.argsort(side * np.abs(X[:, 0] - X[:, 1]) + np.random.default_rng(0).normal(0, 0.7, 1200))
    problem = labelled(X[order], truth[order], 100)
    model = problem.fit(AutoHDA())
    on_the_labels = np.mean(((X[:, 1] > X[:, 0]) == truth)[order][problem.y >= 0])
    assert abs(model.estimated_accuracy_.mean - problem.accuracy(model)) < 0.6 * abs(
        on_the_labels - problem.accuracy(model)
    )


def test_a_class_without_labels_is_novel():
    X, _, _, truth = blobs([100] * 5)
    novelty = labelled(X, truth, [3, 3, 3, 3, 0]).fit(AutoHDA()).novelty(X)
    assert roc_auc_score(truth == 4, novelty) > 0.95
    assert np.mean(novelty < 0.5) == pytest.approx(0.5, abs=0.1)


def test_new_rows_unlike_any_fitted_one_are_novel():
    model, new = blobs([100] * 4).fit(AutoHDA()), blobs([100] * 5, seed=1)
    assert roc_auc_score(new.truth == 4, model.novelty(new.X)) > 0.9
    assert 0.98 < model.novelty(1e9 * new.X).min() <= 1


@pytest.mark.parametrize("max_rows", [100, 10_000])
def test_wrong_labels_are_listed(max_rows):
    problem = blobs([200] * 3, 40, separation=8.0)
    assert problem.fit(AutoHDA(max_rows=max_rows)).suspect_labels_.tolist() == []
    problem.y[[5, 210, 430]] = 1, 2, 0
    assert sorted(problem.fit(AutoHDA(max_rows=max_rows)).suspect_labels_) == [5, 210, 430]
