"""Scores, each as a value for every test row.

The values' mean is the score, and their scatter shows how far it rests on these rows. So one formula gives every
score, and every paired difference, its standard error.
"""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils.metaestimators import available_if

from sshda.domain import Floats
from sshda.labels import UNLABELED, Codes, one_hot
from sshda.runtime.options import option
from sshda.study.pairing import Rows
from sshda.study.pool import Pool

ACCURACY, BALANCED = "accuracy", "balanced_accuracy"
GROUPS = 10
"""A scorer is run again without each of this many groups of rows."""
_UNEVEN = 2  # the largest class over the smallest
_BINARY = ("f1", "precision", "recall", "jaccard", "average_precision", "neg_brier_score", "positive_likelihood_ratio")


class Answers(NamedTuple):
    """What one fit said of the test rows. `confidence` has a column for each class, from the method named `kind`."""

    predicted: Codes
    confidence: Floats | None = None
    kind: str = ""


@dataclass(frozen=True)
class Score:
    """Accuracy, and the base of the other scores."""

    title: str = "accuracy"
    is_percent: bool = True
    needs_confidence: bool = False

    @property
    def label(self) -> str:
        return f"{self.title} (%)" if self.is_percent else self.title

    @property
    def heading(self) -> str:
        """To begin a title with. A scorer's name keeps its case."""
        return self.title.capitalize() if self.is_percent else self.title

    @property
    def unit(self) -> int:
        return 100 if self.is_percent else 1

    @property
    def digits(self) -> int:
        return 1 if self.is_percent else 3

    def values(self, answers: Answers, truth: Codes, rows: Rows) -> Floats:
        return (answers.predicted == truth).astype(np.float64)

    def miss(self, truth: Codes) -> float:
        """The most by which one wrong answer lowers the sum of the values."""
        return 1.0


@dataclass(frozen=True)
class Balanced(Score):
    """The mean of the classes' recalls."""

    title: str = "balanced accuracy"

    def values(self, answers: Answers, truth: Codes, rows: Rows) -> Floats:
        correct = super().values(answers, truth, rows)
        _, codes, sizes = np.unique(truth, return_inverse=True, return_counts=True)
        recalls = np.bincount(codes, correct) / sizes
        return recalls.mean() + (correct - recalls[codes]) * len(truth) / (len(sizes) * sizes[codes])

    def miss(self, truth: Codes) -> float:
        sizes = np.unique(truth, return_counts=True)[1]
        return len(truth) / (len(sizes) * sizes.min())


@dataclass(frozen=True, eq=False, kw_only=True)
class Scorer(Score):
    """A scikit-learn scorer, to which class c is `names[c]`. The values come from a jackknife over `groups` of rows."""

    scorer: Callable[..., float]
    names: NDArray[Any]
    groups: NDArray[np.int8]

    def values(self, answers: Answers, truth: Codes, rows: Rows) -> Floats:
        # To a scorer, a class that the target lacks is some wrong one that it has.
        is_known = (answers.predicted != UNLABELED) & (answers.predicted < len(self.names))
        predicted = np.where(is_known, answers.predicted, (truth + 1) % len(self.names))
        replay, groups = _Replay(answers._replace(predicted=predicted), self.names), self.groups[rows]
        whole = self.run(replay, truth, np.arange(len(truth)))
        if not np.isfinite(whole):
            raise ValueError("It is not a finite number on these test rows.")
        values = np.zeros(len(truth))
        for group in np.unique(groups):
            others = np.flatnonzero(groups != group)
            try:
                change = whole - self.run(replay, truth, others)
            except ValueError:  # as when the group holds the last row of a class
                continue
            if np.isfinite(change):
                values[groups == group] = change * len(others) / (len(truth) - len(others)) ** 0.5
        return whole + values - values.mean()

    def run(self, replay: Any, truth: Codes, rows: Rows) -> float:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as that a class was never predicted, which the notes say
            return float(self.scorer(replay, rows[:, None], self.names[truth[rows]]))


