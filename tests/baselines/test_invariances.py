"""What holds for every comparison method that is not neural."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.base import clone

from sshda import HFA, SHFA, Source
from sshda.baselines import CDLS, CDSPP, DAMA, GJDA, NN1, SGW, DACoM, SVMt

from problems import make_problem

METHODS = [NN1(), SVMt(), DAMA(), GJDA(), CDLS(), DACoM(), SGW(), CDSPP(), HFA(), SHFA(max_iter=3)]
every_method = pytest.mark.parametrize("model", METHODS, ids=repr)


@every_method
def test_renaming_classes_permutes_the_labels(model):
    problem, names = make_problem(classes=4, noise=0.5), np.array([2, 0, 3, 1, -1])
    expected = names[problem.fit(clone(model)).transduction_]
    renamed = problem.fit(clone(model), y=names[problem.y], source=Source(problem.source.X, names[problem.source.y]))
    assert_array_equal(renamed.transduction_, expected)


@every_method
def test_the_order_of_rows_does_not_matter(model):
    problem = make_problem(classes=4, noise=0.5)
    source = Source(problem.source.X[::-1], problem.source.y[::-1])
    reversed_ = problem.fit(clone(model), X=problem.X[::-1], y=problem.y[::-1], source=source)
    assert_array_equal(reversed_.transduction_[::-1], problem.fit(clone(model)).transduction_)


@every_method
@pytest.mark.parametrize("form", [np.asarray, np.float32, sp.csr_array])
def test_rotation_into_a_wider_space_does_not_matter(model, form):
    problem, rng = make_problem(classes=4, noise=0.5), np.random.default_rng(1)
    X, Xs = (form(X @ np.linalg.qr(rng.normal(size=(150, X.shape[1])))[0].T) for X in (problem.X, problem.source.X))
    rotated = problem.fit(clone(model), X=X, source=Source(Xs, problem.source.y))
    assert_array_equal(rotated.transduction_, problem.fit(clone(model)).transduction_)


@every_method
def test_wide_sparse_rows_stay_sparse(model):
    problem, width = make_problem(), 500_000

    def widened(X):
        return sp.hstack([sp.csr_array((len(X), width)), X], format="csr")

    X, source = widened(problem.X), Source(widened(problem.source.X), problem.source.y)
    tracemalloc.start()
    fitted = problem.fit(clone(model), X=X, source=source)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert problem.accuracy(fitted) >= 0.9
    assert peak < 8 * 12 * width  # the target alone has 60 rows


@pytest.mark.parametrize("model", METHODS[2:], ids=repr)
def test_too_large_an_input_is_refused_naming_khda(model, monkeypatch):
    monkeypatch.setattr("sshda.runtime.memory.available_memory", lambda: 2**20)
    problem = make_problem(source_rows=700, source_width=800)
    with pytest.raises(MemoryError, match="KHDA fits larger inputs"):
        problem.fit(clone(model))
