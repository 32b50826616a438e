"""Dense layers: in torch while they learn, and as forms afterwards."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn

from sshda.domain import Floats
from sshda.neural.inputs import InputScaling, SparseRows, product
from sshda.predictors.layers import Affine, Encoder, Leaky
from sshda.predictors.scaling import UnitRows

SLOPE = 0.2
Initializer = Callable[[int, int], Tensor]


def leaky(x: Tensor) -> Tensor:
    return nn.functional.leaky_relu(x, SLOPE)


def array(x: Tensor) -> Floats:
    return x.detach().cpu().numpy().copy()


class Dense(nn.Module):
    """x @ weight + bias."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight.float().contiguous())
        self.bias = nn.Parameter(self.weight.new_zeros(weight.shape[1]) if bias is None else bias.float().flatten())

    def forward(self, x: Tensor | SparseRows) -> Tensor:
        if isinstance(x, Tensor) and x.dtype == self.weight.dtype:
            return torch.addmm(self.bias, x, self.weight)
        return product(x, self.weight) + self.bias

    def plain(self) -> Affine:
        return Affine(array(self.weight), array(self.bias))


def dense_layers(widths: list[int], draw: Initializer) -> list[Dense]:
    """Layers whose weights and biases all come from `draw(rows, columns)`."""
    return [Dense(draw(inputs, outputs), draw(1, outputs)) for inputs, outputs in pairwise(widths)]


class Projection(nn.Module):
    """Two layers from a domain's scaled features to unit vectors in the common space."""

    def __init__(self, first: Dense, second: Dense, rectified: bool) -> None:
        super().__init__()
        self.first, self.second, self.rectified = first, second, rectified

    def forward(self, x: Tensor | SparseRows) -> Tensor:
        z = self.second(leaky(self.first(x)))
        z = leaky(z) if self.rectified else z
        lengths = z.norm(dim=1, keepdim=True).clamp(min=1e-12)
        return z * lengths.reciprocal()  # whose gradient is cheaper than a division's

    def plain(self, scaling: InputScaling, backbone: nn.Module | None) -> Encoder:
        last = [Leaky(SLOPE), UnitRows()] if self.rectified else [UnitRows()]
        return Encoder([*scaling.before(self.first.plain()), Leaky(SLOPE), self.second.plain(), *last], backbone)
