"""What the estimators STN and SSAN share."""

from typing import Any, ClassVar

from sshda.domain import Domain, Floats
from sshda.neural.base import NeuralClassifier
from sshda.numerics.directions import unit_domain


class SharedHeadClassifier(NeuralClassifier):
    _parameter_constraints: ClassVar[dict[str, Any]] = NeuralClassifier._parameter_constraints | {
        "row_span": ["boolean"]
    }

    def _fit(self, target: Domain, sources: list[Domain]) -> Floats:
        return super()._fit(unit_domain(target, "X"), [unit_domain(sources[0], "source.X")])
