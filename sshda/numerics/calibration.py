"""Turning class scores into probabilities, with too few labels to hold any out.

Probabilities are softmax(scores / temperature). The temperature makes the mean confidence on the unlabelled rows equal
to an estimate of their accuracy, which pools two signs, each measured from chance, 0, to perfection, 1:

- the agreement a of a row's label with those of its nearest neighbours. Any smooth function has much of it, so it
  suggests only a^`AGREEMENT_POWER`, and counts as `AGREEMENT_WEIGHT` labels;
- the rate r at which a labelled row's nearest labelled row is of its class. A fitted method does better than that, so
  it suggests 1 − (1 − r)^`ERROR_POWER`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sshda._native import typed
from sshda.domain import Domain, Floats, Matrix
from sshda.numerics.sampling import sample_rows, spread_sample

AGREEMENT_POWER, AGREEMENT_WEIGHT, ERROR_POWER = 1.8, 6, 1.6  # fitted on real tasks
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
    C = scores.shape[1]
    codes = np.where(target.labeled, target.y, scores.argmax(axis=1))
    rows = spread_sample(np.flatnonzero(~target.labeled | target.labeled.all()), SAMPLE)
    count = max(1, min(NEIGHBORS, len(codes) // C // 2))
    if neighbors is not None and neighbors.size:
        near = neighbors[rows, :count]
    else:
        near = _nearest(target.X, rows, np.arange(len(codes)), count, threads)
    agreement = np.mean(codes[near] == codes[rows, None])
    rate, evidence = _held_out_rate(target, threads)

    a, r = (C * np.array([agreement, rate]) - 1) / (C - 1)
    skill = np.average([max(a, 0) ** AGREEMENT_POWER, 1 - (1 - r) ** ERROR_POWER], weights=[AGREEMENT_WEIGHT, evidence])
    return matching_temperature(scores[rows], float(1 + (C - 1) * skill) / C)


def _held_out_rate(target: Domain, threads: int) -> tuple[float, float]:
    """How often the nearest other labelled row is of a labelled row's class, and how many labels that is worth.

    Classes count alike, however many labels they have. One with a single label cannot be tried.
    """
    labeled = np.flatnonzero(target.labeled)
    labeled = labeled[sample_rows(target.y[labeled], MOST_CANDIDATES, np.random.default_rng(0))]
    tried = labeled[np.bincount(target.y[labeled])[target.y[labeled]] > 1]
    if len(tried) == 0:
        return 0.0, 0.0
    tried = tried[sample_rows(target.y[tried], SAMPLE, np.random.default_rng(0))]
    y = target.y[tried]
    weights = 1 / np.bincount(y)[y]
    is_right = target.y[_nearest(target.X, tried, labeled, 1, threads)[:, 0]] == y
    return float(np.average(is_right, weights=weights)), float(weights.sum() ** 2 / (weights @ weights))


def _nearest(X: Matrix, rows: NDArray[np.intp], among: NDArray[np.intp], count: int, threads: int) -> NDArray[np.intp]:
    """For each of `rows`, the nearest other rows in a sample of `among`."""
    if len(among) > MOST_CANDIDATES:
        among = np.union1d(rows, spread_sample(among, MOST_CANDIDATES))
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
