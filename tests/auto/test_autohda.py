import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_circles

from sshda import AutoHDA, Source, load, save
from sshda.auto.settings import Settings
from sshda.predictors.kernels import KernelExpansion
from sshda.predictors.neighbors import NeighborVotes

from contract import Contract
from problems import Problem, blobs, make_problem


class TestAutoHDA(Contract):
    estimator = AutoHDA()


def ring(seed, width=60, shots=1):
    """Twelve classes around a circle, so that each resembles two others; the source sees the same circle."""
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    circle = 4 * np.c_[np.cos(angles), np.sin(angles)]
    source = blobs([30] * 12, seed=seed + 100, means=np.c_[circle, np.zeros((12, 5))])
    target = blobs([30] * 12, shots, seed=seed, means=np.c_[circle, 2 * np.eye(12, width)])
    return target._replace(source=Source(source.X, source.truth))


def misnamed(source):
    return Source(source.X, source.y * 5 % 12)


def test_a_related_source_helps_and_a_misnamed_one_does_no_harm():
    def accuracy(change):
        return np.mean([each.accuracy(each.fit(AutoHDA(), source=change(each.source))) for each in map(ring, range(8))])

    alone = accuracy(lambda source: None)
    assert accuracy(lambda source: source) > alone + 0.02
    assert accuracy(misnamed) > alone - 0.01


def test_each_of_several_sources_is_weighed():
    problem = ring(0, shots=3)
    wider = Source(np.tile(problem.source.X, 3), problem.source.y)
    model = problem.fit(AutoHDA(), source=[misnamed(wider), problem.source])
    assert model.source_trust_[0] < 0.03 < 0.1 < model.source_trust_[1]
    assert model.n_iter_ == len(model.history_["changed"]) == 2 * model.max_iter


def test_an_untrusted_source_changes_nothing():
    problem = ring(0, shots=3)
    assert problem.fit(AutoHDA()).source_trust_[0] > 0.1
    problem = problem._replace(
        source=Source(problem.source.X, np.random.default_rng(1).permutation(12)[problem.source.y])
    )
    model, alone = problem.fit(AutoHDA()), problem.fit(AutoHDA(), source=None)
    assert model.source_trust_.tolist() == [0]
    assert alone.source_trust_.shape == (0,)
    assert_array_equal(model.label_distributions_, alone.label_distributions_)


@pytest.mark.parametrize("sizes", [[200, 200, 200], [400, 120, 40], [980, 20]])
def test_class_sizes_are_estimated(sizes):
    problem = blobs(sizes)
    model = problem.fit(AutoHDA())
    assert problem.accuracy(model) > 0.95
    assert_allclose(model.class_prior_, np.divide(sizes, sum(sizes)), atol=0.04)


def test_known_class_sizes_are_kept():
    problem = blobs([450, 50], separation=2.0)
    model = problem.fit(AutoHDA(class_prior={1: 0.1, 0: 0.9}))
    assert_allclose(np.mean(model.transduction_ == 1), 0.1, atol=0.03)
    assert_array_equal(problem.fit(AutoHDA(class_prior=[9, 1])).transduction_, model.transduction_)
    with pytest.raises(ValueError, match="one positive number for each"):
        problem.fit(AutoHDA(class_prior=[1, 0]))


def test_columns_in_mixed_units():
    problem = blobs([100] * 3, width=6)
    assert problem.accuracy(problem.fit(AutoHDA(), X=problem.X * [1e-3, 0.1, 1, 1e4, 50, 1e6] + 2000)) > 0.95


def test_classes_that_differ_only_in_level():
    problem = blobs([100, 100], means=np.outer([20, 20.6], np.ones(100)))
    assert problem.accuracy(problem.fit(AutoHDA())) > 0.95


def test_classes_that_no_line_separates():
    X, truth = make_circles(400, noise=0.05, factor=0.5, random_state=0)
    problem = Problem(X, np.where(np.arange(400) < 30, truth, -1), None, truth)
    assert problem.accuracy(problem.fit(AutoHDA())) > 0.95


@pytest.mark.parametrize("max_iter", [1, 100])
def test_no_class_swallows_the_others_however_many_rounds(max_iter):
    problem = blobs([100] * 5, width=50, separation=3.0)
    assert np.bincount(problem.fit(AutoHDA(max_iter=max_iter)).transduction_).max() < 200


def test_new_rows_are_labelled_as_well_as_fitted_ones():
    problem, new = (blobs([300] * 4, separation=3.5, seed=seed) for seed in (0, 1))
    model = problem.fit(AutoHDA())
    assert model.score(new.X, new.truth) == pytest.approx(problem.accuracy(model), abs=0.03)


