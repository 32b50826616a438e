"""Where each row stands within its class."""

import numpy as np

from sshda.domain import Floats
from sshda.labels import Codes


def places_in_class(y: Codes, *keys: Floats) -> Codes:
    """0, 1, 2 … within each class, in the order of a key if one is given, and else of the rows."""
    order, sizes = np.lexsort((*keys, y)), np.bincount(y)
    places = np.empty_like(order)
    places[order] = np.arange(len(y)) - (np.cumsum(sizes) - sizes)[y[order]]
    return places
