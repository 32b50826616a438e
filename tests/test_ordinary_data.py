"""Untidy but ordinary data, on which KHDA's and JMEA's defaults must be right, and as sure as they are right."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_iris, make_circles
from sklearn.preprocessing import normalize

from sshda import KHDA, Source
from sshda.methods import make_method


@pytest.fixture(params=["khda", "jmea"])
def model(request):
    if request.param == "jmea":
        pytest.importorskip("torch")
    return make_method(request.param)


def outcome(model, X, truth, shots):
    """Accuracy and mean confidence on the rows after each class's first `shots`. The source is unrelated."""
    y, C, rng = np.full(len(truth), -1), truth.max() + 1, np.random.default_rng(0)
    for label, count in enumerate(np.broadcast_to(shots, C)):
        y[np.flatnonzero(truth == label)[:count]] = label
    names = np.arange(20 * C) % C
    model.fit(X, y, source=Source(rng.normal(size=(C, 12))[names] + rng.normal(size=(len(names), 12)), names))
    return np.mean((model.transduction_ == truth)[y < 0]), model.label_distributions_[y < 0].max(axis=1).mean()


def blobs(sizes, width=10, separation=4.0, seed=0):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    return separation * np.eye(width)[truth] + np.random.default_rng(seed).normal(size=(len(truth), width)), truth


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("rows", "value"), [(7, 99999), (1, -1e9), (slice(4, None, 25), -9999)])
def test_wild_cells(model, rows, value, form):
    X, truth = load_iris(return_X_y=True)
    X[rows, 1] = value
    assert outcome(model, form(X), truth, 4)[0] > 0.85


def test_classes_that_lie_far_out_are_not_wild(model):
    X, truth = blobs([300, 30, 30])
    X[:, 0] += 200 * truth
    assert outcome(model, X, truth, 3)[0] > 0.97


@pytest.mark.parametrize(("sizes", "shots"), [([480, 20], 5), ([900, 25, 25, 25], 10), ([540, 60], [45, 5])])
def test_rare_classes(model, sizes, shots):
    accuracy, confidence = outcome(model, *blobs(sizes), shots)
    assert accuracy > 0.95
    assert confidence == pytest.approx(accuracy, abs=0.12)


@pytest.mark.parametrize("shots", [[60, 3, 3, 3], [60, 60, 3, 3], [60, 60, 60, 3]])
@pytest.mark.parametrize(("width", "separation"), [(10, 2.5), (400, 6.0)])
def test_more_labels_for_some_classes_do_no_harm(model, shots, width, separation):
    X, truth = blobs([160] * 4, width, separation)
    never_labelled = np.arange(640) % 160 >= 60

    def accuracy(counts):
        outcome(model, X, truth, counts)
        return np.mean((model.transduction_ == truth)[never_labelled])

    assert accuracy(shots) > accuracy(3) - 0.03


@pytest.mark.parametrize(("width", "shift"), [(2, 0), (2, 5), (20, 0), (20, 5)])
def test_rings(model, width, shift):
    X, truth = make_circles(600, noise=0.06, factor=0.5, random_state=0)
    X = (X + shift) @ np.linalg.qr(np.random.default_rng(0).normal(size=(width, 2)))[0].T
    assert min(outcome(model, X, truth, 150)) > 0.95


def test_the_graph_goes_by_length_only_where_length_tells_the_class():
    X, truth = blobs([100] * 3, width=20)
    model, gains = KHDA(), np.random.default_rng(1).lognormal(size=(300, 1))
    for rows, metric in [(X * gains, "cosine"), (normalize(X[::-1, 3:] ** 2) * 2.0 ** truth[:, None], "euclidean")]:
        outcome(model, rows, truth, 8)
        assert model.metric_ == metric


def test_labels_that_mean_nothing_give_no_confidence(model):
    draws = map(np.random.default_rng, range(4))
    results = [outcome(model, rng.normal(size=(300, 5)), rng.integers(5, size=300), 8) for rng in draws]
    accuracy, confidence = np.mean(results, axis=0)
    assert confidence == pytest.approx(accuracy, abs=0.12)
