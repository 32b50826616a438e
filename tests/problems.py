"""Small seeded problems for the tests."""

from typing import NamedTuple

import numpy as np

from sshda import Source


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    source: Source
    truth: np.ndarray

    def fit(self, model, **changes):
        arguments = {"X": self.X, "y": self.y, "source": self.source} | changes
        return model.fit(arguments.pop("X"), arguments.pop("y"), **arguments)

    def accuracy(self, model):
        return np.mean((model.transduction_ == self.truth)[self.y == -1])


def make_problem(classes=3, rows=20, shots=3, source_rows=12, width=10, source_width=7, noise=0.35, seed=0):
    """Two linear views of the same Gaussian classes, shuffled. Counts are per class."""
    rng = np.random.default_rng(seed)
    centers = rng.normal(size=(classes, 8))

    def view(count, columns):
        y = rng.permutation(np.repeat(np.arange(classes), count))
        return (centers[y] + noise * rng.normal(size=(len(y), 8))) @ rng.normal(size=(8, columns)), y

    source, (X, truth) = Source(*view(source_rows, source_width)), view(rows, width)
    y = np.full(len(X), -1)
    for label in range(classes):
        y[np.flatnonzero(truth == label)[:shots]] = label
    return Problem(X, y, source, truth)


def blobs(sizes, shots=3, width=20, separation=6.0, seed=0, means=None):
    """Spherical classes of the given sizes, the first `shots` of each labelled."""
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    means = separation / np.sqrt(2) * np.eye(len(sizes), width) if means is None else means
    return labelled(means[truth] + rng.normal(size=(len(truth), means.shape[1])), truth, shots)


def labelled(X, truth, shots, source=None):
    """The first `shots` rows of each class keep their labels: one count, or one for each class."""
    y = np.full(len(truth), -1)
    for label, count in enumerate(np.broadcast_to(shots, truth.max() + 1)):
        y[np.flatnonzero(truth == label)[:count]] = label
    return Problem(X, y, source, truth)
