"""Finding every link to every source, and turning the trusted ones into advice for the solver."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from sshda.auto.experts import Expert
from sshda.auto.links.columns import link_by_columns
from sshda.auto.links.geometry import link_by_geometry
from sshda.auto.links.link import KINDS, Lead, Link, refused
from sshda.auto.links.pairs import Carried, Pairs, find_pairs, link_by_pairs
from sshda.auto.links.resemblance import (
    FEWEST_CLASSES,
    estimate_trust,
    prior_covariance,
    resemblance,
    source_resemblance,
)
from sshda.auto.links.shares import class_shares, weigh_shares
from sshda.auto.links.trust import Witness
from sshda.auto.preparation import Job, Positions, Preparation, Prepared
from sshda.auto.solution import Advice, Solution
from sshda.domain import Domain, Floats
from sshda.labels import UNLABELED, Codes
from sshda.predictors.chances import Log
from sshda.predictors.composition import Chain
from sshda.predictors.layers import Affine

SOURCE_LANDMARKS = 1024
RESEMBLANCE_WORTH = 0.25  # the trust that is reported for it, against that in an alignment
FEWEST_ROWS_FOR_GEOMETRY = 100
LEAST_CHANCE = 0.1  # that a link gives any class, times the number of classes
UNKNOWN_CLASS_CHANCE = 0.6  # that one side gives a class which it has not seen, against the 1 that the others share


@dataclass(eq=False)
class Inquiry:
    """One source, and what has been found out about its links."""

    domain: Domain
    pairs: Pairs | None
    job: Job
    leads: dict[str, Lead] = field(default_factory=dict)
    carried: Carried | None = None

    @classmethod
    def of(cls, source: Domain, target: Domain, kinds: Collection[str], job: Job) -> "Inquiry":
        landmarks = min(job.settings.most_landmarks, SOURCE_LANDMARKS)
        job = replace(job, settings=replace(job.settings, most_landmarks=landmarks))
        return cls(source, find_pairs(target, source) if "pairs" in kinds else None, job)

    @cached_property
    def prepared(self) -> Prepared:
        return Preparation(self.domain, self.job)(self.domain, self.job)

    @property
    def links(self) -> list[Link]:
        return [self.leads[kind].link for kind in KINDS if kind in self.leads]

    @property
    def trusted(self) -> list[Lead]:
        return [lead for lead in self.leads.values() if lead.guess is not None]

    @property
    def is_misnamed(self) -> bool:
        return any(lead.is_misnamed for lead in self.leads.values()) and not self.trusted

    def investigate(self, target: Prepared, witness: Witness, kinds: Collection[str]) -> None:
        if not self.domain.labeled.any():
            self.leads["geometry"] = refused("geometry", "The source has no labelled row.")
            return
        if self.pairs is not None:
            self.leads["pairs"], self.carried = link_by_pairs(target, self.prepared, self.domain, self.pairs, witness)
        if "columns" in kinds and (lead := link_by_columns(target, self.domain, witness)):
            self.leads["columns"] = lead
        if "geometry" not in kinds:
            return
        if "columns" in self.leads and self.leads["columns"].is_real:
            self.leads["geometry"] = refused("geometry", "The shared columns tie the domains more closely.")
        elif self.is_misnamed:
            self.leads["geometry"] = refused("geometry", "The class names are in doubt.")
        elif witness.memberships is None:
            self.leads["geometry"] = refused("geometry", "It needs labelled target rows of two classes.")
        elif min(len(witness.y), self.domain.labeled.sum()) < FEWEST_ROWS_FOR_GEOMETRY:
            self.leads["geometry"] = refused("geometry", "There are too few rows to show a shape.")
        else:
            self.leads["geometry"] = link_by_geometry(target, self.prepared, witness)


def paired_rows(inquiries: list[Inquiry]) -> Positions:
    """The target's rows whose ids are in any source."""
    return reduce(np.union1d, (each.pairs.target for each in inquiries if each.pairs), np.empty(0, np.intp))


def given_labels(y: Codes, inquiries: list[Inquiry], allowed: NDArray[np.bool_]) -> Codes:
    """`y`, in which an unlabelled row takes the label that the first trusted source gives the same object."""
    y = y.copy()
    for rows, labels, _ in (each.carried for each in inquiries if each.carried):
        y[rows] = np.where((y[rows] == UNLABELED) & allowed[labels], labels, y[rows])
    return y


def present_classes(inquiries: list[Inquiry], n_classes: int, job: Job) -> NDArray[np.bool_]:
    """The classes that a trusted link finds in the target."""
    present = np.zeros(n_classes, bool)
    for guess in (lead.guess for each in inquiries for lead in each.trusted if lead.guess):
        present |= guess.known & (guess.presence > job.settings.least_presence)
    return present


