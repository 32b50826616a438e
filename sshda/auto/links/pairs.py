"""The link between rows that describe the same object, and have the same id."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.preprocessing import normalize

from sshda.auto.experts import fit_learners, joined, pool_weights, total
from sshda.auto.links.link import Guess, Lead, Link, distilled, refused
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
COUNTED, UNCOUNTED = -1.0, 2.0  # the log odds that ids name objects, if they run like row numbers and if not
CONVINCING_LABELS, DAMNING_LABELS = (8, 30), 3  # that all agree, if all rows are paired or not; that disagree
PAIRS_PER_CLASS = 3  # with fewer, they speak only for their own rows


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

    is_total = len(labels) == len(whole.y) == pairs.target_size
    is_confirmed = len(agree) >= CONVINCING_LABELS[not is_total] and bool(agree.all())
    tested = among[job.sample(len(here), TESTED_PAIRS)], here[job.sample(len(here), TESTED_PAIRS)]
    plausibility = _plausibility(target, tested[1], source.embed(whole.X[pairs.source[tested[0]]]), pairs, is_confirmed)
    if plausibility <= 0:
        finding += ", but such rows are no more alike than others, so the ids are a coincidence."
        return refused("pairs", finding), None
    if (~agree).sum() >= max(DAMNING_LABELS, agree.sum()):
        finding += f", but the source's labels contradict {(~agree).sum()} of the target's {len(agree)} on those rows"
        return refused("pairs", f"{finding}. The source's class names may be wrong.")._replace(is_misnamed=True), None

    finding += f", and it labels {(labels != UNLABELED).sum():,} of them"
    P, held_out = _source_chances(source, whole, pairs.source, C)
    taught = normalize(P[among] * (class_shares(source.domain.y, C).astype(np.float32) + 1e-6), norm="l1")
    known = taught.sum(axis=0) > 0.5
    if len(here) < PAIRS_PER_CLASS * C or known.sum() < 2:
        link = Link("pairs", float(expit(plausibility)), f"{finding}. They say nothing about the other rows.")
        return Lead(link), Carried(pairs.target, labels, P)
    form = distilled(target, here, taught, VIEW)

    guessed = target.apply(form, "components")
    informed = guessed.copy()
    informed[here] = P[among]
    ratios = presence(P[among], witness.y[here], held_out, source.domain.y[source.domain.labeled])
    guess = Guess(form, "components", informed, known, ratios, min(plausibility, 3.0), finding)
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


def _plausibility(target: Prepared, rows: Positions, theirs: Floats, pairs: Pairs, is_confirmed: bool) -> float:
    """The log odds that the ids name objects. `theirs` holds the source's components for these `rows` of the target."""
    assert target.domain.ids is not None
    is_ordered = bool((np.diff(pairs.source) > 0).all()) and not is_confirmed
    is_counted = is_ordered and np.ptp(pairs.target) < len(pairs.target) and target.domain.ids[rows[0]][-1].isdigit()
    return _dependence(target.components[rows], theirs, is_ordered, target.job) + (COUNTED if is_counted else UNCOUNTED)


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
    return float(effect * (z - effect / 2)) if n > 2 else 0.0
