"""Last steps, which turn similarities and margins into a score for each class."""

from dataclasses import dataclass
from functools import reduce
from math import isqrt

import numpy as np

from sshda.domain import Floats
from sshda.labels import Codes, one_hot
from sshda.numerics.blocks import slices
from sshda.numerics.directions import unit_rows
from sshda.predictors.composition import Form


@dataclass(eq=False)
class BestOfClass(Form):
    """The largest value in each class's run of columns."""

    starts: Codes

    def __call__(self, X: Floats, threads: int = 1) -> Floats:
        return np.maximum.reduceat(X, self.starts, axis=1)


@dataclass(eq=False)
class BestOfClassifiers(Form):
    """Each class's largest score, from classifiers whose scores stand side by side."""

    n_classes: int

    def __call__(self, X: Floats, threads: int = 1) -> Floats:
        return reduce(np.maximum, (X[:, part] for part in slices(X.shape[1], self.n_classes)))


@dataclass(eq=False)
class Duels(Form):
    """From a margin for each pair of classes i < j, positive where it prefers i, to the duels that each class wins.

    A class's summed margins, squeezed into (−⅓, ⅓), settle ties, so that the order of the classes does not.
    """

    def __call__(self, X: Floats, threads: int = 1) -> Floats:
        n_classes = isqrt(2 * X.shape[1]) + 1
        wins, lead = np.zeros((2, n_classes, len(X)))
        duels = np.split(np.ascontiguousarray(X.T), np.cumsum(np.arange(n_classes - 1, 1, -1)))
        for first, against_later in enumerate(duels):
            for total, outcome in ((wins, np.sign(against_later)), (lead, against_later)):
                total[first] += outcome.sum(axis=0)
                total[first + 1 :] -= outcome
        return ((wins + n_classes - 1) / 2 + lead / (3 * (1 + np.abs(lead)))).T


@dataclass(eq=False)
class Prototypes(Form):
    """A class scores minus the distance from its prototype to the row, once that is centred and of unit length."""

    center: Floats
    means: Floats  # (n_classes, n_features), of unit length

    @classmethod
    def fit(cls, Z: Floats, y: Codes) -> "Prototypes":
        center = Z.mean(axis=0)
        return cls(center, unit_rows(one_hot(y, y.max() + 1).T @ unit_rows(Z - center)))

    def __call__(self, X: Floats, threads: int = 1) -> Floats:
        return -np.sqrt(np.maximum(2 - 2 * unit_rows(X - self.center) @ self.means.T, 0))
