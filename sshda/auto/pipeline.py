"""A fit from top to bottom: prepare the target, solve it alone, link each source, and solve it with those trusted."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sshda.auto.confidence import estimate_accuracy
from sshda.auto.experts import Expert, fit_learners
from sshda.auto.linking import Inquiry, advise, given_labels, paired_rows, present_classes
from sshda.auto.links.trust import Witness
from sshda.auto.preparation import Job, Positions, Preparation, Prepared
from sshda.auto.solution import Advice, Annealer, Problem, Solution, solve
from sshda.domain import Domain, Floats
from sshda.labels import UNLABELED, Codes
from sshda.numerics.calibration import matching_temperature
from sshda.predictors.chances import chances


@dataclass(frozen=True, eq=False)
class Request:
    """What the user asks for. Class codes count the `classes` of all domains."""

    target: Domain
    sources: list[Domain]
    classes: NDArray[Any]
    kinds: Collection[str]  # of link
    class_prior: Floats | None  # 0 for a class that is not to be predicted
    spare: int = 0  # unlabelled rows that the sample must hold, if there are as many


@dataclass(frozen=True, eq=False)
class Outcome:
    prepared: Prepared
    inquiries: list[Inquiry]
    kept: Positions  # the codes of the classes that can be predicted
    y: Codes  # of all rows, as places in `kept`: the target's own labels, and those that paired rows are given
    solution: Solution | None  # None if fewer than two classes are kept


def run(request: Request, preparation: Preparation, job: Job, anneal: Annealer) -> Outcome:
    target, C = request.target, len(request.classes)
    inquiries = [Inquiry.of(each, target, request.kinds, job) for each in request.sources]
    wanted = paired_rows(inquiries)
    if request.spare and 2 * target.labeled.sum() > len(target.y):
        unlabeled = np.flatnonzero(~target.labeled)
        wanted = np.union1d(wanted, unlabeled[job.sample(len(unlabeled), request.spare)])
    prepared = preparation(target, job, wanted)

    def solved(y: Codes, classes: Positions, learners: list[Expert], advice: Advice) -> Solution:
        prior = (
            None if request.class_prior is None else request.class_prior[classes] / request.class_prior[classes].sum()
        )
        return solve(
            Problem(prepared, _places(y[prepared.rows], classes), len(classes), learners, advice, prior), anneal
        )

    own, learners = _learn(target, prepared)
    alone = solved(target.y, own, learners, Advice()) if learners else None
    witness = _witness(prepared.domain.y, alone if inquiries else None, own, request.classes)
    for each in inquiries:
        each.investigate(prepared, witness, request.kinds)

    allowed = np.ones(C, bool) if request.class_prior is None else request.class_prior > 0
    y, taught = given_labels(target.y, inquiries, allowed), own
    if (y != target.y).any():
        taught, learners = _learn(replace(target, y=y), prepared)
    kept = np.union1d(taught, np.flatnonzero(allowed & present_classes(inquiries, C, job)))
    if len(kept) < 2:
        return Outcome(prepared, inquiries, kept, _places(y, kept), None)

    advice, solution = advise(inquiries, prepared, kept, alone, witness, request.kinds), alone
    if advice.experts or advice.private is not None or advice.covariance is not None:
        level = job.settings.unlabeled_class_level
        solution = solved(
            y, kept, [each.widened(kept.searchsorted(taught), len(kept), level) for each in learners], advice
        )
    elif advice.shares is not None and alone is not None:
        solution = solve(replace(alone.problem, advice=advice), lambda mixture, guide: alone.last)
    return Outcome(prepared, inquiries, kept, _places(y, kept), solution)


def _learn(target: Domain, prepared: Prepared) -> tuple[Positions, list[Expert]]:
    """The labelled classes, and the learners that tell them apart if there are two or more."""
    classes = np.unique(target.y[target.labeled])
    if len(classes) < 2:
        return classes, []
    return classes, fit_learners(replace(target, y=_places(target.y, classes)), prepared, len(classes))


def _places(y: Codes, classes: Positions) -> Codes:
    return np.where(y == UNLABELED, UNLABELED, classes.searchsorted(y))


def _witness(y: Codes, alone: Solution | None, own: Positions, classes: NDArray[Any]) -> Witness:
    if alone is None:
        return Witness(y, None, 0.0, classes)
    accuracy = estimate_accuracy(alone).mean
    P = chances(alone.scores / matching_temperature(alone.scores[:: 1 + len(y) // 512], accuracy))
    memberships = np.zeros((len(y), len(classes)), np.float32)
    memberships[:, own] = np.where(alone.mixture.unlabeled[:, None], P, alone.mixture.indicators)
    return Witness(y, memberships, accuracy, classes)
