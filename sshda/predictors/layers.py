"""Linear maps, and the other layers of a fitted network."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import expit

from sshda.domain import Floats, Matrix, dense
from sshda.predictors.composition import Chain, Form


@dataclass(eq=False)
class Affine(Form):
    """x @ weights + offset, as dense rows."""

    weights: Matrix
    offset: Floats | None = None

    def __call__(self, X: Matrix, threads: int = 1) -> Floats:
        product = dense(X @ self.weights)
        return product if self.offset is None else product + self.offset


def standardized(X: Matrix, center: Floats, spread: float, limit: float) -> tuple[Matrix, Floats | None]:
    """(x − center) / spread in float32, within ±`limit`; and the row that sparse rows have yet to subtract."""
    if sp.issparse(X):
        data = (X.data.astype(np.float64) / spread).clip(-limit, limit).astype(np.float32)
        return sp.csr_array((data, X.indices, X.indptr), X.shape), (center / spread).astype(np.float32)
    with np.errstate(over="ignore"):
        # float32 rows stay in their type, unless it cannot hold the centre to a small part of the spread.
        is_narrow = X.dtype == np.float32 and 1e-30 < spread < 1e30 and np.abs(center).max() < 100 * spread
        rows = X - (center.astype(np.float32) if is_narrow else center)
        rows /= spread
    return rows.clip(-limit, limit, out=rows).astype(np.float32, order="C", copy=False), None


@dataclass(eq=False)
class StandardizedAffine(Form):
    """An affine map of `standardized` rows. The two are one form so that sparse rows are never centred."""

    center: Floats
    spread: float
    limit: float
    weights: Floats
    offset: Floats

    def __call__(self, X: Matrix, threads: int = 1) -> Floats:
        rows, owed = standardized(X, self.center, self.spread, self.limit)
        return rows @ self.weights + (self.offset if owed is None else self.offset - owed @ self.weights)


@dataclass(eq=False)
class Leaky(Form):
    """max(x, slope x)."""

    slope: float

    def __call__(self, X: Floats, threads: int = 1) -> Floats:
        return np.maximum(X, self.slope * X)


@dataclass(eq=False)
class Tanh(Form):
    def __call__(self, X: Floats, threads: int = 1) -> Floats:
        return np.tanh(X)


@dataclass(eq=False)
class Encoder(Chain):
    """A domain's way into the common space. If a user's module made its features, `backbone` is the trained copy."""

    backbone: Any = None


@dataclass(eq=False)
class SoftForest(Form):
    """The log of the mean class distribution of soft binary trees, each of which sees one block of the columns."""

    blocks: NDArray[np.integer[Any]]  # (trees, columns of a block)
    splits: Floats  # (trees, splits, columns of a block)
    offsets: Floats  # (trees, splits, 1)
    leaves: Floats  # (trees, leaves, classes)
    steepness: float
    least_chance: float

    def __call__(self, X: Floats, threads: int = 1) -> Floats:
        left = expit(self.steepness * (self.splits @ X.T[self.blocks] + self.offsets))
        reach = leaf_probabilities(left.clip(self.least_chance, 1 - self.least_chance), np.concatenate)
        return np.log(np.tensordot(reach, self.leaves, ((0, 1), (0, 1))) / len(reach))


def leaf_probabilities(left: Any, concatenate: Any) -> Any:
    """From the (trees, splits, rows) chances of going left to the (trees, leaves, rows) chances of arriving."""
    reach, width = 1, 1
    while width <= left.shape[1]:
        goes_left = reach * left[:, width - 1 : 2 * width - 1]
        reach, width = concatenate([goes_left, reach - goes_left], 1), 2 * width
    return reach