@pytest.mark.parametrize(("separation", "shots"), [(3.0, 5), (7.0, 3), (2.0, 100)])
def test_confidence_follows_accuracy(separation, shots):
    problem = blobs([150] * 4, shots, separation=separation)
    model = problem.fit(AutoHDA())
    confidence = model.label_distributions_[problem.y == -1].max(axis=1).mean()
    assert confidence == pytest.approx(problem.accuracy(model), abs=0.12)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_rows_beyond_the_sample_and_the_landmarks(form, monkeypatch):
    monkeypatch.setattr(AutoHDA, "_settings", Settings(most_landmarks=100))
    monkeypatch.setattr("sshda.auto.experts.BLOCK_ROWS", 64)
    problem = make_problem(classes=5, rows=300, shots=1, source_rows=100)
    model = problem.fit(AutoHDA(max_rows=400), X=form(problem.X))
    (kernel, *_), (votes,) = model.predictor_.find(KernelExpansion), model.predictor_.find(NeighborVotes)
    assert kernel.rows.shape[0] == 100
    assert 400 <= len(votes.anchors) <= 405  # the labelled rows join the sample
    assert problem.accuracy(model) > 0.95
    assert_array_equal(model.predict(problem.X)[problem.y == -1], model.transduction_[problem.y == -1])


def test_wide_sparse_counts_stay_sparse():
    rng = np.random.default_rng(0)
    truth = np.arange(400) % 4
    words = 997 * (rng.integers(0, 150, (400, 30)) + 100 * truth[:, None])
    X = sp.csr_array((np.ones(words.size), (np.repeat(np.arange(400), 30), words.ravel())), shape=(400, 500_000))
    problem = Problem(X, np.where(np.arange(400) < 8, truth, -1), Source(X[::3], truth[::3]), truth)
    tracemalloc.start()
    model = problem.fit(AutoHDA())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64e6
    assert problem.accuracy(model) > 0.95


@pytest.mark.parametrize(("unit", "dtype"), [(1e-30, np.float32), (1e30, np.float32), (1e-200, float), (1e200, float)])
@pytest.mark.parametrize("width", [10, 40])
def test_extreme_units(unit, dtype, width):
    problem = make_problem(classes=4, width=width)
    source = Source((unit * problem.source.X).astype(dtype), problem.source.y)
    model, plain = problem.fit(AutoHDA(), X=(unit * problem.X).astype(dtype), source=source), problem.fit(AutoHDA())
    assert_array_equal(model.transduction_, plain.transduction_)
    assert_allclose(model.source_trust_, plain.source_trust_, atol=0.01)


@pytest.mark.parametrize("width", [10, 40])
@pytest.mark.parametrize("far", [np.float32(1e30), 1e300])
def test_a_query_beyond_the_range_of_the_fitted_type(far, width):
    problem = make_problem(width=width)
    model = problem.fit(AutoHDA(), X=np.float32(1e-20 * problem.X))
    assert_allclose(model.predict_proba(np.full((1, width), far)).sum(), 1)


def test_too_little_memory_is_refused_with_advice():
    problem = blobs([3000] * 2)
    with pytest.raises(MemoryError, match="Lower max_rows"):
        problem.fit(AutoHDA(max_memory="20MB"))
    assert problem.accuracy(problem.fit(AutoHDA(max_memory="20MB", max_rows=500))) > 0.95


def test_threads_do_not_change_the_result():
    problem = ring(0)
    one, two = (problem.fit(AutoHDA(n_jobs=n_jobs)).label_distributions_ for n_jobs in (1, 2))
    assert_array_equal(one, two)


def test_survives_saving(tmp_path):
    problem = ring(0)
    model = problem.fit(AutoHDA())
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict_proba(problem.X), model.predict_proba(problem.X))


@pytest.mark.parametrize("max_rows", [100, 10_000])
def test_a_refit_reuses_the_embedding_and_equals_a_fresh_fit(max_rows):
    few, more = (blobs([80] * 3, shots, separation=3.0) for shots in (1, 4))
    model = few.fit(AutoHDA(max_rows=max_rows))
    kernel = model.predictor_.find(KernelExpansion)[0]
    more.fit(model)
    assert model.predictor_.find(KernelExpansion)[0] is kernel
    assert_array_equal(model.label_distributions_, more.fit(AutoHDA(max_rows=max_rows)).label_distributions_)
    assert not hasattr(pickle.loads(pickle.dumps(model)), "_prepared")

    more.X[:, 0] *= 2  # in place
    assert_array_equal(more.fit(model).label_distributions_, more.fit(AutoHDA(max_rows=max_rows)).label_distributions_)


def test_rows_that_differ_only_outside_the_landmarks(monkeypatch):
    monkeypatch.setattr(AutoHDA, "_settings", Settings(most_landmarks=10))
    X, y = np.zeros((500, 3)), np.r_[0, 1, [-1] * 498]
    X[[1, 7]] = 1
    assert np.flatnonzero(AutoHDA(max_rows=100).fit(X, y, source=None).transduction_).tolist() == [1, 7]
