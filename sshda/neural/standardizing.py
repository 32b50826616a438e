"""JMEA's choice of a centre, a unit and bounds for a domain, which neither wild cells nor a dominant class decide."""

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import row_norms

from sshda.domain import Domain, Floats, Matrix, dense
from sshda.labels import UNLABELED, Codes
from sshda.neural.inputs import InputScaling

WILD = 10.0  # times the typical distance from the middle
MARGIN = 2.0  # a column's bounds lie this many times as far from its mean as its farthest tame value
LEAST_BOUND = 0.5  # in units of the rows' spread, for the columns that the sample hardly saw


def robust_scaling(sample: Domain, bounded: bool = True) -> InputScaling:
    """The scaling after which the sample's tame rows have about mean 0 and mean squared length 1."""
    largest = float(abs(sample.X).max()) or 1.0
    tame = sample.take(np.flatnonzero(_are_tame(sample.X.astype(np.float64) / largest, sample.y)))
    largest = float(abs(tame.X).max()) or 1.0
    X = tame.X.astype(np.float64) / largest
    mean = np.asarray(X.mean(axis=0))
    variance = np.mean(_squared_distances(X, mean))
    spread = float(np.sqrt(variance) if variance > 0 else 1)
    center = _between_classes(X, tame.y, mean, spread)
    if not bounded:
        return InputScaling(center * largest, spread * largest)
    farthest = np.maximum(dense(X.max(axis=0)).ravel() - mean, mean - dense(X.min(axis=0)).ravel())
    reach = np.maximum(MARGIN * farthest, LEAST_BOUND * spread)
    return InputScaling(center * largest, spread * largest, np.array([mean - reach, mean + reach]) * largest)


def _are_tame(X: Matrix, y: Codes) -> np.ndarray:
    """A far row is wild, unless most labelled rows of some class are about as far."""
    middle = np.zeros(X.shape[1]) if sp.issparse(X) else np.median(X[:: 1 + len(X) // 128], axis=0)
    distances = np.sqrt(_squared_distances(X, middle))
    groups = [distances[distances > 0], *(distances[y == code] for code in np.unique(y[y != UNLABELED]))]
    return distances <= WILD * max(np.sort(each)[(len(each) - 1) // 2] if len(each) else 0 for each in groups)


def _between_classes(X: Matrix, y: Codes, mean: Floats, spread: float) -> Floats:
    """The mean of all rows lies inside a dominant class, whose rows would then point in all directions.

    The mean of the labelled classes' means takes over as far as its gap from that exceeds chance.
    """
    counts = np.bincount(y[y != UNLABELED])
    weights = np.append(1 / counts.clip(1) / np.count_nonzero(counts), 0)[y]
    gap = X.T @ weights - mean
    chance = weights @ weights * spread**2
    return mean + np.clip(gap @ gap / chance - 1, 0, 1) * gap


def _squared_distances(X: Matrix, point: Floats) -> Floats:
    if sp.issparse(X):
        return (row_norms(X, squared=True) - 2 * (X @ point) + point @ point).clip(0)
    return row_norms(X - point, squared=True)
