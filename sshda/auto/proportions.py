"""How class sizes enter the scores."""

import numpy as np
from scipy.special import softmax

from sshda.auto.settings import DEFAULTS, Settings
from sshda.domain import Floats

MATCHING_STEPS = 20


def estimated_offsets(sizes: Floats, settings: Settings = DEFAULTS) -> Floats:
    """Offsets to the class scores, from the classes' current `sizes`.

    Differences in size that sampling and drift explain are pushed back, since self-training would let them grow.
    The further they exceed that, the more they count as a prior.
    """
    relative = sizes / sizes.mean()
    real = relative.var() / (relative.var() + settings.drift**2 + 1 / sizes.mean())
    return (settings.even_exponent + real * (settings.uneven_exponent - settings.even_exponent)) * np.log(relative)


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
