"""A target's embedding and graph, which every annealing shares."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sshda.auto.embedding import Embedded, Embedding, fit_embedding
from sshda.auto.graph import random_walk
from sshda.auto.settings import Settings
from sshda.domain import Domain, take_rows
from sshda.numerics.sampling import sample_rows
from sshda.pairwise import nearest_neighbors


@dataclass(frozen=True, eq=False)
class Prepared:
    rows: NDArray[np.intp]  # the sample of the target that the other fields describe
    embedding: Embedding
    embedded: Embedded
    neighbors: NDArray[np.integer]
    walk: sp.csr_array


def prepare(
    target: Domain, size: int, rank: int, settings: Settings, rng: np.random.Generator, threads: int
) -> Prepared:
    """At most `size` rows, in at most `rank` coordinates."""
    rows = sample_rows(target.y, size, rng)
    landmarks = rows[sample_rows(target.y[rows], max(settings.most_landmarks, target.y.max() + 1), rng)]
    embedding, embedded = fit_embedding(target.take(landmarks), rank, rng, threads, settings)
    if len(landmarks) < len(rows):
        embedded = embedding(take_rows(target.X, rows), threads)
    neighbors, _ = nearest_neighbors(embedded.Z, settings.neighbors, n_jobs=threads)
    return Prepared(rows, embedding, embedded, neighbors, random_walk(neighbors, settings))
