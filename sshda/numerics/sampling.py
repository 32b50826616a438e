"""Choosing the rows to learn from, or to serve as landmarks, when there are more than that needs."""

import numpy as np
from numpy.typing import NDArray

from sshda.labels import UNLABELED, Codes


def sample_rows(y: Codes, size: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """The sorted positions of `size` rows, or of all.

    Every class's first labels come first, then other labelled rows up to half of the sample, then any rows at random.
    """
    if len(y) <= size:
        return np.arange(len(y))
    order = rng.permutation(len(y))
    labeled = np.flatnonzero(y[order] != UNLABELED)
    codes = y[order[labeled]]
    counts = np.bincount(codes)
    place_in_class = np.empty_like(codes)
    place_in_class[codes.argsort(kind="stable")] = np.arange(len(codes)) - np.repeat(counts.cumsum() - counts, counts)

    urgency = np.full(len(y), 2, np.int8)
    urgency[labeled[: size // 2]] = 1
    urgency[labeled[place_in_class < max(1, size // (4 * len(counts)))]] = 0
    return np.sort(order[urgency.argsort(kind="stable")[:size]])
