"""How class sizes enter the scores."""

import numpy as np
from scipy.special import expit, softmax

from sshda.auto.settings import DEFAULTS, Settings
from sshda.domain import Floats
from sshda.labels import UNLABELED, Codes

MATCHING_STEPS = 20
SIZE_SLACK = 0.4


def estimated_offsets(sizes: Floats, settings: Settings = DEFAULTS) -> Floats:
    """Offsets to the class scores, from the classes' current `sizes`.

    Differences in size that sampling and drift explain are pushed back, since self-training would let them grow.
    The further they exceed that, the more they count as a prior.
    """
    relative = sizes / sizes.mean()
    real = relative.var() / (relative.var() + settings.drift**2 + 1 / sizes.mean())
    return (settings.even_exponent + real * (settings.uneven_exponent - settings.even_exponent)) * np.log(relative)


def size_gaps(sizes: Floats, expected: Floats) -> Floats:
    """How far, in logarithms, `sizes` would have to move to come within `SIZE_SLACK` of those `expected`."""
    gaps = np.log(expected / sizes)
    return (gaps - gaps.clip(-SIZE_SLACK, SIZE_SLACK)).astype(np.float32)


def matching_offsets(scores: Floats, prior: Floats) -> Floats:
    """Offsets under which the softmax of `scores` gives classes about the shares in `prior`, by Sinkhorn's scaling.

    The match is looser for a few rows, whose shares can stray far from the population's.
    """
    n, C = scores.shape
    odds = softmax((scores + np.log(prior)).astype(np.float64), axis=1) + 1e-30
    factors = np.ones(C)
    for _ in range(MATCHING_STEPS if n else 0):
        factors = (n * prior / (1 / (odds @ factors) @ odds)) ** (n / (n + C))
    return np.log(prior * factors).astype(np.float32)


def drawn_at_random(P: Floats, y: Codes) -> float:
    """The chance that the labelled rows are a random sample, so that their counts tell the class shares.

    `P` holds held-out chances among equal classes. The unlabelled rows' mean of those should then be the labelled rows'
    mean, rather than what it would be if the classes were of one size. Many equal counts suggest a design.
    """
    labeled, counts = y != UNLABELED, np.bincount(y[y != UNLABELED], minlength=P.shape[1])
    if labeled.all() or not labeled.any():
        return float(labeled.any())
    seen, noise = P[~labeled].mean(axis=0), P.var(axis=0) + 1e-3 / P.shape[1]

    def misfit(weights: Floats) -> float:
        weights = weights / weights.sum()
        return float(
            ((weights @ P[labeled] - seen) ** 2 / noise).sum() / (1 / labeled.sum() + 1 / (~labeled).sum() + 0.01)
        )

    as_counted, if_even = misfit(np.ones(labeled.sum())), misfit(1 / counts[y[labeled]])
    is_designed = 2 * len(np.unique(counts)) <= len(counts)
    excess = max(as_counted - 2 * len(counts), 0)
    return float(expit((-7 if is_designed else 1.5) + (if_even - as_counted) / 2 - excess / 2))


def counted_shares(counts: Floats, prior: Floats | None, prior_weight: float) -> tuple[Floats, float]:
    """Class shares from `counts` of random rows and a `prior`; and how far, from 0 to 1, they are informed at all.

    Counts are drawn towards equal shares as far as sampling explains their differences.
    """
    mean, excess = counts.mean(), counts.var(ddof=1) - counts.mean()
    even = min(mean**2 / excess, 100.0) if excess > 0 else 100.0
    if prior is not None:
        shares = counts + prior_weight * prior + 0.1
        return shares / shares.sum(), 1.0
    return (counts + even) / (counts + even).sum(), float(mean / (mean + even))
