"""Synthetic tasks of any size."""

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from sshda.datasets.task import Task
from sshda.labels import UNLABELED, Codes
from sshda.source import Source

_FACTORS = 64
_BLOCK = 4096  # rows made at a time, so that making them takes no more memory than they do


def make_task(
    target_rows: int = 4000,
    source_rows: int = 1000,
    features: int = 128,
    classes: int = 10,
    *,
    source_features: int | None = None,
    shots: int = 3,
    random_state: int = 0,
) -> Task:
    """Overlapping classes of equal size, seen through two random rectified layers, as unit float32 rows.

    The first `shots` rows of each class are labelled in `y`, and all in `truth`. The source has as many features as
    the target, unless `source_features` is given.

    Examples
    --------
    >>> X, y, source, truth = make_task(200, 50, 16, 4)
    >>> X.shape, source.X.shape, int((y != -1).sum())
    ((200, 16), (50, 16), 12)
    """
    rng = np.random.default_rng(random_state)
    means = 0.6 * rng.standard_normal((classes, _FACTORS), np.float32)
    decay = np.arange(1, _FACTORS + 1, dtype=np.float32) ** -0.25

    def view(rows: int, columns: int) -> tuple[NDArray[np.float32], Codes]:
        labels = np.arange(rows) % classes
        layer = decay[:, None] * rng.standard_normal((_FACTORS, columns), np.float32)
        X = np.empty((rows, columns), np.float32)
        for start in range(0, rows, _BLOCK):
            part = labels[start : start + _BLOCK]
            hidden = means[part] + rng.standard_normal((len(part), _FACTORS), np.float32)
            noise = 2 * rng.standard_normal((len(part), columns), np.float32)
            X[start : start + _BLOCK] = normalize((hidden @ layer + noise).clip(0))
        return X, labels

    source = Source(*view(source_rows, source_features or features))
    X, truth = view(target_rows, features)
    y = np.where(np.arange(target_rows) < shots * classes, truth, UNLABELED)
    return Task(X, y, source, paired=False, truth=truth, about="synthetic rows")
