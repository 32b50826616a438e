"""Cheap classifiers whose use of the source is known, and problems in which it is known to be related or not."""

from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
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


class Linker(ClassifierMixin, BaseEstimator):
    """Keeps the arguments of every fit, and copies the source's labels by id. It is wrong on every other row."""

    calls: ClassVar = []

    def fit(self, X, y, *, source, ids):
        self.calls.append((X, y, source, ids))
        told = {} if ids is None else dict(zip(source.ids, source.y, strict=True))
        self.transduction_ = np.array([told.get(each, -1) for each in ([None] * len(y) if ids is None else ids)])
        return self


class Link(NamedTuple):
    kind: str
    trust: float


class Borrowing(ClassifierMixin, BaseEstimator):
    """Believes the source's class means on the columns of the same name. Its other link does nothing."""

    def __init__(self, links=("columns", "shares")):
        self.links = links

    def fit(self, X, y, *, source, ids):
        shared = [name for name in X if source is not None and name in getattr(source.X, "columns", ())]
        rows, known, labels = X.to_numpy(), X.to_numpy(), y
        if shared and "columns" in self.links:
            rows, known, labels = X[shared].to_numpy(), source.X[shared].to_numpy(), source.y
        classes = np.unique(y[y >= 0])
        self.transduction_ = classes[np.square(rows[:, None] - class_means(known, labels, classes)).sum(2).argmin(1)]
        self.links_ = [] if source is None else [[Link(kind, 0.75 * (kind == "columns")) for kind in self.links]]
        return self


def make_sites(seed, related, classes=2, rows=60, width=8):
    """Two tables with the same column names, which mean the same only if they are related."""
    rng, y = np.random.default_rng(seed), np.arange(classes * rows) % classes
    centers = 0.7 * rng.normal(size=(2, classes, width))
    X, X_source = (
        pd.DataFrame(each[y] + rng.normal(size=(len(y), width))).add_prefix("f")
        for each in (centers[0], centers[int(not related)])
    )
    return X, y, Source(X_source[1:], y[1:])
