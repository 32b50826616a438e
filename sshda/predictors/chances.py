"""Forms that work on class scores and probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sshda.domain import Floats
from sshda.predictors.composition import Form


def chances(scores: Floats) -> Floats:
    """The softmax of each row, in its own type. It is floored, since subnormal numbers slow every later product."""
    odds = scores - row_maxima(scores)[:, None]
    np.exp(np.maximum(odds, -30, out=odds), out=odds)
    odds /= (odds @ np.ones(odds.shape[1], odds.dtype))[:, None]
    return odds


def row_maxima(scores: Floats) -> Floats:
    """`scores.max(axis=1)`, which NumPy computes slowly for short rows."""
    return (np.asfortranarray(scores) if scores.shape[1] < 32 else scores).max(axis=1)


def centered(scores: Floats) -> Floats:
    """Each row less its mean. A BLAS product would round it by the row's position."""
    return scores - (np.einsum("ij->i", scores) / scores.shape[1])[:, None]


@dataclass(eq=False)
class Softmax(Form):
    def __call__(self, X: Floats, threads: int = 1) -> Floats:
        return chances(X)


@dataclass(eq=False)
class Log(Form):
    """log(x + floor)."""

    floor: float

    def __call__(self, X: Floats, threads: int = 1) -> Floats:
        return np.log(X + self.floor)


@dataclass(eq=False)
class Placed(Form):
    """`offsets`, plus `weight` times the centred scores in the columns at `positions`."""

    weight: float
    positions: NDArray[np.integer[Any]]
    offsets: Floats

    def __call__(self, X: Floats, threads: int = 1) -> Floats:
        scores = np.tile(self.offsets, (len(X), 1))
        scores[:, self.positions if len(self.positions) < len(self.offsets) else slice(None)] += self.weight * centered(
            X
        )
        return scores
