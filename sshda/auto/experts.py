"""Those who have a say in the class scores, and how much say the labels give each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.optimize import nnls

from sshda.auto.learners import Learnt, balancing, fit_kernel_ridge, fit_linear, fit_trees
from sshda.auto.preparation import BLOCK_ROWS, Positions, Prepared, Stage
from sshda.domain import Domain, Floats
from sshda.labels import Codes
from sshda.numerics.sampling import sample_rows
from sshda.predictors.chances import Log, Placed, centered, chances, row_maxima
from sshda.predictors.composition import Chain, Form, InBlocks, Sum
from sshda.predictors.scaling import Shift, Weighted

LABELS_PER_ROW = 10  # the learners see at most this many times `max_rows` labels
WRONG_LABELS = 0.02  # the share that the likelihood allows for
MOST_BALANCE = 3.0  # the weight of a rare class's label
NEWTON_STEPS = 6


@dataclass(frozen=True, eq=False)
class Expert:
    """`scores` is `place(form(rows))` for the prepared rows, except that no labelled row's label has shaped its own."""

    form: Form
    stage: Stage  # of the rows that the form reads
    place: Placed
    scores: Floats

    @classmethod
    def of(cls, form: Form, stage: Stage, outputs: Floats, weight: float = 1.0) -> "Expert":
        place = Placed(weight, np.arange(outputs.shape[1]), np.zeros(outputs.shape[1], np.float32))
        return cls(form, stage, place, place(outputs))

    def widened(self, positions: Positions, n_classes: int, level: float) -> "Expert":
        """Among more classes, each new one of which gets `level` times the usual best score."""
        offsets = np.full(n_classes, level * row_maxima(self.scores).mean(), np.float32)
        offsets[positions] = 0
        scores = Placed(1.0, positions, offsets)(self.scores)
        return replace(self, place=Placed(self.place.weight, positions, offsets), scores=scores)

    def weighted(self, weight: float) -> tuple[Stage, Form]:
        place = replace(self.place, weight=weight * self.place.weight, offsets=weight * self.place.offsets)
        return self.stage, Chain([self.form, place])


def joined(branches: list[tuple[Stage, Form]], prepared: Prepared) -> Form:
    """The sum of the forms, from raw features. Each stage is computed once."""
    form: list[Form] = []
    for stage, step in (
        ("components", prepared.embedding.form),
        ("scaled", prepared.scaling.form),
        ("features", Chain([])),
    ):
        parts = form + [part for reads, part in branches if reads == stage]
        form = [Chain([step, Sum(parts)])] if parts else []
    return InBlocks(form[0], BLOCK_ROWS)


def total(experts: Sequence[Expert], weights: Floats) -> Floats:
    return reduce(np.add, (weight * each.scores for weight, each in zip(weights.tolist(), experts, strict=True)))


def spread(scores: Floats) -> float:
    """The root-mean-square deviation of scores from their row's mean."""
    deviations = centered(scores).ravel()
    return max(float(np.sqrt(deviations @ deviations / deviations.size)), 1e-6)


def fit_learners(target: Domain, prepared: Prepared, C: int) -> list[Expert]:
    """Kernel ridge regression, a linear model and trees, on the labels alone. Scores have spread 1."""
    job, labeled = prepared.job, np.flatnonzero(target.labeled)
    rows = labeled[sample_rows(target.y[labeled], LABELS_PER_ROW * job.size, job.rng())]
    X, y = target.X[rows], target.y[rows]
    scaled = prepared.scaling.form(X)
    _, inside, among_taught = np.intersect1d(prepared.rows, rows, assume_unique=True, return_indices=True)

    def expert(learnt: Learnt, stage: Stage) -> Expert:
        outputs = prepared.apply(learnt.form, stage).astype(np.float32)
        outputs[inside] = learnt.held_out[among_taught]
        fair = Shift(-_count_bias(learnt.held_out, y))
        return Expert.of(Chain([learnt.form, fair]), stage, fair(outputs), 1 / spread(fair(outputs)))

    return [
        expert(fit_kernel_ridge(scaled, y, C, prepared.embedding.bandwidth, job), "scaled"),
        expert(fit_linear(scaled, y, C, job), "scaled"),
        expert(balanced_logs(fit_trees(X, y, balancing(y), C, 2, job), np.bincount(y, minlength=C)), "features"),
    ]


def _count_bias(held_out: Floats, y: Codes) -> Floats:
    """What each class's score owes to its number of labels. In noisy data, a well-known class seems near to all."""
    counts = np.bincount(y, minlength=held_out.shape[1])
    scarcity = 1 / np.sqrt(counts.clip(1))
    scarcity = np.where(counts > 0, scarcity - scarcity[counts > 0].mean(), 0)
    weights = np.where(counts[y] > 1, 1 / counts[y], 0)[:, None] * (y[:, None] != np.arange(len(counts)))
    as_stranger = (weights * centered(held_out)).sum(axis=0) / weights.sum(axis=0).clip(1e-9)
    return (scarcity * (scarcity @ as_stranger) / (scarcity @ scarcity + 1e-4)).astype(np.float32)


def balanced_logs(trees: Learnt, counts: Codes) -> Learnt:
    """Log chances among equal classes. Pure leaves ignore weights, so trees favour a class by its count of rows."""
    weights = np.where(counts > 0, counts[counts > 0].mean() / counts.clip(1), 0).astype(np.float32)
    last = Chain([Weighted(weights), Log(0.2 / len(counts))])
    return Learnt(Chain([trees.form, last]), last(trees.held_out))


def pool_weights(scores: list[Floats], y: Codes, usual: Floats, doubt: float) -> Floats:
    """The non-negative weights under which the sum of held-out `scores` best predicts `y`.

    Beforehand they lie around the `usual` ones, though their common scale is much less sure than their ratios.
    """
    if len(y) == 0:
        return usual
    stacked, rows = np.stack(scores), np.arange(len(y))
    balance = np.minimum(balancing(y), MOST_BALANCE).astype(np.float32)
    precision = np.linalg.inv(doubt**2 * (np.eye(len(usual)) + np.outer(usual, usual)))
    weights = usual
    for _ in range(NEWTON_STEPS):
        P = chances(np.tensordot(weights.astype(np.float32), stacked, 1))
        believed = balance * P[rows, y] / (P[rows, y] + WRONG_LABELS / P.shape[1])
        deviations = stacked - np.einsum("enc,nc->en", stacked, P)[..., None]
        slope = deviations[:, rows, y] @ believed - precision @ (weights - usual)
        flat = (deviations * np.sqrt(P * balance[:, None])).reshape(len(usual), -1)
        own = deviations[:, rows, y] * np.sqrt(believed)
        root = np.linalg.cholesky((flat @ flat.T + own @ own.T).astype(np.float64) * 0.75 + precision).T
        weights = nnls(root, root @ weights + np.linalg.solve(root.T, slope))[0]
    return weights + 1e-3 * usual
