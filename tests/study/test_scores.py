import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.svm import LinearSVC
from study.toys import Trusting, make_world

from sshda import Source, compare, transfer_report
from sshda.study import Task
from sshda.study.standings import holm


def rare_positives(seed=0, rows=400, names=(0, 1)):
    rng = np.random.default_rng(seed)
    y = (np.arange(rows) % 20 == 0).astype(int)
    return rng.normal(size=(rows, 3)) + 1.2 * y[:, None], np.array(names)[y]


def halves(y, count=3):
    return list(StratifiedShuffleSplit(count, train_size=0.2, random_state=0).split(y, y))


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy", "f1", "f1_macro", "roc_auc", "neg_log_loss"])
def test_every_score_is_scikit_learns_on_the_same_splits(scoring):
    X, y = rare_positives()
    result = compare(X, y, source=None, methods=LogisticRegression(), splits=halves(y), scoring=scoring)
    scorer = metrics.get_scorer(scoring)
    expected = [scorer(LogisticRegression().fit(X[a], y[a]), X[b], y[b]) for a, b in halves(y)]
    unit = 100 if "accuracy" in scoring else 1
    assert result.score("LogisticRegression").mean == pytest.approx(unit * np.mean(expected))
    np.testing.assert_allclose(result.to_frame()[scoring], unit * np.array(expected))


@pytest.mark.parametrize("names", [(0, 1), ("well", "ill"), (7, 3)])
def test_the_rarer_class_is_positive_whatever_its_name(names):
    options = {"source": None, "methods": [LinearSVC(), "nn1"], "scoring": ["f1", "roc_auc"], "trials": 2}
    X, y = rare_positives(names=names)
    result, plain = (
        compare(X, labels, splits=halves(rare_positives()[1]), **options) for labels in (y, rare_positives()[1])
    )
    for method in result.methods:
        for scoring in result.scoring:
            expected = plain.score(method, scoring=scoring).mean
            assert result.score(method, scoring=scoring).mean == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy"])
def test_the_jackknife_of_a_scorer_agrees_with_the_exact_error(name):
    scoring = {"exact": name, "scorer": metrics.get_scorer(name)}
    errors = []
    for seed in range(6):
        result = compare(*rare_positives(seed), source=None, methods="nn1", shots=3, trials=3, scoring=scoring)
        errors.append([result.score("nn1", scoring=each).standard_error for each in scoring])
    exact, jackknife = np.mean(errors, axis=0)
    assert 100 * jackknife == pytest.approx(exact, rel=0.3)


def test_a_model_that_flags_no_row_does_not_lead_on_uneven_classes():
    methods = {"nothing": DummyClassifier(), "linear": LogisticRegression()}
    tasks = [Task(*rare_positives(seed), None) for seed in range(2)]
    result = compare(tasks, methods=methods, shots=3, trials=3)
    assert result.accuracy("nothing", task="task 1").mean > result.accuracy("linear", task="task 1").mean
    assert result.ranks().rows == ["linear", "nothing"]
    assert [cell.numbers["mean"] for cell in result.recalls("task 2").cells[0]] == [100, 0]
    text = str(result)
    assert text.index("Balanced accuracy (%)") < text.index("Accuracy (%)") < text.index("Recall of each class")
    assert "nothing never predicted [1]" in text
    assert "alanced" not in str(compare(*make_world(0, True)[:2], source=None, methods="nn1", trials=2))


def test_a_scorer_that_a_method_cannot_serve_fails_alone():
    result = compare(
        *rare_positives(), source=None, methods=LinearSVC(), scoring=["neg_log_loss", "f1"], shots=3, trials=2
    )
    assert "neg_log_loss could not be computed" in result.failures[0]
    assert result.table().cells[0][0].text == "failed"
    assert result.score("LinearSVC", scoring="f1").trials == 2


@pytest.mark.parametrize(("scoring", "message"), [("f2", "'f2' is none"), ("f1", "not suit these 4"), ([], "is empty")])
def test_a_wrong_scorer_is_refused_before_any_fit(problem, spy, scoring, message):
    with pytest.raises(ValueError, match=message):
        compare(problem.X, problem.truth, source=None, methods=spy, scoring=scoring)
    assert not spy.calls


def test_probabilities_are_resumed_from_a_checkpoint(problem, tmp_path):
    options = {"source": problem.source, "methods": "khda", "shots": 2, "trials": 2, "checkpoint": tmp_path}
    compare(problem.X, problem.truth, **options)
    first, second = (compare(problem.X, problem.truth, scoring="roc_auc_ovr", **options) for _ in range(2))
    assert first.to_frame().equals(second.to_frame())
    assert first.score("khda").mean > 0.7


def test_a_report_is_judged_by_its_first_score():
    X, y, source = make_world(1, related=True)
    result = transfer_report(
        X, y, source=source, method=Trusting(), shots=1, trials=2, scoring=["f1_macro", "accuracy"]
    )
    scores = result.to_frame().groupby("method")["f1_macro"].mean()
    assert result.gain.mean == pytest.approx(scores["real source"] - scores["no source"])
    assert "changed the f1_macro" in result.explanation


def test_ranks_and_their_test_are_those_of_scipy():
    tasks = {str(seed): Task(*make_world(seed, True, classes=4, rows=10)) for seed in range(7)}
    result = compare(tasks, methods={"a": "nn1", "b": Trusting(), "c": DummyClassifier()}, shots=1, trials=2)
    scores = np.array([[result.accuracy(name, task=task).mean for task in tasks] for name in "abc"]).round(6)
    table = result.ranks("c").to_frame().loc[list("abc")]
    np.testing.assert_allclose(table["rank: mean"], stats.rankdata(-scores, axis=0).mean(axis=1))
    raw = np.array([stats.wilcoxon(row - scores[2]).pvalue for row in scores[:2]])
    np.testing.assert_allclose(table["corrected p: p"][:2], holm(raw))
    assert table.loc["a", "wins/ties/losses: wins"] == (scores[0] > scores[2]).sum()
    assert result.ranks().to_frame().loc["c", "corrected p: p"] == pytest.approx(3 * raw.min())


def test_holm_steps_down():
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.6])), [0.09, 0.04, 0.09, 0.6])


def test_labels_drawn_at_random_follow_the_class_sizes(spy):
    X, y = rare_positives()
    result = compare(X, y, source=Source(X[:40], y[:40]), methods=spy, shots=[1, 20], draw="random", trials=20)
    counts = np.array([np.bincount(seen[seen >= 0]) for _, seen, _ in spy.calls])
    assert counts[::2].tolist() == [[1, 1]] * 20
    assert set(counts[1::2].sum(axis=1)) == {40}
    assert counts[1::2, 1].mean() == pytest.approx(2, abs=0.8)
    assert result.table().columns == ["1 per class at random", "20 per class at random"]


def test_a_class_that_draws_no_label_is_scored_as_missed(problem):
    options = {"methods": ["khda", "cdspp"], "scoring": ["accuracy", "neg_log_loss"], "draw": "random", "shots": 1}
    result = compare(problem.X, problem.truth, source=problem.source, trials=4, **options)
    assert not result.failures
    assert result.to_frame()["accuracy"].min() < 75
