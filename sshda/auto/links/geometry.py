"""The link between two descriptions of the same kind of object, whose clouds of rows have one shape."""

import numpy as np
from sklearn.preprocessing import normalize

from sshda.auto.learners import balancing, fit_discriminant
from sshda.auto.links.alignment import Cloud, refine, search
from sshda.auto.links.link import Guess, Lead, distilled, refused
from sshda.auto.links.trust import Witness, judge
from sshda.auto.preparation import Positions, Prepared
from sshda.labels import UNLABELED, Codes, one_hot

MOST_ROWS = 3072  # of each domain
COARSE_VIEW, FINE_VIEW, FINAL_VIEW = (32, 1.0), (48, 0.7), (64, 0.7)  # components, and the power of their spreads
LEAD_PER_NAT, MOST_FROM_LABELS = 0.003, 0.5
CARRIED_SKILL = (0.0, 0.03), (0.7, 1.0)  # the share of the source's skill that crosses over, by the excess lead
REAL_SKILL, FALSE_SKILL = 0.85, 0.45  # on the target's labels, as shares of the source's skill on its own


def link_by_geometry(target: Prepared, source: Prepared, witness: Witness) -> Lead:
    """Align the clouds. If they fit much better than by accident, a discriminant learns the labels that cross over."""
    assert witness.memberships is not None
    job, C = target.job, len(witness.classes)
    labeled = np.flatnonzero(witness.y != UNLABELED)
    rows = np.union1d(job.sample(len(witness.y), MOST_ROWS), labeled[job.sample(len(labeled), MOST_ROWS // 4)])
    taught = np.flatnonzero(source.domain.labeled)
    taught = taught[job.sample(len(taught), MOST_ROWS)]

    def clouds(view: tuple[int, float]) -> tuple[Cloud, Cloud]:
        return _cloud(target, witness.y, rows, view), _cloud(source, source.domain.y, taught, view)

    sharpened = normalize(witness.memberships[rows] ** 2, norm="l1")
    best, lead = search(*clouds(COARSE_VIEW), sharpened, job)
    finding = f"The best rotation of the target onto the source fits {lead:.3f} better than others"
    excess = lead - job.settings.least_lead - job.settings.luck / min(len(rows), len(taught)) ** 0.5
    plausibility = excess / LEAD_PER_NAT
    if plausibility <= -MOST_FROM_LABELS:
        return refused("geometry", f"{finding}, which is too little to show a common shape.")

    b, a = clouds(FINE_VIEW)
    P, ratios = refine(b, a, best, job.threads)
    form = distilled(target, rows, P, FINAL_VIEW)
    known = np.isin(np.arange(C), a.y)
    guessed, skill, chance = target.apply(form, "components"), _skill(a, C), 1 / known.sum()
    most_accuracy = chance + (1 - chance) * skill * np.interp(excess, *CARRIED_SKILL)
    guess = Guess(form, "components", guessed, known, ratios * known, 0.5, finding, most_accuracy)

    # The labels helped to choose the rotation, so doing better on them than guessing would prove nothing.
    checked = labeled[known[witness.y[labeled]]]
    hits = guessed[checked].argmax(axis=1) == witness.y[checked]
    real, false = np.clip(chance + (1 - chance) * skill * np.array([REAL_SKILL, FALSE_SKILL]), 0.01, 0.99)
    by_labels = float(np.where(hits, np.log(real / false), np.log((1 - real) / (1 - false))).sum())
    return judge("geometry", guess, witness, job.settings, most=plausibility + min(by_labels, MOST_FROM_LABELS))


def _cloud(prepared: Prepared, y: Codes, rows: Positions, view: tuple[int, float]) -> Cloud:
    return Cloud(prepared.embedding.directions(*view)(prepared.components[rows]), y[rows])


def _skill(source: Cloud, n_classes: int) -> float:
    """How well a discriminant names the source's own classes, from guessing, 0, to perfection, 1."""
    scores = fit_discriminant(source.Z, one_hot(source.y, n_classes).astype(np.float32))(source.Z)
    recall, count = np.average(scores.argmax(axis=1) == source.y, weights=balancing(source.y)), len(np.unique(source.y))
    return float(count * recall - 1) / max(count - 1, 1)
