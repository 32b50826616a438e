"""One scoring function for fitted and new rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sshda.auto import graph
from sshda.auto.embedding import Embedded
from sshda.auto.mixture import Mixture, Round
from sshda.domain import Floats
from sshda.pairwise import nearest_neighbors


@dataclass(eq=False)
class Readout:
    """Class scores: z @ slopes + supervision × supervised + the average of `votes` over the nearest `anchors`."""

    anchors: Floats
    slopes: Floats
    supervision: float
    votes: Floats

    def __call__(self, rows: Embedded, threads: int) -> Floats:
        neighbors, _ = nearest_neighbors(self.anchors, graph.NEIGHBORS, queries=rows.Z, n_jobs=threads)
        return self.given(rows, neighbors)

    def given(self, rows: Embedded, neighbors: NDArray[np.integer]) -> Floats:
        """The scores of rows whose nearest anchors are known."""
        own = rows.Z @ self.slopes + self.supervision * rows.supervised
        return own + graph.averaging(neighbors, len(self.anchors)) @ self.votes


def fit_readout(Z: Floats, mixture: Mixture, last: Round) -> Readout:
    """The mixture saw `Z` smoothed. A new row brings its own share of that, and its neighbours bring the rest."""
    slopes = graph.OWN_SHARE * last.slopes
    return Readout(Z, slopes, last.supervision, mixture.Z @ last.slopes - Z @ slopes + last.votes + last.offsets)
