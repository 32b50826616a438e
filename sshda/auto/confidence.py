"""Probabilities for a self-trained model, whose own margins say more about its training than about the truth."""

import numpy as np

from sshda.auto.mixture import Mixture, Round
from sshda.domain import Floats

ERRORS_PER_DOUBT, ERRORS_PER_DISAGREEMENT = 4.5, 0.6  # fitted on real and synthetic tasks
DECISIVE_LABELS = 100  # at which the labelled rows' own evidence counts for half


def expected_error(scores: Floats, mixture: Mixture, last: Round) -> float:
    """A rough error rate for `scores`, which are those of the mixture's rows.

    With few labels, it rests on the doubt left in the last round, and on how often Poisson learning, which never saw a
    pseudo-label, disagrees. With many, it is how often a labelled row's neighbours would mislabel it.
    """
    labeled, unlabeled, C = mixture.labeled, mixture.unlabeled, scores.shape[1]
    chance = 1 - 1 / C
    by_neighbors = (mixture.walk @ last.memberships)[labeled].argmax(axis=1)
    error = np.mean(by_neighbors != mixture.indicators[labeled].argmax(axis=1))
    if unlabeled.any():
        doubts = 1 - last.memberships.max(axis=1)
        disagrees = (mixture.walk @ mixture.potentials).argmax(axis=1) != scores.argmax(axis=1)
        signs = np.mean((ERRORS_PER_DOUBT * doubts + ERRORS_PER_DISAGREEMENT * disagrees)[unlabeled])
        guess = chance * -np.expm1(-signs / chance)  # no error rate is expected above that of guessing
        decisive = min(DECISIVE_LABELS, unlabeled.sum())
        error = np.average([error, guess], weights=[len(labeled) - C, decisive])
    return float(np.clip(error, 1 / (len(scores) + 2), 0.9 * chance))
