"""Testing a link's guess on the target's labels."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, logit, logsumexp

from sshda.auto.links.link import Guess, Lead, Link, refused
from sshda.auto.settings import Settings
from sshda.domain import Floats
from sshda.labels import UNLABELED, Codes, listed, one_hot

RELIABILITIES = np.array([0.2, 0.4, 0.6, 0.8, 0.95])  # the shares of its guesses that a real link may mean
LOG_PRIOR = np.log([0.1, 0.15, 0.2, 0.25, 0.3])  # of each
OWN_WORD = 6  # the labels that a guess's confidence is worth, as evidence of its accuracy
LEAST_USE = 0.3
MISNAMED_ABOVE = 2.0  # nats for each class, by which other names must fit better


class Witness(NamedTuple):
    """What the target says by itself about its prepared rows."""

    y: Codes
    memberships: Floats | None  # from a fit without sources, if there are labels of two classes
    accuracy: float  # of that fit, as estimated
    classes: NDArray[Any]


def judge(kind: str, guess: Guess, witness: Witness, settings: Settings, most: float = np.inf) -> Lead:
    """Weigh three accounts of the labels: the link is right, it is unrelated, or its classes are under other names.

    The log odds of the first never exceed `most`.
    """
    rows = np.flatnonzero((witness.y != UNLABELED) & guess.known[witness.y])
    y, K = witness.y[rows], int(guess.known.sum())
    if K < 2:
        return refused(kind, f"{guess.finding}, but fewer than two classes can be told apart by that.")
    P = guess.chances[rows]
    lifts = K * P[np.arange(len(y)), y].astype(np.float64)
    each = _log_likelihoods(lifts)
    right, renamed = logsumexp(each), logsumexp(_log_likelihoods((K - lifts).clip(0) / (K - 1)))
    renamed -= settings.names_right + settings.benefit_of_doubt / max(len(y), 1) ** 2
    log_odds = min(right - np.logaddexp(renamed, -guess.plausibility), most)

    groups = _misnamed(K * P, y)
    misnamed = np.bincount(groups)[groups] > 1
    hits = np.count_nonzero(guess.chances[rows].argmax(axis=1) == y)
    check = f"It names {hits} of {len(y)} labelled rows as you do." if len(y) else "No label can check that."
    finding = f"{guess.finding}. {check}"
    if 2 * misnamed.sum() > len(np.unique(y)) or renamed > max(right, -guess.plausibility):
        return Lead(Link(kind, 0.0, f"{finding} The source's class names may be wrong."), is_misnamed=True)
    if log_odds <= 0:
        return refused(kind, finding)
    use = _usefulness(guess, witness, settings)
    if use < 0.7:
        finding += " The target's own rows seem to tell more."
    if kind == "pairs":  # which know more about their own rows than their guess does
        use = max(use, 0.85)
    if use < LEAST_USE:
        return Lead(Link(kind, 0.0, finding), is_real=True)
    if misnamed.any():
        finding += f" It mixes up {listed(witness.classes[misnamed])}, so only your labels tell those apart."

    members = sp.csr_array((np.ones(len(groups), np.float32), (np.arange(len(groups)), groups)))
    mixing = (members / members.sum(axis=0)).tocsr() @ members.T
    reliability = float(np.exp(each - right) @ RELIABILITIES)
    return Lead(Link(kind, use * float(expit(log_odds + 1)), finding), guess, mixing, reliability, is_real=True)


def _usefulness(guess: Guess, witness: Witness, settings: Settings) -> float:
    """From 0 to 1. A real link can still be so much worse than the target alone that it would only mislead."""
    if witness.memberships is None:
        return 1.0
    labeled, labels = witness.y != UNLABELED, guess.chances.argmax(axis=1)
    hits = np.count_nonzero(labels[labeled] == witness.y[labeled])
    accuracy = (hits + OWN_WORD * guess.chances.max(axis=1).mean()) / (labeled.sum() + OWN_WORD)
    accuracy = min(accuracy, guess.most_accuracy)
    is_unlabeled = ~witness.memberships.any(axis=0) & (guess.presence > settings.least_presence)
    alone = witness.accuracy * (1 - is_unlabeled[labels].mean())
    lead = logit(np.clip(accuracy, 0.01, 0.99)) - logit(np.clip(alone, 0.01, 0.99))
    return float(expit((lead + settings.handicap) / 0.3))


def _log_likelihoods(lifts: Floats) -> Floats:
    """Of the labels and each reliability, over that of guessing, given how much likelier than chance each was held."""
    return np.log1p(RELIABILITIES[:, None] * (lifts - 1)).sum(axis=1) + LOG_PRIOR


def _misnamed(lifts: Floats, y: Codes) -> Codes:
    """A group for each class. Classes share one if the guess clearly has them under each other's names."""
    C = lifts.shape[1]
    checked = np.flatnonzero(np.bincount(y, minlength=C) > 1)
    fits = (one_hot(y, C).T @ np.log1p(RELIABILITIES[-2] * (lifts - 1)))[np.ix_(checked, checked)]
    own, better = linear_sum_assignment(fits, maximize=True)
    cycles = connected_components(sp.csr_array((np.ones(len(own)), (checked, checked[better])), (C, C)))[1]
    gains = np.bincount(cycles[checked], fits[own, better] - fits[own, own] - MISNAMED_ABOVE, minlength=C)
    return np.unique(np.where(gains[cycles] > 0, cycles, C + np.arange(C)), return_inverse=True)[1]
