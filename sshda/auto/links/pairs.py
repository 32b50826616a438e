"""The link between rows that describe the same object, and have the same id."""

from typing import NamedTuple

import numpy as np

from sshda.auto.experts import fit_learners, joined, pool_weights, total
from sshda.auto.links.link import Guess, Lead, distilled, refused
from sshda.auto.links.shares import class_shares, presence
from sshda.auto.links.trust import Witness, judge
from sshda.auto.preparation import Job, Positions, Prepared
from sshda.domain import Domain, Floats
from sshda.ids import find_ids
from sshda.labels import UNLABELED, Codes, one_hot
from sshda.predictors.chances import chances

VIEW = 96, 0.7  # components, and the power of their spreads
TESTED_PAIRS, TESTED_RANK, SHUFFLES = 1024, 12, 32
NEARBY = 4  # rows, among which pairs are shuffled if the ids run in the same order in both domains
EFFECT, MOST_EFFECT = 0.4, 7.0  # the z-score that real pairs reach, per root of their number, and at most
CONVINCING_LABELS, DAMNING_LABELS = 30, 4  # that agree without exception, and that mostly disagree


class Pairs(NamedTuple):
    target: Positions  # ascending
    source: Positions
    target_size: int


class Carried(NamedTuple):
    """What the source says of the paired rows."""

    rows: Positions  # of the target
    labels: Codes
    chances: Floats  # among equal classes


def find_pairs(target: Domain, source: Domain) -> Pairs | None:
    """None if no id is in both. Of source rows with one id, a labelled one is preferred."""
    if target.ids is None or source.ids is None:
        return None
    order = np.argsort(~source.labeled, kind="stable")
    found = find_ids(target.ids, source.ids[order])
    return Pairs(np.flatnonzero(found >= 0), order[found[found >= 0]], len(found)) if (found >= 0).any() else None


def link_by_pairs(
    target: Prepared, source: Prepared, whole: Domain, pairs: Pairs, witness: Witness
) -> tuple[Lead, Carried | None]:
    """Test that the pairs are more than a coincidence, and teach a discriminant what the source says of them."""
    job, C, labels = target.job, len(witness.classes), whole.y[pairs.source]
    finding = f"{len(labels):,} rows have an id that the source has too"
    _, here, among = np.intersect1d(target.rows, pairs.target, assume_unique=True, return_indices=True)
    both = (witness.y[here] != UNLABELED) & (labels[among] != UNLABELED)
    agree = labels[among][both] == witness.y[here][both]

    tested = job.sample(len(here), TESTED_PAIRS)
    is_ordered = len(labels) > 2 and bool((np.diff(pairs.source) > 0).all())
    sides = target.components[here[tested]], source.embed(whole.X[pairs.source[among[tested]]])
    is_convincing = len(agree) >= (8 if len(labels) == len(whole.y) == pairs.target_size else CONVINCING_LABELS)
    is_ordered &= not (is_convincing and agree.all())
    plausibility = _dependence(*sides, is_ordered, job) + (-1 if is_ordered else 1)
    if plausibility <= 0:
        return refused(
            "pairs", f"{finding}, but such rows are no more alike than others, so the ids are a coincidence."
        ), None
    if (~agree).sum() >= max(DAMNING_LABELS, agree.sum()):
        finding += f", but the source's labels contradict {(~agree).sum()} of the target's {len(agree)} on those rows"
        return refused("pairs", f"{finding}. The source's class names may be wrong.")._replace(is_misnamed=True), None

    P, held_out = _source_chances(source, whole, pairs.source, C)
    shares = class_shares(source.domain.y, C).astype(np.float32)
    taught = P[among] * shares
    taught /= taught.sum(axis=1, keepdims=True)
    form = distilled(target, here, taught, VIEW)

    guessed = target.apply(form, "components")
    informed = guessed.copy()
    informed[here] = P[among]
    ratios = presence(P[among], witness.y[here], held_out, source.domain.y[source.domain.labeled])
    finding += f", and it labels {(labels != UNLABELED).sum():,} of them"
    guess = Guess(form, "components", informed, (taught.sum(axis=0) > 0.5), ratios, min(plausibility, 3.0), finding)
    lead = judge("pairs", guess, witness, job.settings)
    if lead.guess is None:
        return lead, None
    is_sure = np.append(lead.mixing.diagonal() == 1, False)
    carried = Carried(pairs.target, np.where(is_sure[labels], labels, UNLABELED), P @ lead.mixing)
    return lead._replace(guess=guess._replace(chances=guessed)), carried


def _source_chances(source: Prepared, whole: Domain, rows: Positions, n_classes: int) -> tuple[Floats, Floats]:
    """The class chances of these `rows` of the source, and held-out ones of its prepared labelled rows."""
    job, labeled = source.job, np.flatnonzero(source.domain.labeled)
    y = source.domain.y[labeled]
    P = one_hot(whole.y[rows], n_classes).astype(np.float32)
    if (unknown := whole.y[rows] == UNLABELED).any() and len(np.unique(y)) > 1:
        experts = fit_learners(whole, source, n_classes)
        judges = labeled[job.sample(len(labeled), TESTED_PAIRS)]
        weights = pool_weights(
            [each.scores[judges] for each in experts], source.domain.y[judges], np.ones(len(experts)), 1.0
        )
        absent = np.where(class_shares(y, n_classes) > 0, 0, -30).astype(np.float32)
        form = joined([each.weighted(weight) for each, weight in zip(experts, weights.tolist(), strict=True)], source)
        P[unknown] = chances(form(whole.X[rows[unknown]], job.threads) + absent)
        return P, chances(total(experts, weights)[labeled] + absent)
    P[unknown] = class_shares(y, n_classes) > 0
    return P, one_hot(y, n_classes).astype(np.float32)


def _dependence(B: Floats, A: Floats, is_ordered: bool, job: Job) -> float:
    """The log odds that the rows of `B` and `A` belong together, from how much more they covary than when shuffled.

    Two files that are sorted by class and numbered from the top covary too. So if the ids run in the same order, rows
    are shuffled only with those nearby, which keeps that much.
    """
    n, rng = len(B), job.rng()
    B, A = (each[:, :TESTED_RANK] - each[:, :TESTED_RANK].mean(axis=0) for each in (B, A))
    B, A = (np.tanh(each / (2 * each.std(axis=0) + 1e-12)) for each in (B, A))
    keys = rng.random((SHUFFLES, n)) + (np.arange(n) // NEARBY if is_ordered else 0)
    real, *shuffled = ((B.T @ A[np.r_[np.arange(n)[None], keys.argsort(axis=1)]]) ** 2).sum(axis=(1, 2))
    z = (real - np.mean(shuffled)) / (np.std(shuffled) + 1e-6 * real + 1e-12)
    effect = min(EFFECT * np.sqrt(n), MOST_EFFECT)
    return float(effect * (z - effect / 2))
