import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from sshda.baselines import NN1, SVMt

from contract import Contract
from problems import make_problem


class TestSVMt(Contract):
    ignores_source = True
    estimator = SVMt()


class TestNN1(Contract):
    ignores_source = True
    estimator = NN1()


@pytest.mark.parametrize("classes", [2, 3, 5, 12])  # with 12, there are more pairs than rows
def test_svmt_scores_as_scikit_learn_does(classes):
    problem = make_problem(classes=classes, noise=1)
    X, labeled = normalize(problem.X), problem.y >= 0
    reference = SVC(kernel="linear", C=2).fit(X[labeled], problem.y[labeled])
    model = problem.fit(SVMt(C=2))
    if classes == 2:
        assert_array_equal(model.predict(X), reference.predict(X))
    else:
        assert_allclose(model.decision_function(X), reference.decision_function(X), atol=2e-3)  # its tolerance


def test_nn1_is_the_nearest_unit_row():
    problem = make_problem(classes=6, noise=1)
    X, labeled = normalize(problem.X), problem.y >= 0
    expected = KNeighborsClassifier(1).fit(X[labeled], problem.y[labeled]).predict(X)
    assert_array_equal(problem.fit(NN1()).transduction_, expected)


def test_tiles_do_not_change_scores(monkeypatch):
    problem = make_problem()
    model = problem.fit(SVMt())
    whole = model.decision_function(problem.X)
    monkeypatch.setattr("sshda.baselines.parts.projection._TILE", 1)
    assert_allclose(problem.fit(SVMt()).decision_function(problem.X), whole)


def test_rows_that_differ_only_in_length_are_refused():
    with pytest.raises(ValueError, match="differ only in length"):
        SVMt().fit(np.outer([1, 2, 3, 4], [0.3, 0.7]), [0, 0, 1, 1], source=None)


def test_the_package_is_usable_without_torch():
    script = """
import inspect, sys
import sshda.baselines
from sshda.baselines import *
assert "SVMt" in dict(inspect.getmembers(sshda.baselines)) and SVMt and CDLS
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_svmt_still_predicts_a_class_with_few_labels():
    problem = make_problem(shots=5)
    y = problem.y.copy()
    y[np.flatnonzero(y == 0)[1:]] = -1
    model = SVMt().fit(problem.X + 5, y, source=None)  # nearly parallel rows, as rectified features are
    assert np.mean(model.transduction_[problem.truth == 0] == 0) >= 0.9
