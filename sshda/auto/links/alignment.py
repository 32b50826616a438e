"""Rotating the target's cloud of rows onto the source's.

Each alignment alternates entropic transport with Procrustes' rotation (Grave, Joulin and Berthet, 2019), and ends in
the nearest local optimum. So many are tried on the centres of small cells, where each takes a millisecond, and the best
is then refined on the rows themselves.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from sshda._native import core, typed
from sshda.auto.preparation import Job
from sshda.domain import Floats
from sshda.labels import UNLABELED, Codes, one_hot
from sshda.numerics.cells import membership, move_to_means
from sshda.numerics.directions import unit_rows

# Rounds; the first and last steps towards an orthogonal map; the first and last sharpness; and firmness.
COARSE = 12, 2.0, 7.0, 6.0, 16.0, 0.85
FINE = 6, 6.0, 10.0, 14.0, 22.0, 0.85
CELLS, CELLS_PER_CLASS, MOST_CELLS = 160, 3, 640
STARTS, GENERATIONS, ELITE, RANDOM_STARTS = 16, 8, 3, 6
FEW_ROWS = 256  # with fewer, a long search finds mostly accidents
SURE_LEAD = 0.075  # over random starts, at which the search can stop
RIVAL_BELOW = 0.6  # the cosine between two cross moments, below which they are different alignments
NOISE = 3.0  # the size of a random change to a cross moment, against its own
MIRRORS = 10  # clusters of the source, two of which a reflection exchanges
COARSE_PULL, FINE_PULL = 0.1, 0.05  # of the labelled rows, against all others' 1
FREEDOMS, FINE_FREEDOM = (0.3, 0.5), 0.7  # of the class shares, when they start as the source's and as the target's
STRAIN_COST, SHIFT_COST, LABEL_WORTH = 0.05, 0.03, 0.001  # in units of the fit, which is a mean cosine


class Cloud(NamedTuple):
    Z: Floats  # rows of unit length
    y: Codes


class Alignment(NamedTuple):
    cross: Floats  # the target's coordinates times the source's, summed under the plan
    ratios: Floats  # of each class's share of the target to its share of the source
    fit: float
    merit: float  # the fit, and a little for agreeing with the labels


def search(target: Cloud, source: Cloud, memberships: Floats, job: Job) -> tuple[Alignment, float]:
    """The best alignment that an evolving population finds, and its lead over others.

    The lead is the mean of those over the usual alignment from a random start and over the best rival. Where the clouds
    differ in shape, any search finds one that looks good, but it finds rivals that look as good.

    The first starts come from the target's labels and `memberships`. Later ones are changed copies of the best.
    """
    rng, C = job.rng(), memberships.shape[1]
    count = int(np.clip(CELLS_PER_CLASS * C, CELLS, MOST_CELLS))
    (to_b, b, wb), (to_a, a, wa) = (_cells(each.Z, count, rng, job.threads) for each in (target, source))
    classes, given = (means @ one_hot(each.y, C).astype(np.float32) for means, each in ((to_a, source), (to_b, target)))
    centers, pull = _class_means(source, C), COARSE_PULL * _pull(target, source, C)
    shares, labels = wa @ classes + 1e-9, given * (wb * len(target.y))[:, None]

    def tried(crosses: list[Floats], ratios: list[Floats], pull: Floats) -> list[Alignment]:
        kinds = [number // 2 % len(ratios) for number in range(len(crosses))]
        starts = [(cross, ratios[kind], FREEDOMS[kind]) for cross, kind in zip(crosses, kinds, strict=True)]
        found = core.align(b, wb, a, wa, classes, pull, starts, COARSE, job.threads)
        cosines = np.linalg.svd(np.stack([each[0] for each in found]), compute_uv=False).sum(axis=1)
        results = []
        for (cross, ratio, P, strain), cosine in zip(found, cosines.tolist(), strict=True):
            fit = cosine - STRAIN_COST * strain - SHIFT_COST * float((ratio * shares) @ np.log(ratio))
            agreement = np.vdot(labels, np.log(0.8 * P / (wb @ P + 0.1 / C) + 0.2))
            results.append(Alignment(cross, ratio, fit, fit + LABEL_WORTH * float(agreement)))
        return results

    def at_random() -> Floats:
        return _unit((b.T * wb) @ rng.standard_normal((len(b), a.shape[1]), np.float32) * np.sqrt(wa @ a**2))

    def changed(cross: Floats) -> Floats:
        if rng.random() < 0.5 or len(mirrors) < 2:
            return 0.1 * _unit(cross) + 0.1 * NOISE * at_random()
        for _ in range(rng.integers(1, 3)):
            normal = _unit(np.subtract(*rng.permutation(mirrors)[:2]))
            cross = cross - 2 * np.outer(cross @ normal, normal)
        return cross

    as_target = memberships.mean(axis=0) / shares + 0.05
    ratios = [np.ones(C, np.float32), np.where(shares > 1e-8, as_target, 1) / (as_target @ shares)]
    mirrors, guessed = _cells(a, MIRRORS, rng, 1)[1], to_b @ memberships
    by_chance = float(
        np.median([each.fit for each in tried([at_random() for _ in range(RANDOM_STARTS)], ratios[:1], 0 * pull)])
    )

    by_guess = (b.T * wb) @ guessed @ centers
    population = tried([pull / COARSE_PULL, by_guess] * 2, ratios, pull)
    for generation in range(GENERATIONS if min(len(target.y), len(source.y)) >= FEW_ROWS else 1):
        population.sort(key=lambda each: -each.merit)
        if population[0].fit - by_chance > SURE_LEAD:
            break
        if generation == 0:
            crosses = [_along_axes(by_guess, wb @ b**2, rng) for _ in range(STARTS // 2)]
            crosses += [(b.T * (wb * rng.gamma(0.2, size=len(b)))) @ guessed @ centers for _ in range(STARTS // 2)]
        else:
            crosses = [changed(population[rng.integers(ELITE)].cross) for _ in range(STARTS)]
        population += tried(crosses, ratios, pull)
    best = max(population, key=lambda each: each.merit)
    rivals = (each.fit for each in population if np.vdot(_unit(each.cross), _unit(best.cross)) < RIVAL_BELOW)
    return best, best.fit - (by_chance + max([by_chance, *rivals])) / 2


def refine(target: Cloud, source: Cloud, start: Alignment, threads: int) -> tuple[Floats, Floats]:
    """The class chances of the target's rows under the refined alignment, and the ratios of the class shares."""
    C, cross = len(start.ratios), np.zeros((target.Z.shape[1], source.Z.shape[1]), np.float32)
    cross[: start.cross.shape[0], : start.cross.shape[1]] = start.cross
    wb, wa = (np.full(len(each.y), 1 / len(each.y), np.float32) for each in (target, source))
    classes, pull = one_hot(source.y, C).astype(np.float32), FINE_PULL * _pull(target, source, C)
    starts = [(cross, start.ratios, FINE_FREEDOM)]
    ((_, ratios, P, _),) = core.align(target.Z, wb, source.Z, wa, classes, pull, starts, FINE, threads)
    return P, ratios


