"""How often a fit is right, and which labels it disbelieves.

A self-trained model's margins say more about its training than about the truth, and a few labels held out say little.
So the estimate starts from signs that need no label, and moves to the held-out labels as they grow in number. Those
only calibrate the scores, whose confidence is then averaged over the unlabelled rows: it matters little whether the
labelled rows are easier or harder than the rest.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from sshda.auto.experts import pool_weights, spread, total
from sshda.auto.preparation import Positions
from sshda.auto.solution import Solution
from sshda.domain import Floats
from sshda.labels import Codes
from sshda.predictors.chances import chances, row_maxima

MOST_ROWS = 1024

# The log odds of skill, fitted on the tuning tasks. Skill is accuracy on a scale from guessing, 0, to perfection, 1.
BASE, FOR_A_LONE_TABLE = -1.55, -0.4
FEW_SHOTS, FEW_CLASSES = 0.8, -3.0  # two clusters always look convincing, and one label each may name them wrongly
PER_SIGN = np.array([0.62, 0.27, 0.55])  # agreement with the neighbours and with the experts, and the pool's confidence

SHARPNESS = 2.1  # of scores with spread 1, before the labels calibrate it
DECISIVE_LABELS = 20  # at which the held-out labels count for half
EXPERT_SHARE = 0.4  # their held-out scores understate the pool's skill, and the pool's own overstate it
SUSPECT_BELOW, RIVAL_ABOVE = 0.05, 0.7  # the chances of a row's label, and of another class


class EstimatedAccuracy(NamedTuple):
    """The share of the unlabelled rows that are probably right, and an interval meant to hold it nine times in ten."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:.0%} (from {self.low:.0%} to {self.high:.0%})"


def estimate_accuracy(solution: Solution) -> EstimatedAccuracy:
    problem, unlabeled = solution.problem, solution.mixture.unlabeled
    rows = np.flatnonzero(unlabeled | ~unlabeled.any())
    rows, judges, chance = rows[:: 1 + len(rows) // MOST_ROWS], problem.judges, 1 / problem.n_classes
    experts, labels = total(problem.experts, solution.weights + 1e-6), solution.scores.argmax(axis=1)

    def as_skill(accuracy: Floats) -> Floats:
        return np.clip((accuracy.mean() - chance) / (1 - chance), 0.01, 0.995)

    def calibrated(scores: Floats) -> Floats:
        scores = scores / spread(scores)
        factor = float(pool_weights([scores[judges]], problem.y[judges], np.array([SHARPNESS]), 0.7)[0])
        return as_skill(row_maxima(chances(factor * scores[rows] + solution.offsets)))

    signs = [
        labels[solution.graph.neighbors[rows, :10]] == labels[rows, None],
        experts[rows].argmax(axis=1) == labels[rows],
        row_maxima(chances(solution.scores[rows])),
    ]
    is_alone = 1 - problem.say.sum()
    log_odds = (
        BASE
        + FOR_A_LONE_TABLE * is_alone * problem.prepared.scaling.is_table
        + (FEW_SHOTS + FEW_CLASSES * chance * is_alone) / problem.shots
    )
    skill = expit(log_odds + PER_SIGN @ logit([as_skill(each) for each in signs]))
    if len(judges):
        pooled = calibrated(solution.scores - solution.offsets)
        held_out = pooled + EXPERT_SHARE * (calibrated(experts) - pooled)
        skill += len(judges) / (len(judges) + DECISIVE_LABELS) * (held_out - skill)
        unweighed = total(problem.experts, np.ones(len(problem.experts)))  # the weights have seen these labels
        skill *= 0.1 + 0.9 * _chance_of_signal(unweighed[judges], problem.y[judges], skill)

    accuracy = float(chance + (1 - chance) * skill)
    doubt = 0.06 + 0.76 / np.sqrt(1 + len(judges) / 5) + 1 / max(unlabeled.sum(), 1) ** 0.5 / 2
    reach = float(doubt * np.sqrt(accuracy * (1 - accuracy) + 0.02))
    return EstimatedAccuracy(accuracy, max(accuracy - reach, 0.0), min(accuracy + reach, 1.0))


def suspects(P: Floats, y: Codes) -> Positions:
    """The rows whose held-out chances `P` speak clearly against their label, the clearest first."""
    own = P[np.arange(len(y)), y]
    rows = np.flatnonzero((own < SUSPECT_BELOW) & (P.max(axis=1, initial=0) > RIVAL_ABOVE))
    return rows[np.argsort(own[rows], kind="stable")]


def _chance_of_signal(scores: Floats, y: Codes, skill: float) -> float:
    """That the labels have anything to do with the features, from how high each ranks among its held-out `scores`."""
    C = scores.shape[1]
    rank = 2 * np.mean((scores < scores[np.arange(len(y)), y, None]).sum(axis=1)) / (C - 1) - 1  # 0 by chance
    expected, variance = min(skill + 0.15, 0.6), (C + 1) / (3 * (C - 1) * len(y)) + 0.005
    return float(expit(0.5 + expected * (rank - expected / 2) / variance))
