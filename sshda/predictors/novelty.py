"""Forms that say how unusual a row is."""

from dataclasses import dataclass

import numpy as np

from sshda.domain import Floats, Matrix
from sshda.pairwise import nearest_neighbors
from sshda.predictors.composition import Form


@dataclass(eq=False)
class Remoteness(Form):
    """How far the second nearest of `rows` lies beyond the `usual` distance, in that distance's `unit`; or 0."""

    rows: Matrix
    usual: float
    unit: float

    def __call__(self, X: Matrix, threads: int = 1) -> Floats:
        distances = nearest_neighbors(self.rows, 2, metric="euclidean", queries=X, n_jobs=threads)[1][:, -1:]
        return (np.nan_to_num(distances.astype(np.float64), nan=np.inf) - self.usual).clip(0) / self.unit


@dataclass(eq=False)
class Percentile(Form):
    """Where a value stands among evenly spaced `quantiles`, from 0 to 1. Beyond the last it goes on rising, slowly."""

    quantiles: Floats

    def __call__(self, X: Floats, threads: int = 1) -> Floats:
        step = 1 / len(self.quantiles)
        within = np.interp(X, self.quantiles, step * np.arange(len(self.quantiles)))
        return within + step * (1 - 1 / (1 + (X - self.quantiles[-1]).clip(0)))
