"""The little that geometry tells when two clouds cannot be aligned: which classes resemble each other."""

import numpy as np
import scipy.sparse as sp
from scipy.optimize import nnls

from sshda.auto.settings import DEFAULTS, Settings
from sshda.domain import Floats, Matrix, dense
from sshda.labels import UNLABELED, Codes

FEWEST_CLASSES = 4  # with three, there are so few resemblances that they would often agree by chance


def resemblance(means: Matrix) -> Floats:
    """The cosines between class means, seen from their centre."""
    if not sp.issparse(means):
        means = means - means[0]
    gram = doubly_centered(dense(means @ means.T).astype(np.float64))
    lengths = np.sqrt(gram.diagonal().clip(max(1e-12 * gram.max(), 1e-100)))
    return gram / np.outer(lengths, lengths)


def source_resemblance(X: Matrix, y: Codes, n_classes: int) -> Floats:
    """Of shape (n_classes, n_classes), with NaN in the rows and columns of the classes that no scaled row has."""
    rows, cosines = np.flatnonzero(y != UNLABELED), np.full((n_classes, n_classes), np.nan)
    if len(rows):
        present, codes, counts = np.unique(y[rows], return_inverse=True, return_counts=True)
        averages = sp.csr_array((1 / counts[codes], (codes, rows)), (len(present), len(y)))
        cosines[np.ix_(present, present)] = resemblance(averages @ X)
    return cosines


def estimate_trust(target: Floats, sources: list[Floats], settings: Settings = DEFAULTS) -> Floats:
    """Each source's weight in the prior, from how well its resemblances predict the `target`'s.

    The coefficients of a non-negative regression on standardised resemblances are the correlation for one source, and
    divide it among sources that say the same.
    """
    pairs = np.triu_indices(len(target), 1)
    predictors = np.column_stack([_standardized(each[pairs]) for each in sources])
    shared = np.array([np.isfinite(each.diagonal()).sum() for each in sources])
    predictors[:, shared < FEWEST_CLASSES] = 0
    trust = settings.trust_per_correlation * nnls(predictors, _standardized(target[pairs]))[0]
    return trust * settings.most_trust / max(trust.sum(), settings.most_trust)


def prior_covariance(sources: list[Floats], trust: Floats) -> Floats:
    """The covariance between the target's centred class means: the identity, mixed with the sources' resemblances."""
    identity = np.eye(len(sources[0]))
    departures = np.nan_to_num(np.array(sources) - identity)
    return doubly_centered(identity + np.tensordot(trust, departures, 1))


def pooling(covariance: Floats, remaining: float, settings: Settings = DEFAULTS) -> Floats:
    """The matrix that turns noisy class means into their posterior means, scaled to keep their spread.

    The noise falls with the share of the rounds `remaining`, so that the target's own rows have the last word.
    """
    C = len(covariance)
    noise = settings.mean_noise * max(remaining, 1e-3)
    gain = np.linalg.solve(covariance + noise * np.eye(C), covariance)
    return (gain * (C - 1) / gain.trace() + 1 / C).astype(np.float32)


def doubly_centered(gram: Floats) -> Floats:
    gram = gram - gram.mean(axis=0)
    return gram - gram.mean(axis=1, keepdims=True)


def _standardized(cosines: Floats) -> Floats:
    """With mean 0 and variance 1 where known, and 0 elsewhere; all 0 if they differ only by rounding."""
    known = cosines[np.isfinite(cosines)]
    if len(known) == 0 or known.std() < 1e-6:
        return np.zeros_like(cosines)
    return np.nan_to_num((cosines - known.mean()) / known.std())
