"""Turning class scores into probabilities, with too few labels to hold any out.

Probabilities are softmax(scores / temperature). The temperature makes the mean confidence on the unlabelled rows equal
to an estimate of their accuracy, which pools two kinds of evidence:

- how often a row's label agrees with those of its nearest neighbours, counted as `AGREEMENT_WEIGHT` rows;
- how often a labelled row's nearest labelled row is of its class, each counted as one. A class's only row is left out.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sshda._native import typed
from sshda.domain import Domain, Floats, Matrix

AGREEMENT_WEIGHT = 30
NEIGHBORS = 10
SAMPLE = 256  # rows, for each estimate
MOST_CANDIDATES = 4096


def softmax(scores: Floats, temperature: float) -> Floats:
    weights = np.subtract(scores, scores.max(axis=1, keepdims=True), dtype=np.float64)
    np.exp(np.divide(weights, temperature, out=weights), out=weights)
    return np.divide(weights, weights.sum(axis=1, keepdims=True), out=weights)


def estimate_temperature(
    scores: Floats, target: Domain, threads: int, neighbors: NDArray[np.integer[Any]] | None = None
) -> float:
    """The temperature for `scores`. Pass each row's `neighbors`, nearest first, if they are known already."""
    rng = np.random.default_rng(0)
    codes = np.where(target.labeled, target.y, scores.argmax(axis=1))
    rows = _sample(np.flatnonzero(~target.labeled | target.labeled.all()), SAMPLE, rng)
    count = max(1, min(NEIGHBORS, len(codes) // scores.shape[1] // 2))
    if neighbors is not None and neighbors.size:
        near = neighbors[rows, :count]
    else:
        near = _nearest(target.X, rows, np.arange(len(codes)), count, rng, threads)
    right = AGREEMENT_WEIGHT * float(np.mean(codes[near] == codes[rows, None]))

    labeled = np.flatnonzero(target.labeled)
    tried = _sample(labeled[np.bincount(codes[labeled])[codes[labeled]] > 1], SAMPLE, rng)
    if len(tried):
        right += np.count_nonzero(codes[_nearest(target.X, tried, labeled, 1, rng, threads)[:, 0]] == codes[tried])
    return matching_temperature(scores[rows], right / (AGREEMENT_WEIGHT + len(tried)))


def _sample(rows: NDArray[np.intp], most: int, rng: np.random.Generator) -> NDArray[np.intp]:
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def _nearest(
    X: Matrix, rows: NDArray[np.intp], among: NDArray[np.intp], count: int, rng: np.random.Generator, threads: int
) -> NDArray[np.intp]:
    """For each of `rows`, the nearest other rows in a sample of `among`."""
    if len(among) > MOST_CANDIDATES:
        among = np.union1d(rows, _sample(among, MOST_CANDIDATES, rng))
    basis = typed(X.dtype).Basis(X if len(among) == X.shape[0] else X[among], threads)
    return among[basis.nearest(X[rows], count + 1, "euclidean", threads)[0][:, 1:]]


def matching_temperature(scores: Floats, accuracy: float) -> float:
    """The temperature at which the rows' mean confidence is `accuracy`, by Newton's method on its logarithm."""
    gaps = np.subtract(scores, scores.max(axis=1, keepdims=True), dtype=np.float64)
    accuracy = min(max(accuracy, 1.1 / scores.shape[1]), 0.995)
    temperature = float(-gaps.mean()) / 4 or 1.0
    for _ in range(30):
        weights = np.exp(gaps / temperature)
        confidence = 1 / weights.sum(axis=1)
        excess = confidence.mean() - accuracy
        slope = confidence**2 @ np.einsum("ij,ij->i", weights, gaps) / (len(gaps) * temperature)
        if abs(excess) < 1e-3 or slope > -1e-9:
            break
        temperature *= float(np.exp(min(max(-excess / slope, -1), 1)))
    return temperature
