"""From labels and trusted links to one set of class scores."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sshda.auto.experts import Expert, pool_weights, spread, total
from sshda.auto.graph import Graph
from sshda.auto.learners import balancing
from sshda.auto.mixture import Guide, Mixture, Round
from sshda.auto.preparation import Positions, Prepared
from sshda.auto.proportions import counted_shares, drawn_at_random, matching_offsets
from sshda.domain import Floats
from sshda.labels import UNLABELED, Codes
from sshda.predictors.chances import chances

JUDGED_SCORES = 2**16  # labelled rows times classes, from which the experts' weights are learnt

Annealer = Callable[[Mixture, Guide], Round]


@dataclass(frozen=True, eq=False)
class Advice:
    """What the sources add."""

    experts: tuple[Expert, ...] = ()  # log chances among equal classes
    trusts: tuple[float, ...] = ()
    reliabilities: tuple[float, ...] = ()
    weights: tuple[tuple[float, float], ...] = ()  # usual for each one's kind: of the clusters, and its own
    private: Floats | None = None
    own: Floats | None = None  # log chances from the fit without sources
    covariance: Floats | None = None
    shares: Floats | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    """The prepared rows with their labels `y`, and all who can speak about them."""

    prepared: Prepared
    y: Codes
    n_classes: int
    learners: list[Expert]
    advice: Advice
    class_prior: Floats | None

    @property
    def experts(self) -> list[Expert]:
        return [*self.learners, *self.advice.experts]

    @cached_property
    def counts(self) -> Codes:
        return np.bincount(self.y[self.y != UNLABELED], minlength=self.n_classes)

    @cached_property
    def shots(self) -> float:
        """The harmonic mean number of labels in the classes that have any."""
        return float(1 / np.mean(1 / self.counts[self.counts > 0])) if self.counts.any() else 1.0

    @cached_property
    def judges(self) -> Positions:
        """Labelled rows whose classes have other labels, so that they can be held out."""
        rows = np.flatnonzero((self.y != UNLABELED) & (self.counts[self.y] > 1))
        return rows[self.prepared.job.sample(len(rows), max(256, JUDGED_SCORES // self.n_classes))]

    @cached_property
    def say(self) -> Floats:
        """Each link's. They tend to know the same things, so together they have at most 1."""
        return np.array(self.advice.trusts) / max(sum(self.advice.trusts), 1)

    def pooled(self, scores: Iterable[Floats], usual: Iterable[float]) -> Floats:
        held_out, doubt = [each[self.judges] for each in scores], self.prepared.job.settings.weight_doubt
        return pool_weights(held_out, self.y[self.judges], np.array([*usual]), doubt)


@dataclass(frozen=True, eq=False)
class Solution:
    """`scores` is `cluster_weight` times the last round's unguided ones, plus the weighted experts' and `offsets`."""

    problem: Problem
    graph: Graph
    mixture: Mixture
    last: Round
    cluster_weight: float
    weights: Floats  # of the problem's experts
    offsets: Floats
    scores: Floats  # in which a labelled row's own label has little part


def solve(problem: Problem, anneal: Annealer) -> Solution:
    """Anneal under the guidance of the learners and links, and then pool the clusters with those same experts."""
    settings, experts = problem.prepared.job.settings, problem.experts
    graph = problem.prepared.graph(settings.rank // 2 if problem.counts.sum() < settings.few_labels else settings.rank)
    mixture = Mixture(graph, problem.y, problem.n_classes, settings)
    guide, guiding = _guide(problem)
    last = anneal(mixture, guide)

    scale = spread(last.scores)
    clusters = last.scores - scale * settings.self_support / problem.shots ** (1 / 3) * mixture.indicators
    found = problem.pooled([clusters / scale, *(each.scores for each in experts)], _usual_weights(problem))
    cluster_weight, weights = float(found[0]) / scale, found[1:]
    scores = cluster_weight * clusters + total(experts, weights)
    offsets = _offsets(problem, scores, cluster_weight * last.offsets)
    weights = weights + cluster_weight * last.guidance * guiding
    return Solution(problem, graph, mixture, last, cluster_weight, weights, offsets, scores + offsets)


def _guide(problem: Problem) -> tuple[Guide, Floats]:
    """The guide for the rounds, and each expert's weight in it."""
    settings, advice, learners = problem.prepared.job.settings, problem.advice, problem.learners
    is_table, odds = problem.prepared.scaling.is_table, 0.0
    own: Floats = np.zeros(0)
    if learners:
        odds = (settings.table_supervision if is_table else settings.supervision) * (problem.shots - 1) ** 0.5
        usual = settings.table_guiding_weights if is_table else settings.guiding_weights
        own = problem.pooled((each.scores for each in learners), usual)
        own *= odds / spread(total(learners, own))
    linked = settings.guidance * problem.say * advice.reliabilities
    guiding, start = np.r_[own, linked / [spread(each.scores) for each in advice.experts]], None
    if advice.experts:
        first = total(advice.experts, problem.say / problem.say.sum())
        if advice.own is not None:
            first = first * float(problem.say.sum()) + advice.own
        start = chances(first if advice.shares is None else first + np.log(advice.shares, dtype=np.float32))
    scores = total(problem.experts, guiding)
    sizes, pull = _sizes_by_learners(problem, own)
    return Guide(
        scores, odds + float(linked.sum()), start, advice.private, advice.covariance, problem.class_prior, sizes, pull
    ), guiding


def _sizes_by_learners(problem: Problem, weights: Floats) -> tuple[Floats | None, float]:
    """The class sizes that the learners find, and how firmly to hold the rounds near them: only if they hardly err."""
    if not weights.any() or not problem.counts.all() or not len(problem.judges):
        return None, 0.0
    labels, y = total(problem.learners, weights).argmax(axis=1), problem.y[problem.judges]
    recall = np.average(labels[problem.judges] == y, weights=balancing(y))
    skill = max(recall * problem.n_classes - 1, 0) / (problem.n_classes - 1) * len(y) / (len(y) + 1)
    return np.bincount(labels, minlength=problem.n_classes) + 1.0, problem.prepared.job.settings.size_pull * skill**6


def _usual_weights(problem: Problem) -> list[float]:
    """Of the clusters and the experts. Beside a link, learners that have seen only a label or two count for less."""
    settings, linked = problem.prepared.job.settings, float(problem.say.sum())
    clusters, *learners = settings.table_pool if problem.prepared.scaling.is_table else settings.pool
    by_links = np.array(problem.advice.weights).reshape(-1, 2) * problem.say[:, None]
    learners = [weight * (1 - 0.6 * linked / problem.shots) for weight in learners[: len(problem.learners)]]
    return [by_links[:, 0].sum() + (1 - linked) * clusters, *learners, *by_links[:, 1]]


def _offsets(problem: Problem, scores: Floats, by_clusters: Floats) -> Floats:
    """The log class shares, as the user, the sources and the labels' counts tell them; failing those, the clusters."""
    settings = problem.prepared.job.settings
    if problem.class_prior is None:
        counts = problem.counts * drawn_at_random(chances(scores), problem.y)
        shares, informed = counted_shares(counts, problem.advice.shares, settings.source_share_labels)
        offsets = (1 - informed) * by_clusters + settings.share_weight * np.log(shares)
    else:  # sharpened, so that the labels too, and not only the chances, come in those shares
        offsets = matching_offsets(4 * scores[problem.y == UNLABELED], problem.class_prior) / 4
    return (offsets - offsets.mean()).astype(np.float32)
