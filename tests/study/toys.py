"""Cheap classifiers whose use of the source is known, and problems in which it is known to be related or not."""

from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from sshda import Source


class Trusting(ClassifierMixin, BaseEstimator):
    """Nearest class mean, believing that the target's classes resemble each other exactly as the source's do."""

    def __init__(self, noise=1.0):
        self.noise = noise

    def fit(self, X, y, *, source):
        classes = np.unique(y[y >= 0])
        means = class_means(X - X.mean(axis=0), y, classes)
        if source is not None:
            centers = class_means(source.X - source.X.mean(axis=0), source.y, classes)
            gram = centers @ centers.T / np.square(centers).sum(axis=1).mean()
            means = gram @ np.linalg.solve(gram + self.noise * np.eye(len(classes)), means)
        scores = (X - X.mean(axis=0)) @ means.T - np.square(means).sum(axis=1) / 2
        self.transduction_ = classes[scores.argmax(axis=1)]
        return self


class Spy(ClassifierMixin, BaseEstimator):
    """Keeps the arguments of every fit in `calls`, guesses one class, and raises the `faults` set for its calls."""

    calls: ClassVar = []
    faults: ClassVar = {}

    def __init__(self, option=None):
        self.option = option

    def fit(self, X, y, *, source):
        self.calls.append((X, y, source))
        if len(self.calls) in self.faults:
            raise self.faults[len(self.calls)]
        self.transduction_ = np.full(len(y), next(label for label in y if label not in (-1, None)))
        return self


def class_means(X, y, classes):
    members = y == classes[:, None]
    return members @ X / members.sum(axis=1, keepdims=True)


def make_world(seed, related, classes=8, rows=30, noise=0.9):
    """Classes on a plane, seen in 20 noisy columns. An unrelated source has a plane of its own."""
    rng = np.random.default_rng(seed)
    centers = 1.5 * rng.normal(size=(2, classes, 2))
    y, y_source = np.repeat(np.arange(classes), rows), np.repeat(np.arange(classes), 10)
    X = np.pad(centers[0, y], [(0, 0), (0, 18)]) + noise * rng.normal(size=(len(y), 20))
    return X, y, Source(centers[0 if related else 1, y_source] + 0.1 * rng.normal(size=(len(y_source), 2)), y_source)
