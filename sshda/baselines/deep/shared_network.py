"""The model of STN, which SSAN adopts: two rectified encoders of unit rows, and one rectified head for both."""

from typing import Any

from torch import Tensor

from sshda.neural.layers import SLOPE, Initializer, Projection, dense_layers, leaky
from sshda.neural.training import Network, Sample
from sshda.predictors.composition import Form
from sshda.predictors.layers import Leaky


class SharedHeadNetwork(Network):
    def __init__(self, model: Any, source: Sample, target: Sample, draw: Initializer) -> None:
        super().__init__(model, source, target)

        def projection(width: int) -> Projection:
            first, second = dense_layers([width, model._hidden_width(width), model.n_components], draw)
            return Projection(first, second, rectified=True)

        self.source, self.target = projection(source.rows.shape[1]), projection(target.rows.shape[1])
        (self.head,) = dense_layers([model.n_components, self.n_classes], draw)

    def logits(self, z: Tensor) -> Tensor:
        return leaky(self.head(z))

    def plain_head(self) -> list[Form]:
        return [self.head.plain(), Leaky(SLOPE)]
