"""The nearest class mean, on the unit sphere around the training rows."""

from dataclasses import dataclass

import numpy as np

from sshda.domain import Floats
from sshda.labels import Codes, one_hot
from sshda.numerics.directions import unit_rows


@dataclass(frozen=True)
class Prototypes:
    """A class scores minus the distance from its prototype to the row, once that is centred and of unit length."""

    center: Floats
    means: Floats  # (n_classes, n_features), of unit length

    @classmethod
    def fit(cls, Z: Floats, y: Codes) -> "Prototypes":
        center = Z.mean(axis=0)
        return cls(center, unit_rows(one_hot(y, y.max() + 1).T @ unit_rows(Z - center)))

    def __call__(self, Z: Floats) -> Floats:
        return -np.sqrt(np.maximum(2 - 2 * unit_rows(Z - self.center) @ self.means.T, 0))