def private_scores(inquiries: list[Inquiry], rows: Positions, kept: Positions, job: Job) -> Floats | None:
    """What the sources make of the objects in these `rows` of the target, as log chances; 0 for an unpaired row."""
    if not (all_carried := [each.carried for each in inquiries if each.carried]):
        return None
    scores = np.zeros((len(rows), len(kept)), np.float32)
    for carried in all_carried:
        _, here, there = np.intersect1d(rows, carried.rows, assume_unique=True, return_indices=True)
        P = carried.chances[there][:, kept]
        P[:, ~(carried.chances[:, kept] > 1e-9).any(axis=0)] = UNKNOWN_CLASS_CHANCE
        scores[here] += job.settings.paired_row_weight * np.log(len(kept) * P + LEAST_CHANCE)
    return scores


def advise(
    inquiries: list[Inquiry],
    target: Prepared,
    kept: Positions,
    alone: Solution | None,
    witness: Witness,
    kinds: Collection[str],
) -> Advice:
    """The advice about the classes that are `kept`. The links of shares and of resemblance are settled on the way."""
    settings, leads = target.job.settings, [lead for each in inquiries for lead in each.trusted]
    if alone is not None and alone.problem.n_classes < len(kept):
        alone = None  # its shares and resemblances are those of other classes
    shares = _weigh_shares(inquiries, kept, alone) if "shares" in kinds else None
    private = private_scores(inquiries, target.rows, kept, target.job)
    if not leads:
        can_resemble = "geometry" in kinds and inquiries
        covariance = _weigh_resemblances(inquiries, kept, alone) if alone and can_resemble else None
        return Advice(private=private, covariance=covariance, shares=shares)
    own = None
    if witness.memberships is not None:
        P = witness.memberships[:, kept]
        own = np.log(np.where(P.any(axis=0), P, np.float32(UNKNOWN_CLASS_CHANCE)) + 0.01 / len(kept))
    return Advice(
        experts=tuple(_expert(lead, kept) for lead in leads),
        own=own,
        reliabilities=tuple(lead.reliability for lead in leads),
        trusts=tuple(lead.link.trust for lead in leads),
        weights=tuple(getattr(settings, f"{lead.link.kind}_weights") for lead in leads),
        private=private,
        shares=shares,
    )


def _expert(lead: Lead, kept: Positions) -> Expert:
    assert lead.guess is not None
    unknown = np.where(lead.guess.known[kept], 0, UNKNOWN_CLASS_CHANCE).astype(np.float32)
    last = Chain([Affine(lead.mixing[:, kept].tocsr(), unknown), Log(0.5 * (1 / lead.reliability - 1) / len(kept))])
    return Expert.of(Chain([lead.guess.form, last]), lead.guess.stage, last(lead.guess.chances))


def _weigh_shares(inquiries: list[Inquiry], kept: Positions, alone: Solution | None) -> Floats | None:
    found = []
    for each in (each for each in inquiries if each.domain.labeled.any() and not each.is_misnamed):
        source = class_shares(each.domain.y, max(kept[-1], each.domain.y.max()) + 1)[kept]
        lacks = source == 0
        source = _normalized(np.where(lacks, 0.5 / len(kept), source))
        if guesses := [lead.guess for lead in each.trusted if lead.guess]:
            ratios = np.mean([guess.presence[kept] for guess in guesses], axis=0)
            link, shares = weigh_shares(source, _normalized(source * np.where(lacks, 1, ratios.clip(0.05))), True)
            shares = _normalized(shares ** max(lead.link.trust for lead in each.trusted) ** 0.5)
        elif alone is not None:
            link, shares = weigh_shares(source, alone.last.memberships.mean(axis=0), False)
        else:
            continue
        each.leads["shares"] = Lead(link)
        if guesses or link.trust:
            found.append(shares)
    return np.mean(found, axis=0) if found else None


def _weigh_resemblances(inquiries: list[Inquiry], kept: Positions, alone: Solution) -> Floats | None:
    told, job = [], inquiries[0].job
    for each in inquiries:
        n_classes = max(kept[-1], each.domain.y.max()) + 1
        if each.is_misnamed or len(kept) < FEWEST_CLASSES:
            told.append(np.full((len(kept), len(kept)), np.nan))
            continue
        told.append(source_resemblance(each.prepared.scaled, each.prepared.domain.y, n_classes)[np.ix_(kept, kept)])
    trusts = estimate_trust(resemblance(alone.mixture.means(alone.last.memberships)), told, job.settings)
    for each, trust in zip(inquiries, trusts.tolist(), strict=True):
        if trust:
            finding = f"{each.leads['geometry'].link.finding} Only which classes resemble each other is taken from it."
            each.leads["geometry"] = Lead(Link("geometry", RESEMBLANCE_WORTH * trust, finding))
    return prior_covariance(told, trusts) if trusts.any() else None


def _normalized(shares: Floats) -> Floats:
    return shares / shares.sum()
