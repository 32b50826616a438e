"""Forms that change each row by itself. All but `Shift` and `Clip` keep sparse rows sparse."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sshda.domain import Floats, Matrix, dense
from sshda.numerics.directions import unit_rows
from sshda.predictors.composition import Form, require


@dataclass(eq=False)
class Cast(Form):
    """To "float32" or "float64"."""

    dtype: str

    def __call__(self, X: Matrix, threads: int = 1) -> Matrix:
        return X.astype(self.dtype, copy=False)

    def check(self) -> None:
        require(self.dtype in ("float32", "float64"), "it converts rows to an unknown type")


@dataclass(eq=False)
class UnitRows(Form):
    """x / ‖x‖, or 0."""

    def __call__(self, X: Matrix, threads: int = 1) -> Matrix:
        return unit_rows(X)


@dataclass(eq=False)
class SignedRoots(Form):
    """sign(x) √|x|."""

    def __call__(self, X: Matrix, threads: int = 1) -> Matrix:
        if sp.issparse(X):
            return sp.csr_array((self(X.data), X.indices, X.indptr), shape=X.shape)
        roots = np.abs(X)
        return np.copysign(np.sqrt(roots, out=roots), X, out=roots)


@dataclass(eq=False)
class Weighted(Form):
    """Each column times its weight, in the rows' own type, and then held within ±`limit`."""

    weights: Floats
    limit: float = np.inf

    def __call__(self, X: Matrix, threads: int = 1) -> Matrix:
        values, weights = (X.data, self.weights[X.indices]) if sp.issparse(X) else (X, self.weights)
        with np.errstate(over="ignore"):
            values = np.multiply(values, weights, out=np.empty(values.shape, X.dtype))
        if self.limit < np.inf:
            values.clip(-self.limit, self.limit, out=values)
        return sp.csr_array((values, X.indices.copy(), X.indptr.copy()), shape=X.shape) if sp.issparse(X) else values


@dataclass(eq=False)
class Bounded(Form):
    """Each value held between its column's `low` and `high`, in the rows' own type. A sparse row's zeros stay."""

    low: Floats
    high: Floats

    def __call__(self, X: Matrix, threads: int = 1) -> Matrix:
        if sp.issparse(X):
            values = Bounded(self.low[X.indices], self.high[X.indices])(X.data)
            return sp.csr_array((values, X.indices, X.indptr), shape=X.shape)
        with np.errstate(over="ignore"):
            values = np.maximum(X, self.low.astype(X.dtype, copy=False))
            return np.minimum(values, self.high.astype(X.dtype, copy=False), out=values)


@dataclass(eq=False)
class Shift(Form):
    """x + offset."""

    offset: Floats

    def __call__(self, X: Matrix, threads: int = 1) -> Floats:
        return X + self.offset


@dataclass(eq=False)
class Clip(Form):
    """(x − center) × weights, held between `low` and `high`, as dense float32 rows."""

    center: Floats
    weights: Floats
    low: Floats
    high: Floats

    def __call__(self, X: Matrix, threads: int = 1) -> Floats:
        with np.errstate(over="ignore"):
            values = dense(X) - self.center
            values *= self.weights
        return values.clip(self.low, self.high, out=values).astype(np.float32, order="C", copy=False)


@dataclass(eq=False)
class Pick(Form):
    """The columns at these positions."""

    columns: NDArray[np.integer[Any]]

    def __call__(self, X: Matrix, threads: int = 1) -> Matrix:
        return X[:, self.columns].sorted_indices() if sp.issparse(X) else X.take(self.columns, axis=1)
