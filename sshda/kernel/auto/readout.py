"""One scoring function for fitted and new rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sshda.kernel.auto import graph
from sshda.kernel.auto.mixture import Mixture, Round
from sshda.pairwise import nearest_neighbors
from sshda.validation import Floats


@dataclass(eq=False)
class Readout:
    """Class scores z @ slopes, plus the average of `votes` over the `anchors` nearest to z."""

    anchors: Floats
    slopes: Floats
    votes: Floats

    def __call__(self, Z: Floats, threads: int) -> Floats:
        neighbors, _ = nearest_neighbors(self.anchors, graph.NEIGHBORS, queries=Z, n_jobs=threads)
        return self.given(Z, neighbors)

    def given(self, Z: Floats, neighbors: NDArray[np.integer]) -> Floats:
        """The scores of rows whose nearest anchors are known."""
        return Z @ self.slopes + graph.averaging(neighbors, len(self.anchors)) @ self.votes


def fit_readout(Z: Floats, mixture: Mixture, last: Round) -> Readout:
    """The mixture saw `Z` smoothed. A new row brings its own share of that, and its neighbours bring the rest."""
    slopes = graph.OWN_SHARE * last.slopes
    return Readout(Z, slopes, mixture.Z @ last.slopes - Z @ slopes + last.votes + last.offsets)
