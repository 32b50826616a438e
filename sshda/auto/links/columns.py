"""The link between tables that share columns: a classifier of the source's rows, in the target's units."""

import re

import numpy as np

from sshda.auto.experts import pool_weights, spread
from sshda.auto.learners import Learnt, fit_linear, fit_trees
from sshda.auto.links.link import Guess, Lead, refused
from sshda.auto.links.matching import Match, agreements, class_weights, mapped, mapped_together, match_columns
from sshda.auto.links.shares import class_shares, presence
from sshda.auto.links.trust import Witness, judge
from sshda.auto.preparation import Job, Prepared
from sshda.auto.scaling import by_content, scalings
from sshda.auto.spreads import standardizer
from sshda.domain import Domain, Matrix, dense
from sshda.labels import Codes, listed
from sshda.numerics.sampling import sample_rows
from sshda.predictors.chances import Log, Softmax, chances
from sshda.predictors.composition import Chain, Form, Sum
from sshda.predictors.scaling import Pick, Shift, Weighted

MOST_SEPARATE = 512  # columns that are checked and mapped one by one
COMPARED_ROWS = 1024
LINEAR_REACH = 5  # in typical deviations
NAMED, NUMBERED = 1.5, -0.1  # the log odds that columns are the same things, on their names alone
AGREEMENT_BY_CHANCE, NATS_PER_AGREEMENT, MOST_PLAUSIBILITY = 0.3, 12.0, 3.0


def link_by_columns(target: Prepared, source: Domain, witness: Witness) -> Lead | None:
    """None if no column has the same name in both."""
    job, C, labeled = target.job, len(witness.classes), np.flatnonzero(source.labeled)
    source = source.take(labeled[sample_rows(source.y[labeled], job.size, job.rng())])
    match = match_columns(source, target.domain)
    if not len(match.names):
        return None
    finding = f"{_count(match)} the same name in both"

    A, B = Pick(match.source)(source.X), Pick(match.target)(target.domain.X)
    sample = B[job.sample(B.shape[0], COMPARED_ROWS)]
    checked = np.sort(np.argsort(-(sample != 0).sum(axis=0), kind="stable")[:MOST_SEPARATE])
    compared = dense(A[job.sample(A.shape[0], COMPARED_ROWS)][:, checked]), dense(sample[:, checked])
    each, together = agreements(*compared, match.names[checked])
    plausibility = NUMBERED if _are_numbered(match) else NAMED
    plausibility += NATS_PER_AGREEMENT * (together - AGREEMENT_BY_CHANCE) if np.isfinite(together) else 0
    kept = np.ones(len(match.names), bool)
    kept[checked] = ~((each < job.settings.least_agreement) & match.is_number[checked])
    if plausibility < -1.5 or not kept.any():
        return refused("columns", f"{finding}, but they relate to each other differently, so they are other things.")
    if not kept.all():
        finding += f"; {listed(match.names[~kept])} relate to the rest differently, and are left out"
        match, A, B = match.take(kept), Pick(np.flatnonzero(kept))(A), Pick(np.flatnonzero(kept))(B)

    if is_wide := len(match.names) > MOST_SEPARATE:
        A, moved = mapped_together(A, sample[:, np.flatnonzero(kept)], job.settings.shifted_above)
    else:
        A, B = dense(A), dense(B)
        weights = class_weights(A, source.y, B[job.sample(len(B), COMPARED_ROWS)])
        A, moved = mapped(A, weights, B, np.flatnonzero(match.is_number), job.settings.shifted_above)
    if moved:
        finding += f"; {moved} {'was' if moved == 1 else 'were'} on another scale, and mapped to the target's"

    classifier = _fit_classifier(by_content(A), source.y, C, is_wide, job)
    form = Chain([Pick(match.target), classifier.form])
    P, known = target.apply(form, "features"), class_shares(source.y, C) > 0
    ratios = presence(P, witness.y, classifier.held_out, source.y)
    guess = Guess(form, "features", P, known, ratios, min(plausibility, MOST_PLAUSIBILITY), finding)
    return judge("columns", guess, witness, job.settings)


def _fit_classifier(X: Matrix, y: Codes, n_classes: int, is_wide: bool, job: Job) -> Learnt:
    """Chances among equal classes: the geometric mean of trees' and of a linear model's, which bears a shift better."""
    shares, tree_share = class_shares(y, n_classes), 0.3 if is_wide else job.settings.column_tree_share
    scaling = scalings(Domain(X, y))[0].form if is_wide else standardizer(X, LINEAR_REACH)
    linear = fit_linear(scaling(X), y, n_classes, job)
    judges = job.sample(len(y), COMPARED_ROWS)
    unit = 1 / spread(linear.held_out)
    sharpness = unit * pool_weights([unit * linear.held_out[judges]], y[judges], np.array([2.0]), 2.0)[0]
    absent = Shift(np.where(shares > 0, 0, -30).astype(np.float32))
    straight = Chain(
        [_times(sharpness, n_classes), absent, Softmax(), Log(0.02 / n_classes), _times(1 - tree_share, n_classes)]
    )

    trees = fit_trees(X, y, np.ones(len(y)), n_classes, job.settings.column_leaf, job)
    evened = Weighted(np.where(shares > 0, 1 / shares.clip(1e-9), 0).astype(np.float32))
    branching = Chain([evened, Log(0.05), _times(tree_share, n_classes), absent])

    form = Chain([Sum([Chain([scaling, linear.form, straight]), Chain([trees.form, branching])]), Softmax()])
    return Learnt(form, chances(straight(linear.held_out) + branching(trees.held_out)))


def _times(factor: float, width: int) -> Form:
    return Weighted(np.full(width, factor, np.float32))


def _are_numbered(match: Match) -> bool:
    """Whether the names only count, as f0, f1 and f2 do."""
    names = set(match.names.tolist())
    return 2 * len({re.sub(r"\d+", "", name) for name in names}) <= len(names)


def _count(match: Match) -> str:
    count = len(set(match.names.tolist()))
    return "1 column has" if count == 1 else f"{count:,} columns have"
