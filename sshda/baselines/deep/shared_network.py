"""The model of STN, which SSAN adopts: two rectified encoders of unit rows, and one rectified head for both."""

from typing import Any

from torch import Tensor

from sshda.domain import Domain
from sshda.neural.inputs import InputScaling, SpanScaling
from sshda.neural.layers import SLOPE, Initializer, Projection, dense_layers, leaky
from sshda.neural.training import Network, Sample
from sshda.predictors.composition import Form
from sshda.predictors.layers import Leaky

_ROWS_PER_UNIT = 4  # with more rows for each hidden unit, their basis would take more memory than the weights it saves


class SharedHeadNetwork(Network):
    def __init__(self, model: Any, source: Sample, target: Sample, draw: Initializer) -> None:
        super().__init__(model, source, target)

        def projection(sample: Sample) -> Projection:
            widths = [sample.rows.shape[1], model._hidden_width(sample.n_features), model.n_components]
            first, second = dense_layers(widths, draw)
            return Projection(first, second, rectified=True)

        self.source, self.target = projection(source), projection(target)
        (self.head,) = dense_layers([model.n_components, self.n_classes], draw)

    @staticmethod
    def scaling(model: Any, sample: Domain, is_whole: bool, is_fixed: bool) -> InputScaling:
        rows, width = sample.X.shape
        most = min(width, _ROWS_PER_UNIT * model._hidden_width(width))
        return SpanScaling.of(sample.X) if model.row_span and is_whole and rows < most else InputScaling()

    def logits(self, z: Tensor) -> Tensor:
        return leaky(self.head(z))

    def plain_head(self) -> list[Form]:
        return [self.head.plain(), Leaky(SLOPE)]
