"""The model of STN, which SSAN adopts: two rectified encoders of unit rows, and one rectified head for both."""

from typing import Any

from torch import Tensor

from sshda.domain import Domain, Floats
from sshda.neural.base import NeuralClassifier
from sshda.neural.layers import Initializer, Projection, dense_layers, leaky, leaky_array
from sshda.neural.training import Network
from sshda.numerics.directions import unit_domain


class SharedHeadNetwork(Network):
    def __init__(self, model: Any, source_width: int, target_width: int, draw: Initializer) -> None:
        super().__init__()
        self.model, self.n_classes = model, len(model.classes_)

        def projection(width: int) -> Projection:
            first, second = dense_layers([width, model._hidden_width(width), model.n_components], draw)
            return Projection(first, second, rectified=True)

        self.source, self.target = projection(source_width), projection(target_width)
        (self.head,) = dense_layers([model.n_components, self.n_classes], draw)

    def logits(self, z: Tensor) -> Tensor:
        return leaky(self.head(z))

    def plain_head(self) -> tuple[Floats, Floats]:
        return self.head.plain()


class SharedHeadClassifier(NeuralClassifier):
    def _fit(self, target: Domain, sources: list[Domain]) -> Floats:
        return super()._fit(unit_domain(target, "X"), [unit_domain(sources[0], "source.X")])

    def _head(self, Z: Floats) -> Floats:
        return leaky_array(Z @ self.head_[0] + self.head_[1])
