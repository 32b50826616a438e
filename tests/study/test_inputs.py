"""What each method receives: its rows, its columns and their scale, and the links between the domains."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from study.toys import Linker

from sshda import Frame, Source, compare
from sshda.datasets import load_digit_views
from sshda.study import TargetOnly, Task


@pytest.fixture
def linker():
    Linker.calls.clear()
    return Linker()


@pytest.fixture(scope="module")
def table():
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    columns = {"small": y + rng.normal(0, 0.2, 60), "large": rng.normal(0, 1000, 60), "kind": np.array(list("abc"))[y]}
    frame = pd.DataFrame(columns, index=np.arange(60)[::-1])
    return frame.mask(frame == frame.iloc[5, 1]), y


def numbered(ids):
    return np.column_stack([ids, np.ones(len(ids))])


def test_a_task_serves_fit_and_compare_alike():
    X, y, source, truth = task = load_digit_views()
    options = {"methods": "nn1", "shots": 1, "trials": 2}
    assert (y == -1).any()
    assert task[0] is X
    assert compare(task, **options).accuracy("nn1") == compare(X, truth, source=source, **options).accuracy("nn1")
    assert Task(X, y, source, True).paired is True


def test_a_table_is_standardised_for_those_that_do_not_scale_it(table, spy):
    X, y = table
    options = {"source": Source(X[["large", "small"]][1:], y[1:]), "methods": [spy, "nn1"], "shots": 3, "trials": 2}
    scaled = compare(X, y, **options)
    for rows in (spy.calls[0][0], spy.calls[0][2].X):
        np.testing.assert_allclose([rows[:, :2].mean(axis=0), rows[:, :2].std(axis=0)], [[0, 0], [1, 1]], atol=1e-9)
    assert set(spy.calls[0][0][:, 2:].ravel()) == {0, 1}
    assert "standardised" in scaled.notes[0]
    assert "standardised" in scaled.received["NN1"]
    assert scaled.accuracy("nn1").mean > compare(X, y, scale=False, **options).accuracy("nn1").mean + 20


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
def test_pixels_and_plain_matrices_keep_their_scale(convert, spy):
    _, _, digits, _ = load_digit_views()
    pixels = digits.X[:100, digits.X[:100].astype(bool).mean(axis=0) > 0.2]
    for X in (
        Frame(convert(pixels), [f"p{i}" for i in range(pixels.shape[1])]),
        convert(pixels * 2.0 ** np.arange(pixels.shape[1])),
    ):
        assert not compare(X, digits.y[:100], source=None, methods=spy, shots=1, trials=1).notes


@pytest.mark.parametrize("convert", [pd.DataFrame, Frame])
def test_frames_reach_pipelines_as_frames(table, convert):
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["kind"])), LogisticRegression())
    result = compare(convert(table[0]), table[1], source=None, methods={"own": model}, shots=2, trials=2, test_rows=9)
    assert result.accuracy("own").mean == 100


def test_the_result_says_what_each_method_received(problem, spy, linker):
    methods = {"plain": LogisticRegression(), "alone": TargetOnly("khda"), "spy": spy, "linker": linker}
    result = compare(problem.X, problem.truth, source=problem.source, methods=methods, shots=1, trials=1)
    assert len(set(result.received.values())) == 4
    assert "plain received the labelled target rows, and nothing else." in str(result)


def test_a_method_that_takes_ids_gets_the_whole_source_with_its_names(table, spy, linker):
    X, y = table
    y_source = np.r_[y[:40], [-1] * 10, [7] * 10]
    source = Source(X.rename(columns={"small": "tiny"}), y_source, np.arange(60) + 40, {"tiny": "small"})
    compare(X, y, source=source, ids=np.arange(60), methods=[linker, spy], shots=1, trials=1)
    rows, _, given, ids = linker.calls[0]
    assert (list(rows), list(given.X), given.rename) == (list(X), list(source.X), source.rename)
    assert (len(ids), given.y.tolist()) == (60, y_source.tolist())
    assert (spy.calls[0][2].y.tolist(), spy.calls[0][2].ids) == (y[:40].tolist(), None)


@pytest.mark.parametrize("shared", [10, 45, 90])
@pytest.mark.parametrize(
    "options", [{}, {"test_rows": 5, "source_rows": 9}, {"draw": "random"}, {"splits": StratifiedKFold(2)}]
)
def test_no_row_is_scored_while_the_source_holds_its_label(shared, options, linker):
    """The method is right on the rows whose label it was told, and wrong on all others."""
    ids, source_ids = np.arange(90), np.random.default_rng(0).permutation(np.r_[np.arange(shared), np.arange(100, 130)])
    source = Source(numbered(source_ids), np.where(source_ids % 10 == 9, -1, source_ids % 3), source_ids)
    options = options if "splits" in options else options | {"shots": 2, "trials": 3}
    result = compare(numbered(ids), ids % 3, source=source, ids=ids, methods=linker, **options)
    assert result.accuracy("linker").mean == 0
    for X, _, given, seen in linker.calls:
        assert (seen.astype(int) == X[:, 0]).all()
        assert (given.ids.astype(int) == given.X[:, 0]).all()
        assert set(given.ids[given.y == -1]) == set(source_ids[source.y == -1].astype(str))
    assert any(set(given.ids[given.y >= 0]) & set(seen) for _, _, given, seen in linker.calls) or "test_rows" in options
    if shared == 10 and "splits" not in options and "source_rows" not in options:
        assert all(len(given.y) == len(source_ids) for _, _, given, _ in linker.calls)


@pytest.mark.parametrize("paired", ["auto", False])
def test_ids_that_are_a_coincidence_or_disowned_are_withheld(paired, linker):
    ids = np.arange(90)
    y_source = np.random.default_rng(0).permutation(ids % 3) if paired == "auto" else ids % 3
    source = Source(numbered(ids), y_source, ids)
    result = compare(numbered(ids), ids % 3, source=source, ids=ids, paired=paired, methods=linker, shots=1, trials=1)
    _, _, given, seen = linker.calls[0]
    assert (seen, given.ids, len(given.y)) == (None, None, 90)
    assert ("coincidence" in str(result)) == (paired == "auto")


def test_given_splits_are_used_as_they_are(spy):
    y = np.r_[np.arange(12) % 2, -1]
    splits = [([0, 1, 12], [2, 3], [0, 1, 2]), (np.arange(13) < 4, [7, 6], [3, 4])]
    task = Task(numbered(np.arange(13)), y, Source(numbered(np.arange(6)), y[:6]), splits=splits)
    result = compare(task, methods=spy, splits="published")
    seen = [(X[:, 0].tolist(), y.tolist(), source.X[:, 0].tolist()) for X, y, source in spy.calls]
    assert seen[0] == ([0, 1, 2, 3, 12], [0, 1, -1, -1, -1], [0, 1, 2])
    assert seen[1] == ([0, 1, 2, 3, 6, 7, 12], [0, 1, 0, 1, -1, -1, -1], [3, 4])
    assert (result.trials, result.table().columns) == (2, ["given splits"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"splits": "published"}, "no published splits"),
        ({"splits": []}, "is empty"),
        ({"splits": [([0, 1], [1, 2])]}, "none of which the fit is told"),
        ({"splits": [([0, 2], [1])]}, "two classes"),
        ({"splits": [([0, 1], [-1])]}, "from 0 to 11"),
        ({"splits": [[0, 1, 2, 3]]}, r"must be \(labeled, test\)"),
        ({"splits": [([0, 1], range(2, 12))], "paired": True}, "no source row"),
        ({"splits": [([0, 1], [2])], "shots": 1}, "pass no shots"),
        ({"draw": "even"}, "draw must be"),
        ({"draw": "random", "shots": 6}, "at most 5"),
        ({"scale": "yes"}, "scale must be"),
    ],
)
def test_bad_splits_are_refused(options, message, spy):
    X, y = numbered(np.arange(12)), np.arange(12) % 2
    with pytest.raises(ValueError, match=message):
        compare(X, y, source=Source(X, y), methods=spy, **{"paired": False} | options)
