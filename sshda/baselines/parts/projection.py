"""What the non-neural baselines share: each projects unit rows, and classifies the result."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from sshda.base import HDAClassifier
from sshda.domain import Domain, Floats, Matrix, dense
from sshda.numerics.directions import unit_domain, unit_rows
from sshda.runtime.memory import require_memory

Classifier = Callable[[Floats], Floats]
"""Plain data that gives the class scores of projected rows."""

_TILE = 2**19  # numbers in each temporary array of a prediction


class ProjectionClassifier(HDAClassifier):
    """Scores a target row x as `classifier_(x / ‖x‖ @ projection_)`.

    Attributes
    ----------
    projection_ : ndarray or sparse matrix of shape (n_features, n_components)
    classifier_ : callable
    """

    @abstractmethod
    def _learn(self, target: Domain, sources: list[Domain]) -> tuple[Matrix, Classifier]:
        """The target's projection and the classifier, from domains with unit rows."""

    def _fit(self, target: Domain, sources: list[Domain]) -> Floats:
        if self._fits_without_source:  # these read only the labelled target rows
            self.projection_, self.classifier_ = self._learn(unit_domain(target.labeled_part(), "X"), [])
        else:
            units = unit_domain(target, "X"), [unit_domain(source, "source.X") for source in sources]
            self.projection_, self.classifier_ = self._learn(*units)
        return self._scores(target.X)

    def _scores(self, X: Matrix) -> Floats:
        def score(rows: Matrix) -> Floats:
            return self.classifier_(dense(unit_rows(rows) @ self.projection_).astype(np.float64))

        return by_tiles(score, X, max(self.projection_.shape[1], X.size // X.shape[0]))


def by_tiles(function: Callable[[Matrix], Floats], X: Matrix, width: int) -> Floats:
    """`function` of all rows, a few at a time, if it needs `width` numbers of working memory for each."""
    step = max(16, _TILE // width)
    return np.concatenate([function(X[start : start + step]) for start in range(0, X.shape[0], step)])


def require_floats(count: float, what: str) -> None:
    """Refuse at once a step whose `count` double-precision numbers cannot fit."""
    require_memory(8.0 * count, what, "KHDA fits larger inputs, since it can work without any matrix of this size.")
