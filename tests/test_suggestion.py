import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sshda import Source, suggest
from sshda.auto.selection import _greedy

from problems import blobs, labelled


@pytest.mark.parametrize("y", [None, [-1] * 700, [None] * 700])
def test_starts_from_nothing_with_a_row_of_each_class(y):
    X, _, _, truth = blobs([200, 200, 100, 100, 50, 50], separation=8.0)
    assert sorted(truth[suggest(X, y, 6)]) == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("shots", [[2, 2, 2, 0, 0], [4, 0, 0, 0, 0]])
def test_finds_the_classes_that_have_no_label(shots):
    X, _, _, truth = blobs([100] * 5, separation=8.0)
    lacking = np.flatnonzero(np.equal(shots, 0))
    assert sorted(truth[suggest(X, labelled(X, truth, shots).y, len(lacking))]) == lacking.tolist()


def test_avoids_copies():
    X = blobs([10] * 3).X
    assert len(set(suggest(np.tile(X, (20, 1)), None, 12) % 30)) == 12


def test_moves_from_typical_rows_to_doubtful_ones():
    X, _, _, truth = blobs([600] * 2, separation=3.0, width=3)
    early, late = (np.abs(X[:, 0] - X[:, 1])[suggest(X, labelled(X, truth, shots).y, 10)].mean() for shots in (1, 60))
    assert late < early / 2


def test_spends_nothing_on_rows_that_a_source_labels():
    X, y, _, truth = blobs([100] * 3)
    ids = np.random.default_rng(0).permutation(300)
    source = Source(X[::-2, :10] ** 3, truth[::-2], ids=ids[::-2])
    assert (suggest(X, y, 300, source, ids) % 2 == 0).all()


def test_the_first_labels_may_be_of_classes_that_the_source_lacks():
    X, _, _, truth = blobs([60] * 4, separation=8.0)
    y = labelled(X, truth, [0, 0, 1, 1]).y
    assert sorted(truth[suggest(X, y, 2, Source(X[:120:3, :5], truth[:120:3]))]) == [0, 1]


def test_returns_each_open_row_at_most_once(monkeypatch):
    monkeypatch.setattr("sshda.suggestion.SAMPLE", 100)
    X, _, _, truth = blobs([300] * 2)
    y = np.where(np.arange(600) % 100 == 7, -1, truth)
    assert sorted(suggest(X, y, 10)) == list(range(7, 600, 100))
    assert suggest(X, truth, 3).shape == (0,)


def test_takes_tables_and_is_deterministic():
    X, y, _, truth = blobs([50] * 3, width=3)
    table = pd.DataFrame(X).add_prefix("c").assign(kind=np.array(["a", "b", None])[truth])
    assert_array_equal(suggest(table, y, 5), suggest(table, y, 5, n_jobs=1))
    with pytest.raises(ValueError, match="n == 0, must be >= 1"):
        suggest(table, y, 0)
    with pytest.raises(ValueError, match="150 rows but y has 149"):
        suggest(table, y[1:], 1)


def test_the_lazy_choice_is_the_greedy_one():
    rng = np.random.default_rng(0)
    likeness, weights, served = rng.random((40, 60)) ** 8, rng.random(60), rng.random(60) ** 8
    found = _greedy(likeness, weights, served, 10)
    for row in found:
        assert row == np.argmax(np.maximum(likeness, served) @ weights)
        served = np.maximum(served, likeness[row])
