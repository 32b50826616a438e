"""Annealed soft self-training, in which class means and neighbours vote on each row."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sshda.auto.experts import spread
from sshda.auto.graph import Graph, poisson_potentials
from sshda.auto.links.resemblance import pooling
from sshda.auto.proportions import estimated_offsets, matching_offsets, size_gaps
from sshda.auto.settings import DEFAULTS, Settings
from sshda.domain import Floats
from sshda.labels import UNLABELED, Codes, one_hot
from sshda.predictors.chances import chances


class Guide(NamedTuple):
    """What the rounds are told besides the labels."""

    scores: Floats  # of a spread near `odds`
    odds: float  # their weight against the clusters' 1
    start: Floats | None = None  # the first memberships; None starts from the labels alone
    private: Floats | None = None  # log chances that only these very rows have, which count in full in every round
    covariance: Floats | None = None  # between class means, beforehand; None makes them independent
    shares: Floats | None = None  # of the unlabelled rows, if they are known
    sizes: Floats | None = None  # of the classes, roughly
    pull: float = 0.0  # towards those sizes


@dataclass(frozen=True)
class Round:
    """`scores` is Z @ slopes + intercepts + P @ votes + guidance × the guide's. Memberships also use the `offsets`."""

    memberships: Floats
    scores: Floats
    slopes: Floats
    intercepts: Floats
    votes: Floats
    guidance: float
    offsets: Floats


class Mixture:
    """Classes as Gaussians of one covariance in the graph's smoothed coordinates Z, tied together by its walk P."""

    def __init__(self, graph: Graph, y: Codes, n_classes: int, settings: Settings = DEFAULTS) -> None:
        self.settings, self.Z, self.walk = settings, graph.smoothed, graph.walk
        self.labeled, self.unlabeled = np.flatnonzero(y != UNLABELED), y == UNLABELED
        self.indicators = one_hot(y, n_classes).astype(np.float32)
        self.row_weights = np.where(self.unlabeled, 1, settings.label_weight).astype(np.float32)[:, None]
        self.scatter = (self.Z.T @ self.Z).astype(np.float64)

    def anneal(self, n_rounds: int, guide: Guide) -> Iterator[Round]:
        """Commit a little more in each round."""
        Z, settings = self.Z, self.settings
        if guide.start is None:
            memberships, votes = self.indicators, poisson_potentials(self.indicators, self.walk, settings)
            sizes = np.ones(memberships.shape[1], np.float32)
        else:
            memberships, sizes, votes = self._settled(guide.start.copy())
        correction = np.zeros_like(sizes)
        metric = np.eye(Z.shape[1], dtype=np.float32)
        sharpnesses = np.geomspace(settings.last_sharpness, settings.first_sharpness, n_rounds)[::-1] / (1 + guide.odds)

        for number, sharpness in enumerate(sharpnesses.tolist()):
            means = self.means(memberships * self.row_weights)
            if guide.covariance is not None:
                pool = pooling(guide.covariance, 1 - number / max(n_rounds - 1, 1), settings)
                means, votes = pool @ means, votes @ pool
            slopes = metric @ means.T
            intercepts = -0.5 * np.einsum("ij,ji->i", means, slopes)
            closeness, support = Z @ slopes + intercepts, self.walk @ votes

            by_means = sharpness * (1 - settings.vote_share) / spread(closeness)
            by_votes = sharpness * settings.vote_share / spread(support)
            scores = by_means * closeness + by_votes * support + sharpness * guide.scores
            informed = scores if guide.private is None else scores + guide.private
            if guide.shares is None:
                offsets = estimated_offsets(sizes, settings) + correction
            else:
                offsets = matching_offsets(informed[self.unlabeled], guide.shares)
            parts = by_means * slopes, by_means * intercepts, by_votes * votes
            memberships, sizes, votes = self._settled(chances(informed + offsets))
            yield Round(memberships, scores, *parts, sharpness, offsets)

            if guide.sizes is not None:
                correction += guide.pull * size_gaps(sizes, guide.sizes)
            if (number + 1) % settings.metric_period == 0 and number + 1 < n_rounds:
                metric = self._precision(memberships, sizes)

    def means(self, weights: Floats) -> Floats:
        return weights.T @ self.Z / (_column_sums(weights)[:, None] + 1e-9)

    def _settled(self, memberships: Floats) -> tuple[Floats, Floats, Floats]:
        """The memberships once labelled rows have their labels back, the classes' sizes, and each row's votes."""
        memberships[self.labeled] = self.indicators[self.labeled]
        sizes = _column_sums(memberships) + 1e-3
        return memberships, sizes, memberships / np.sqrt(sizes)

    def _precision(self, memberships: Floats, sizes: Floats) -> Floats:
        """The inverse of the scatter within classes, shrunk towards a sphere."""
        means = (memberships.T @ self.Z / sizes[:, None]).astype(np.float64)
        within = self.scatter - (means.T * sizes) @ means
        ridge = self.settings.metric_shrinkage * max(within.trace(), 1e-3 * self.scatter.trace(), 1e-9) / len(within)
        return np.linalg.inv(within / ridge + np.eye(len(within))).astype(np.float32)


def _column_sums(matrix: Floats) -> Floats:
    return np.ones(len(matrix), matrix.dtype) @ matrix
