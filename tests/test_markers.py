"""Nothing that means "no label" may become a class."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sshda import KHDA, Source, mark_unlabeled
from sshda.model_selection import LabeledKFold, cross_val_proba

from problems import make_problem

PROBLEM = make_problem()
X, Y = PROBLEM.X, PROBLEM.y


def named(names, source_names=None):
    source = Source(PROBLEM.source.X, np.array(source_names or names[:3], object)[PROBLEM.source.y])
    return np.array(names, object)[Y], source


@pytest.mark.parametrize("blank", [0, 1])
@pytest.mark.parametrize(
    ("names", "source_names"),
    [
        (["a", "b", "c", "Unknown"], None),
        (["a", "b", "c", "Unknown"], ["a", "b", "Unknown"]),
        (["a", "b", "c", "later"], None),
        ([1, 2, 3, 0], None),
    ],
)
def test_a_marker_is_refused_until_it_is_named(names, source_names, blank):
    y, source = named(names, source_names)
    y[np.flatnonzero(Y == -1)[:blank]] = None
    with pytest.raises(ValueError, match=rf"{51 - blank} of 60 rows .* sshda.mark_unlabeled\(y, {names[3]!r}\)"):
        KHDA().fit(X, y, source=source)
    source = Source(source.X, mark_unlabeled(source.y, names[3]))
    model = KHDA().fit(X, mark_unlabeled(pd.Series(y), names[3]), source=source)
    assert np.mean(model.transduction_ == np.array(names[:3])[PROBLEM.truth]) > 0.9


def test_a_marker_is_known_by_its_name_without_a_source():
    with pytest.raises(ValueError, match="mark_unlabeled"):
        KHDA().fit(X, named(["a", "b", "c", "unassigned"])[0], source=None)


def test_a_class_may_be_called_unknown():
    y, source = named(["a", "b", "unknown", None])
    for each in (source, None):
        assert KHDA().fit(X, y, source=each).classes_.tolist() == ["a", "b", "unknown"]


def test_classes_that_differ_in_case():
    y, source = named(["hid", "hId", "hud", None])
    with pytest.warns(UserWarning, match="both 'hId' and 'hid'"):
        assert len(KHDA().fit(X, y, source=source).classes_) == 3
    y, source = named(["cat", "Cat", "dog", None], ["cat", "cat", "dog"])
    with pytest.raises(ValueError, match="'Cat' is 'cat' in the source"):
        KHDA().fit(X, y, source=source)


class Alone(KHDA):
    """Not every wrapper passes arguments on to `fit`."""

    def fit(self, X, y):
        return super().fit(X, y, source=None)


WRAPPERS = {
    "calibrated": lambda y: CalibratedClassifierCV(Alone(), cv=2).fit(X, y).predict(X),
    "calibrated once": lambda y: CalibratedClassifierCV(Alone(), cv=2, ensemble=False).fit(X, y).predict(X),
    "calibrated after": lambda y: CalibratedClassifierCV(FrozenEstimator(Alone().fit(X, y)), cv=2).fit(X, y).predict(X),
    "probabilities": lambda y: cross_val_predict(Alone(), X, y, cv=2, method="predict_proba").argmax(axis=1),
    "voting": lambda y: VotingClassifier([("a", make_pipeline(StandardScaler(), Alone()))]).fit(X, y).predict(X),
    "stacking": lambda y: StackingClassifier([("a", Alone())], cv=2).fit(X, y).predict(X),
    "bagging": lambda y: BaggingClassifier(Alone(), 2, random_state=0).fit(X, y).predict(X),
    "one against the rest": lambda y: OneVsRestClassifier(Alone()).fit(X, y).predict(X),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_wrappers_are_refused_only_where_they_would_go_wrong(wrapper):
    with pytest.raises(ValueError, match=r"one more class.*cross_val_proba"):
        WRAPPERS[wrapper](Y)
    assert np.mean(WRAPPERS[wrapper](PROBLEM.truth) == PROBLEM.truth) > 0.9


def test_wrappers_that_renumber_classes_or_run_elsewhere():
    params = {"source": Source(PROBLEM.source.X, PROBLEM.source.y + 1)}
    with pytest.raises(ValueError, match="renumbers the classes of y"):
        cross_val_predict(KHDA(), X, PROBLEM.truth + 1, method="predict_proba", params=params)
    assert set(cross_val_predict(KHDA(), X, np.where(Y < 0, Y, Y + 1), cv=2, params=params)) == {1, 2, 3}
    with pytest.raises(ValueError, match="may have renumbered y"):
        cross_val_predict(KHDA(), X, Y, cv=2, method="predict_proba", params={"source": None}, n_jobs=2)


def test_out_of_sample_probabilities():
    y, source = named(["c", "b", "a", None])
    rows, classes, probabilities = cross_val_proba(KHDA(), X, y, source=source, ids=np.arange(60))
    assert_array_equal(rows, np.flatnonzero(Y >= 0))
    assert classes.tolist() == ["a", "b", "c"]
    for train, test in LabeledKFold().split(X, y):
        expected = KHDA().fit(X[train], y[train], source=source).predict_proba(X[test])
        assert_allclose(probabilities[np.isin(rows, test)], expected)
