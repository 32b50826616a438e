"""A forest of decision trees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sshda._native import core
from sshda.domain import Floats
from sshda.predictors.composition import Form, require


@dataclass(eq=False)
class Forest(Form):
    """The mean of the trees' class shares, for dense rows of `width` features. csrc/forest.hpp gives the layout."""

    roots: NDArray[np.integer[Any]]
    features: NDArray[np.integer[Any]]
    next: NDArray[np.integer[Any]]
    values: Floats
    width: int
    n_classes: int

    def __call__(self, X: Floats, threads: int = 1) -> Floats:
        require(X.shape[1] == self.width, "a forest was given rows of another width")
        rows = np.ascontiguousarray(X, np.float32)
        return core.forest_votes(self.roots, self.features, self.next, self.values, rows, self.n_classes, threads)

    def check(self) -> None:
        sound = core.is_forest(self.roots, self.features, self.next, self.values, self.width, self.n_classes)
        require(sound, "a forest's nodes do not form trees")
