"""Dense layers: in torch while they learn, and as plain NumPy arrays afterwards."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sshda.domain import Floats, Matrix
from sshda.neural.inputs import InputScaling, SparseRows, product

SLOPE = 0.2
Initializer = Callable[[int, int], Tensor]


def leaky(x: Tensor) -> Tensor:
    return nn.functional.leaky_relu(x, SLOPE)


def leaky_array(x: Floats) -> Floats:
    return np.maximum(x, SLOPE * x)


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

    def plain(self) -> tuple[Floats, Floats]:
        return array(self.weight), array(self.bias)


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
        return nn.functional.normalize(leaky(z) if self.rectified else z)

    def plain(self, scaling: InputScaling, backbone: nn.Module | None) -> "Encoder":
        return Encoder(scaling, [self.first.plain(), self.second.plain()], self.rectified, backbone)


@dataclass(frozen=True)
class Encoder:
    """A fitted `Projection` with its scaling. It is plain data, unless a user's module stands in front of it."""

    scaling: InputScaling
    layers: list[tuple[Floats, Floats]]
    rectified: bool
    backbone: Any = None

    def __call__(self, X: Matrix) -> Floats:
        (weight, bias), (next_weight, next_bias) = self.layers
        rows, offset = self.scaling(X)
        hidden = rows @ weight + (bias if offset is None else bias - offset @ weight)
        z: Floats = leaky_array(hidden) @ next_weight + next_bias
        z = leaky_array(z) if self.rectified else z
        return z / np.maximum(np.linalg.norm(z, axis=1, keepdims=True), 1e-12)
