"""Choosing the rows to learn from, or to serve as landmarks, when there are more than that needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from sshda.labels import UNLABELED, Codes


def draw_seed(random_state: Any) -> int:
    """A seed from a `random_state` parameter: an integer, a `RandomState` or None."""
    return int(check_random_state(random_state).randint(2**31 - 1))


def places_in_class(y: Codes, *keys: NDArray[Any]) -> Codes:
    """0, 1, 2 … within each class, in the order of a key if one is given, and else of the rows."""
    order, sizes = np.lexsort((*keys, y)), np.bincount(y)
    places = np.empty_like(order)
    places[order] = np.arange(len(y)) - (np.cumsum(sizes) - sizes)[y[order]]
    return places


def spread_sample(rows: NDArray[np.intp], most: int, seed: int = 0) -> NDArray[np.intp]:
    """At most that many of `rows`, in order, and the same ones each time."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def sample_rows(y: Codes, size: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """The sorted positions of `size` rows, or of all.

    Every class's first labels come first, then other labelled rows up to half of the sample, then any rows at random.
    """
    if len(y) <= size:
        return np.arange(len(y))
    order = rng.permutation(len(y))
    labeled = np.flatnonzero(y[order] != UNLABELED)
    codes = y[order[labeled]]
    first_labels = max(1, size // (4 * (codes.max(initial=0) + 1)))

    urgency = np.full(len(y), 2, np.int8)
    urgency[labeled[: size // 2]] = 1
    urgency[labeled[places_in_class(codes) < first_labels]] = 0
    return np.sort(order[urgency.argsort(kind="stable")[:size]])
