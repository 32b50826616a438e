"""Averaging over neighbours. Weights go by rank, which means the same in dense and in sparse regions."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sshda.auto.settings import DEFAULTS, Settings
from sshda.domain import Floats
from sshda.numerics.directions import unit_rows
from sshda.pairwise import nearest_neighbors
from sshda.predictors.composition import Form
from sshda.predictors.neighbors import NeighborVotes, averaging


class Graph(NamedTuple):
    directions: Form  # from components to the coordinates below
    Z: Floats  # rows of unit length
    neighbors: NDArray[np.integer]
    walk: sp.csr_array
    smoothed: Floats  # and centred

    def vote(self, values: Floats, settings: Settings) -> tuple[NeighborVotes, Floats]:
        """The form that averages `values` over a row's neighbours, and what it gives the graph's own rows."""
        form = NeighborVotes(self.Z, values, settings.neighbors, settings.rank_decay)
        return form, form.given(np.c_[np.arange(len(self.Z)), self.neighbors])


def build_graph(components: Floats, directions: Form, settings: Settings, threads: int) -> Graph:
    Z = directions(components)
    neighbors, _ = nearest_neighbors(Z, settings.neighbors, n_jobs=threads)
    walk = random_walk(neighbors, settings)
    smoothed = smooth(Z, walk, settings)
    return Graph(directions, Z, neighbors, walk, smoothed - smoothed.mean(axis=0))


def random_walk(neighbors: NDArray[np.integer], settings: Settings = DEFAULTS) -> sp.csr_array:
    """P, whose row i averages over the rows that i chose and those that chose i."""
    chosen = averaging(neighbors, len(neighbors), settings.rank_decay)
    walk = chosen + chosen.T
    walk.data /= np.repeat(walk.sum(axis=1), np.diff(walk.indptr))
    return walk


def smooth(Z: Floats, walk: sp.csr_array, settings: Settings = DEFAULTS) -> Floats:
    """Rows of unit length, each drawn towards its neighbours."""
    smoothed = Z
    for _ in range(settings.smoothing_steps):
        smoothed = settings.own_share * Z + (1 - settings.own_share) * (walk @ smoothed)
    return unit_rows(smoothed)


def poisson_potentials(indicators: Floats, walk: sp.csr_array, settings: Settings = DEFAULTS) -> Floats:
    """Labels spread as in Poisson learning (Calder et al., 2020): each class's are sources and the others' sinks."""
    sources = indicators / indicators.sum(axis=0)
    sources -= sources.mean(axis=1, keepdims=True)
    potentials = sources
    rows_per_label = len(indicators) / float(indicators.sum())
    for _ in range(round(settings.poisson_steps * max(1, rows_per_label / settings.poisson_reach) ** 0.5)):
        potentials = sources + walk @ potentials
    return potentials