def _cells(Z: Floats, count: int, rng: np.random.Generator, threads: int) -> tuple[sp.csr_array, Floats, Floats]:
    """By k-means: the matrix that averages each cell's rows, the cells' directions, and their shares of the rows."""
    centers = move_to_means(rng.permutation(Z)[: min(count, (len(Z) + 1) // 2)], Z, "cosine", 4, threads)
    members = membership(typed(Z.dtype).Basis(centers, threads).nearest(Z, 1, "cosine", threads)[0], len(centers))
    members = members[np.flatnonzero(np.diff(members.indptr))].astype(np.float32)
    sizes = members.sum(axis=1)
    averages = (members / sizes[:, None]).tocsr()
    return averages, unit_rows(averages @ Z), sizes / len(Z)


def _class_means(cloud: Cloud, n_classes: int) -> Floats:
    members = one_hot(cloud.y, n_classes).astype(np.float32)
    return members.T @ cloud.Z / members.sum(axis=0).clip(1)[:, None]


def _pull(target: Cloud, source: Cloud, n_classes: int) -> Floats:
    """The cross moment of the labelled rows with their classes' means in the source."""
    labeled = target.y != UNLABELED
    return target.Z[labeled].T @ _class_means(source, n_classes)[target.y[labeled]] / np.float32(max(labeled.sum(), 1))


def _along_axes(hint: Floats, variances: Floats, rng: np.random.Generator) -> Floats:
    """The principal axes matched in order, mostly with the signs of the `hint`."""
    signs, cross = hint.diagonal() / (np.abs(hint.diagonal()).mean() + 1e-12), np.zeros_like(hint)
    np.fill_diagonal(cross, np.sign(signs + rng.normal(size=len(signs))) * variances[: len(signs)])
    return cross


def _unit(array: Floats) -> Floats:
    return array / (np.linalg.norm(array) + 1e-12)
