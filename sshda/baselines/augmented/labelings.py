"""SHFA's search for a labelling of the unlabelled rows that the present machine violates."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from sshda.baselines.augmented.augmentation import BlockKernel
from sshda.domain import Floats

_BATCH = 32  # columns tried at once


@dataclass(frozen=True)
class LabelingSearch:
    """Over the columns z of Z = ((1 + lam)K + 11ᵀ)^½ and the labellings y, maximise |Σ yᵢαᵢzᵢ|.

    For one column and one sign, the best positives are those of the largest ±αᵢzᵢ. Cauchy and Schwarz bound what
    they can add, which rules out nearly every column unseen.
    """

    root: Floats
    n_labeled: int
    means: Floats  # of each column, over the unlabelled rows
    peaks: Floats  # how far the column's own row stands from that mean, if it is unlabelled
    spreads: Floats  # the length of the rest

    @classmethod
    def of(cls, kernel: BlockKernel, lam: float, n_labeled: int) -> "LabelingSearch":
        values, vectors = np.linalg.eigh((1 + lam) * block_diag(kernel.source, kernel.target) + 1)
        vectors *= np.maximum(values, 0) ** 0.25
        root = vectors @ vectors.T
        unlabeled = root[n_labeled:]
        means = unlabeled.sum(axis=0) / max(len(unlabeled), 1)
        rest = unlabeled - means
        peaks = np.r_[np.zeros(n_labeled), np.abs(rest[:, n_labeled:].diagonal())]
        np.fill_diagonal(rest[:, n_labeled:], 0)
        return cls(root.astype(np.float32), n_labeled, means, peaks, np.linalg.norm(rest, axis=0))

    def __call__(self, alpha: Floats, known: Floats, n_positive: int) -> Floats:
        """Signs for all rows: the `known` ones, and then exactly `n_positive` times +1."""
        y = np.r_[known, np.full(len(alpha) - len(known), -1.0)]
        if not n_positive:
            return y
        alpha = (alpha / alpha.max()).astype(np.float32)
        bases = self.root @ (alpha * y.astype(np.float32))
        weights = alpha[self.n_labeled :] + 1e-12  # so that z, not the rows' order, ranks those of α = 0
        ordered = np.sort(weights)
        light, heavy = ordered[:n_positive], ordered[-n_positive:]
        bounds = np.maximum(*(np.abs(bases + 2 * self.means * part.sum()) for part in (light, heavy)))
        bounds += 2 * (np.linalg.norm(heavy) * self.spreads + heavy[-1] * self.peaks)

        best, winner, order = -1.0, weights, np.argsort(-bounds)
        for start in range(0, len(order), _BATCH):
            columns = order[start : start + _BATCH]
            if not len(columns := columns[bounds[columns] > best]):
                break
            gains = self.root[columns, self.n_labeled :] * weights
            ranked = np.sort(gains, axis=1)
            values = np.abs(
                bases[columns] + 2 * np.array([ranked[:, -n_positive:], ranked[:, :n_positive]]).sum(axis=2)
            )
            is_negative, column = np.unravel_index(values.argmax(), values.shape)
            if values.max() > best:
                best, winner = values.max(), -gains[column] if is_negative else gains[column]
        return labeling(known, winner, n_positive)


def labeling(known: Floats, scores: Floats, n_positive: int) -> Floats:
    """The `known` signs, followed by +1 for the `n_positive` best `scores` and −1 for the others."""
    signs = np.full(len(scores), -1.0)
    signs[np.argsort(-scores, kind="stable")[:n_positive]] = 1
    return np.concatenate([known, signs])
