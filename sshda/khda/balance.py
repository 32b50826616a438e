"""Weighing labelled rows so that no class gains ground by having more of them.

Giving each class the same total weight is not enough. A row resembles itself more than any other row, by some amount v,
so the mean of n rows looks v/n farther from every new row than the class's true mean does. In many dimensions that can
exceed the gaps between classes, and the class with the most labels takes nearly all rows. The term acts just as a ridge
does, so it is levelled by giving more ridge to the rows of such classes. With equal counts nothing changes.
"""

from dataclasses import dataclass

import numpy as np

from sshda.domain import Domain, Floats
from sshda.numerics.sampling import spread_sample
from sshda.pairwise import nearest_neighbors

QUERIES, CANDIDATES = 128, 1000  # rows, to estimate v
RIDGE = 0.01  # the default σ, for which the weights are levelled
# The shares of v that are levelled, chosen on real tasks. Erring towards the class with more labels is the safer side,
# and in the risk, the MMD terms remove much of v by pooling labelled and unlabelled rows.
RISK_SHARE, SVM_SHARE = 0.3, 0.8
LEAST_RISK_RIDGE, LEAST_SVM_RIDGE = 0.6, 0.25  # of the usual ridge, for the class with the fewest labels


@dataclass(frozen=True, eq=False)
class Balance:
    counts: Floats  # the labelled rows of each class, which may be none
    gap: float  # the typical distance from a row to its nearest

    @classmethod
    def of(cls, domain: Domain, n_classes: int, threads: int) -> "Balance":
        counts = np.bincount(domain.y[domain.labeled], minlength=n_classes).astype(np.float64)
        if np.ptp(counts[counts > 0]) == 0:
            return cls(counts, 0.0)
        X = domain.take(spread_sample(np.arange(len(domain.y)), CANDIDATES)).X
        queries = X[spread_sample(np.arange(X.shape[0]), QUERIES)]
        distances = nearest_neighbors(X, 2, metric="euclidean", queries=queries, n_jobs=threads)[1]
        return cls(counts, float(np.median(distances[:, 1])))

    def risk(self, bandwidth: float) -> Floats:
        """A row's entry in A², for each class. With equal counts it is 1 / (the number of labelled rows)."""
        n_classes = np.count_nonzero(self.counts)
        v = RISK_SHARE * (1 - 1 / n_classes) * -np.expm1(-((self.gap / bandwidth) ** 2) / 2)
        return RIDGE / self._ridges(RIDGE * n_classes * self._typical_count, v, LEAST_RISK_RIDGE)

    def svm_ridges(self, unit: float) -> Floats:
        """1 / 2C for each class's rows, when they are divided by `unit`. With equal counts, C is 1."""
        return self._ridges(0.5, SVM_SHARE * (self.gap / unit) ** 2 / 2, LEAST_SVM_RIDGE)

    def _ridges(self, usual: float, v: float, least_share: float) -> Floats:
        """Ridges under which (ridge + v) / count is the same for all classes."""
        counts = self.counts.clip(self.counts[self.counts > 0].min())
        level = max((usual + v) / self._typical_count, (least_share * usual + v) / counts.min())
        return level * counts - v

    @property
    def _typical_count(self) -> float:
        return float(1 / np.mean(1 / self.counts[self.counts > 0]))
