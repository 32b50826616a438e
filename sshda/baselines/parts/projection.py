"""What the non-neural baselines share: each projects unit rows, and classifies the result."""

from abc import abstractmethod

from sshda.base import HDAClassifier
from sshda.domain import Domain, Floats, Matrix
from sshda.numerics.directions import unit_domain
from sshda.predictors.composition import Chain, Form, InBlocks
from sshda.predictors.layers import Affine
from sshda.predictors.scaling import Cast, UnitRows
from sshda.runtime.memory import require_memory

_TILE = 2**19  # numbers in each temporary array of a prediction


class ProjectionClassifier(HDAClassifier):
    """Scores a target row x by a classifier of x / ‖x‖ @ `projection_`."""

    @property
    def projection_(self) -> Matrix:
        """An array or sparse matrix of shape (n_features, n_components)."""
        return self.predictor_.find(Affine)[0].weights

    @abstractmethod
    def _learn(self, target: Domain, sources: list[Domain]) -> tuple[Matrix, Form]:
        """The target's projection and the classifier, from domains with unit rows."""

    def _fit(self, target: Domain, sources: list[Domain]) -> Floats:
        if self._fits_without_source:  # these read only the labelled target rows
            projection, classifier = self._learn(unit_domain(target.labeled_part(), "X"), [])
        else:
            units = unit_domain(target, "X"), [unit_domain(source, "source.X") for source in sources]
            projection, classifier = self._learn(*units)
        steps = [UnitRows(), Affine(projection), Cast("float64"), classifier]
        self.predictor_ = in_tiles(steps, max(projection.shape[1], target.X.size // len(target.y)))
        return self._scores(target.X)


def in_tiles(steps: list[Form], width: int) -> Form:
    """The steps on a few rows at a time, if they need `width` numbers of working memory for each."""
    return InBlocks(Chain(steps), max(16, _TILE // width))


def require_floats(count: float, what: str) -> None:
    """Refuse at once a step whose `count` double-precision numbers cannot fit."""
    require_memory(8.0 * count, what, "KHDA fits larger inputs, since it can work without any matrix of this size.")