class _Replay(ClassifierMixin, BaseEstimator):
    """Stands in for a fitted model, whose `X` is a column of positions among the recorded answers."""

    def __init__(self, answers: Answers, names: NDArray[Any]) -> None:
        self.answers, self.names, self.classes_, self.was_asked_for_confidence = answers, names, np.sort(names), False

    def predict(self, X: Rows) -> NDArray[Any]:
        return self.names[self.answers.predicted[X[:, 0]]]

    @available_if(lambda self: self.answers.kind == "predict_proba")
    def predict_proba(self, X: Rows) -> Floats:
        return self._confidence(X)

    @available_if(lambda self: self.answers.kind == "decision_function")
    def decision_function(self, X: Rows) -> Floats:
        scores = self._confidence(X)
        return scores[:, 1] - scores[:, 0] if len(self.names) == 2 else scores

    def _confidence(self, X: Rows) -> Floats:
        self.was_asked_for_confidence = True
        return np.asarray(self.answers.confidence)[X[:, 0]][:, self.names.argsort()]


def is_uneven(pool: Pool) -> bool:
    sizes = np.bincount(pool.target.y[pool.target.labeled])
    return bool(sizes.max() > _UNEVEN * sizes.min())


def named_scorers(scoring: Any) -> dict[str, Any]:
    """The names and scorers in a `scoring` argument, in its order."""
    scoring = ACCURACY if scoring is None else scoring
    if not isinstance(scoring, Mapping):
        several = list(scoring) if isinstance(scoring, list | tuple | set) else [scoring]
        scoring = {_name_of(each): each for each in several}
        if len(scoring) < len(several):
            raise ValueError(f"{option('scoring')} names a score twice. Drop one, or name each in a dict.")
    if not scoring:
        raise ValueError(f"{option('scoring')} is empty: name at least one score.")
    for scorer in scoring.values():
        if not callable(scorer) and scorer not in get_scorer_names():
            raise ValueError(
                f"{option('scoring')} takes scikit-learn's scorers, such as {BALANCED}, f1_macro or roc_auc, and "
                f"{scorer!r} is none."
            )
    return {str(name): scorer for name, scorer in scoring.items()}


def make_scores(scorers: dict[str, Any], pool: Pool) -> tuple[dict[str, Score], list[str]]:
    """The scores for one task, with accuracy and balanced accuracy always among them, and notes on them."""
    own = {ACCURACY: Score(), BALANCED: Balanced()}
    scores, notes, classes = dict(own), [], pool.classes[: pool.n_classes]
    for name, scorer in scorers.items():
        if isinstance(scorer, str) and scorer in own:
            scores[name] = own[scorer]
            continue
        names = classes
        if scorer in _BINARY and len(classes) == 2 and classes.tolist() != [0, 1]:
            rarer = np.bincount(pool.target.y[pool.target.labeled]).argmin()
            names = (np.arange(2) == rarer).astype(int)
            notes.append(f"{name} takes the rarer class, {classes.tolist()[rarer]!r}, for the positive one.")
        scores[name] = _tried(name, get_scorer(scorer), names, pool)
    return scores, notes


def _tried(name: str, scorer: Any, names: NDArray[Any], pool: Pool) -> Scorer:
    """A trial on perfect answers shows, before any fit, whether the scorer suits the task and what it asks for."""
    y = pool.target.y
    groups = np.empty(len(y), np.int8)
    groups[np.lexsort((np.random.default_rng(0).random(len(y)), y))] = np.arange(len(y)) % GROUPS
    truth = np.tile(np.arange(len(names)), 2)
    replay = _Replay(Answers(truth, one_hot(truth, len(names)), "predict_proba"), names)
    fields: dict[str, Any] = {"scorer": scorer, "names": names, "groups": groups}
    try:
        Scorer(**fields).run(replay, truth, np.arange(len(truth)))
    except (ValueError, TypeError, AttributeError) as error:
        raise ValueError(f"The score {name} does not suit these {len(names)} classes: {error}") from error
    return Scorer(name, False, replay.was_asked_for_confidence, **fields)


def _name_of(scorer: Any) -> str:
    function = getattr(scorer, "_score_func", scorer)
    return getattr(function, "__name__", str(scorer))
