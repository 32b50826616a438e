"""Annealed soft self-training, in which class means and neighbours vote on each row."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from sshda.auto import graph
from sshda.auto.embedding import Embedded
from sshda.auto.proportions import estimated_offsets, matching_offsets
from sshda.auto.resemblance import pooling
from sshda.auto.settings import DEFAULTS, Settings
from sshda.domain import Floats
from sshda.labels import UNLABELED, Codes, one_hot


@dataclass(frozen=True)
class Round:
    """The unlabelled rows' memberships are softmax(Z @ slopes + P @ votes + supervision × supervised + offsets)."""

    memberships: Floats
    slopes: Floats
    votes: Floats
    supervision: float
    offsets: Floats


class Mixture:
    """Classes as Gaussians of one covariance in the coordinates `Z`, tied together by the random `walk` P."""

    def __init__(
        self, rows: Embedded, walk: sp.csr_array, y: Codes, class_prior: Floats | None, settings: Settings = DEFAULTS
    ) -> None:
        self.settings, Z = settings, graph.smooth(rows.Z, walk, settings)
        self.Z, self.supervised, self.walk, self.class_prior = Z - Z.mean(axis=0), rows.supervised, walk, class_prior
        self.labeled, self.unlabeled = np.flatnonzero(y != UNLABELED), y == UNLABELED
        self.indicators = one_hot(y, y.max() + 1).astype(np.float32)
        self.row_weights = np.where(self.unlabeled, 1, self.settings.label_weight).astype(np.float32)[:, None]
        self.scatter = (self.Z.T @ self.Z).astype(np.float64)
        self.potentials = graph.poisson_potentials(self.indicators, walk, settings)

    def anneal(self, n_rounds: int, covariance: Floats | None = None) -> Iterator[Round]:
        """Start from the labels alone, and commit a little more in each round.

        `covariance` is the prior covariance between class means; None makes them independent.
        """
        Z, memberships, votes = self.Z, self.indicators, self.potentials
        metric, sizes = np.eye(Z.shape[1], dtype=np.float32), np.ones(memberships.shape[1], np.float32)
        odds = self.settings.supervision * float(np.median(self.indicators.sum(axis=0)) - 1) ** 0.5
        supervision = odds / _spread(self.supervised)
        sharpnesses = np.geomspace(self.settings.last_sharpness, self.settings.first_sharpness, n_rounds)[::-1] / (
            1 + odds
        )

        for number, sharpness in enumerate(sharpnesses.tolist()):
            means = self.means(memberships * self.row_weights)
            if covariance is not None:
                pool = pooling(covariance, 1 - number / max(n_rounds - 1, 1), self.settings)
                means, votes = pool @ means, votes @ pool
            slopes = metric @ means.T
            intercepts = -0.5 * np.einsum("ij,ji->i", means, slopes)
            closeness, support = Z @ slopes + intercepts, self.walk @ votes

            by_means = sharpness * (1 - self.settings.vote_share) / _spread(closeness)
            by_votes = sharpness * self.settings.vote_share / _spread(support)
            by_ridge = sharpness * supervision
            scores = by_means * closeness + by_votes * support + by_ridge * self.supervised
            offsets = self._offsets(scores, sizes)
            memberships = _softmax(scores + offsets)
            memberships[self.labeled] = self.indicators[self.labeled]
            yield Round(memberships, by_means * slopes, by_votes * votes, by_ridge, by_means * intercepts + offsets)

            sizes = memberships.sum(axis=0)
            votes = memberships / np.sqrt(sizes)
            if (number + 1) % self.settings.metric_period == 0 and number + 1 < n_rounds:
                metric = self._precision(memberships)

    def means(self, weights: Floats) -> Floats:
        return weights.T @ self.Z / weights.sum(axis=0)[:, None]

    def _precision(self, memberships: Floats) -> Floats:
        """The inverse of the scatter within classes, shrunk towards a sphere."""
        means = self.means(memberships).astype(np.float64)
        within = self.scatter - (means.T * memberships.sum(axis=0)) @ means
        ridge = self.settings.metric_shrinkage * max(within.trace(), 1e-3 * self.scatter.trace(), 1e-9) / len(within)
        return np.linalg.inv(within / ridge + np.eye(len(within))).astype(np.float32)

    def _offsets(self, scores: Floats, sizes: Floats) -> Floats:
        if self.class_prior is None:
            return estimated_offsets(sizes, self.settings)
        return matching_offsets(scores[self.unlabeled], self.class_prior)


def _spread(scores: Floats) -> float:
    """The root-mean-square deviation of scores from their row's mean."""
    C = scores.shape[1]
    deviations = (scores - (scores @ np.full(C, 1 / C, scores.dtype))[:, None]).ravel()
    return max(float(np.sqrt(deviations @ deviations / deviations.size)), 1e-6)


def _softmax(scores: Floats) -> Floats:
    """Floored, since subnormal numbers would slow every later product."""
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    return odds / (odds @ np.ones(odds.shape[1], odds.dtype))[:, None]
