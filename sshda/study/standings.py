"""The numbers of a comparison."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata, wilcoxon

from sshda.study.intervals import Estimate
from sshda.study.scores import Score
from sshda.study.splits import PER_CLASS, RANDOM
from sshda.study.trials import Trials
from sshda.study.variants import Setting

GIVEN = "given"
"""The `draw` of a comparison on given splits, whose only number of `shots` is 0."""

_TIE = 1e-9  # equal scores may differ by rounding


class Rank(NamedTuple):
    """One method over several tasks. The last four set it against the reference."""

    mean_rank: float
    wins: int
    ties: int
    losses: int
    p_value: float


class Standings:
    """Every method's score on every task, at every number of labels.

    `scoring` names the scores that are shown, and `default` the one that a method gives when asked for none.
    """

    def __init__(
        self,
        cells: dict[tuple[str, int], Trials],
        settings: dict[str, Setting],
        scoring: list[str],
        default: str,
        draw: str,
    ) -> None:
        self._cells, self._first, self._default = cells, next(iter(cells.values())), default
        self.methods, self.trials = list(self._first.fits), max(len(cell.splits) for cell in cells.values())
        self.tasks = list(dict.fromkeys(task for task, _ in cells))
        self.shots = sorted({shots for _, shots in cells})
        self.settings, self.scoring, self.draw = settings, scoring, draw

    def accuracy(self, method: str, shots: int | None = None, task: str | None = None) -> Estimate:
        """Percent of test rows labelled correctly. `shots` and `task` may be left out where there is only one."""
        return self.score(method, shots, task, scoring="accuracy")

    def score(
        self, method: str, shots: int | None = None, task: str | None = None, *, scoring: str | None = None
    ) -> Estimate:
        """One of the scores. By default, the first that `compare` was given, or else accuracy."""
        return self._cell(shots, task).score(self._scoring(scoring), [self._name(method)])

    def difference(
        self,
        method: str,
        reference: str,
        shots: int | None = None,
        task: str | None = None,
        *,
        scoring: str | None = None,
    ) -> Estimate:
        """By how much `method` leads `reference`, paired by split and by row."""
        return self._cell(shots, task).score(self._scoring(scoring), [self._name(method)], [self._name(reference)])

    def score_kind(self, scoring: str | None = None) -> Score:
        """How a score is named and printed."""
        return self._first.scores[self._scoring(scoring)]

    def labels_text(self, shots: int) -> str:
        """How the tables name a number of labels."""
        return {PER_CLASS: f"{shots} per class", RANDOM: f"{shots} per class at random"}.get(self.draw, "given splits")

    def _ranks(self, shots: int, scoring: str, reference: str | None) -> tuple[dict[str, Rank], str]:
        """With Wilcoxon's signed-rank test over the tasks, and Holm's correction. A method that failed comes last.

        Without a `reference`, it is the method of best rank. Since that is chosen on the results, the correction is
        then for all pairs.
        """
        scores = np.array(
            [[self.score(name, shots, task, scoring=scoring).mean for task in self.tasks] for name in self.methods]
        )
        scores = np.where(np.isnan(scores), np.nanmin(scores, initial=0) - 1, np.round(scores / _TIE) * _TIE)
        ranks = rankdata(-scores, axis=0).mean(axis=1)
        chosen = int(ranks.argmin()) if reference is None else self.methods.index(self._name(reference))
        pairs = [pair for pair in combinations(range(len(ranks)), 2) if reference is None or chosen in pair]
        leads = [scores[first] - scores[second] for first, second in pairs]
        corrected = holm(np.array([wilcoxon(lead[lead != 0]).pvalue if lead.any() else 1 for lead in leads]))
        p_values = {sum(pair) - chosen: p for pair, p in zip(pairs, corrected.tolist(), strict=True) if chosen in pair}
        result = {}
        for index in ranks.argsort(kind="stable").tolist():
            losses, ties, wins = np.bincount(
                np.sign(scores[index] - scores[chosen]).astype(int) + 1, minlength=3
            ).tolist()
            result[self.methods[index]] = Rank(float(ranks[index]), wins, ties, losses, p_values.get(index, np.nan))
        return result, self.methods[chosen]

    def _scoring(self, scoring: str | None) -> str:
        if scoring is not None and scoring not in self._first.scores:
            raise ValueError(f"{scoring!r} is not among the scores: {list(self._first.scores)}.")
        return scoring or self._default

    def _name(self, method: str) -> str:
        matches = [method] if method in self.methods else [n for n in self.methods if n.lower() == method.lower()]
        if len(matches) != 1:
            raise ValueError(f"{method!r} is not among the methods compared: {self.methods}.")
        return matches[0]

    def _cell(self, shots: int | None, task: str | None) -> Trials:
        matches = [cell for key, cell in self._cells.items() if task in (None, key[0]) and shots in (None, key[1])]
        if len(matches) != 1:
            tasks = f" and task from {self.tasks}" if self.tasks != [""] else ""
            raise ValueError(f"Choose shots from {self.shots}{tasks}.")
        return matches[0]


def holm(p_values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each p-value, corrected so that the chance of any false finding among them all is held."""
    order, corrected = p_values.argsort(), np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected
