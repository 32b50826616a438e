"""Which rows to label next."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_scalar

from sshda.auto.confidence import estimate_accuracy
from sshda.auto.estimator import AutoHDA
from sshda.auto.pipeline import Outcome
from sshda.auto.selection import representatives
from sshda.domain import Floats
from sshda.labels import UNLABELED
from sshda.numerics.calibration import matching_temperature, softmax
from sshda.source import Source

SAMPLE, ROWS_PER_SUGGESTION = 4096, 8
RIPE_SHOTS = 4  # labels per class, at which a row's need is proportional to the doubt about it


def suggest(
    X: Any,
    y: Any,
    n: int,
    source: Source | list[Source] | None = None,
    ids: Any = None,
    *,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> NDArray[np.intp]:
    """The positions of the `n` rows that are most worth labelling next, the most useful first.

    Each row stands for many like it that no label stands for yet, so a batch is spread over the data and reaches the
    classes that have no label. As labels accrue, rows count by how much `AutoHDA` doubts them. With a trusted source,
    that is so from the start, and rows whose label the source gives away are never chosen.

    Parameters
    ----------
    X, source, ids
        As for `fit`.
    y : array-like of shape (n_rows,) or None
        The labels so far. None means that there are none.
    n : int
        Fewer come back if fewer rows need a label.
    random_state : int, RandomState or None, default=0
        Seeds the sample of a large target: 4,096 rows, or eight for each suggestion.
    n_jobs : int or None, default=None
        Threads; None means all cores.

    Examples
    --------
    >>> from sshda import suggest
    >>> from sshda.datasets import load_digit_views
    >>> X, _, _, truth = load_digit_views()
    >>> len(set(truth[suggest(X, None, 20)]))
    10
    """
    check_scalar(n, "n", Integral, min_val=1)
    model = AutoHDA(max_rows=max(SAMPLE, ROWS_PER_SUGGESTION * n), random_state=random_state, n_jobs=n_jobs)
    outcome = model._survey(X, y, source, ids, ROWS_PER_SUGGESTION * n)
    prepared = outcome.prepared
    is_open = outcome.y[prepared.rows] == UNLABELED
    if not is_open.any():
        return np.empty(0, np.intp)
    with model._limit_threads():
        graph = prepared.graph(prepared.job.settings.rank // 2) if outcome.solution is None else outcome.solution.graph
        count, labeled = min(n, int(is_open.sum())), np.flatnonzero(~is_open)
        return prepared.rows[representatives(graph.smoothed, labeled, is_open * _needs(outcome), count, prepared.job)]


def _needs(outcome: Outcome) -> Floats | float:
    """How much each prepared row would gain from a label nearby."""
    if (solution := outcome.solution) is None:
        return 1.0
    problem = solution.problem
    scores = solution.scores if problem.advice.private is None else solution.scores + problem.advice.private
    doubts = 1 - softmax(scores, matching_temperature(scores, estimate_accuracy(solution).mean)).max(axis=1)
    ripeness = max(problem.shots / (problem.shots + RIPE_SHOTS), float(problem.say.sum()) / 2)
    return (doubts + 0.01) ** (2 * ripeness)
