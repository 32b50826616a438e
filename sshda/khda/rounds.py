"""KHDA's pseudo-label loop, which is the same for every solver."""

from functools import reduce

import numpy as np

from sshda._native import core
from sshda.domain import Floats
from sshda.khda.system import System
from sshda.labels import UNLABELED, Codes


class Rounds:
    """The state of Algorithm 1. After each round, `classifiers` and their `scores` hold those that `names` lists."""

    def __init__(
        self, system: System, source: "core.SourceTerms | None", rho: float, names: list[str], first_scores: Floats
    ) -> None:
        self._system, self._source, self._rho, self._names = system, source, rho, names
        self._unlabeled = ~system.domain.labeled
        self._labels = self._pseudo_labels(first_scores)
        self._solved: dict[str, core._Labeling] = {}  # the pseudo-labels behind each classifier
        self.is_fixed = False

    def advance(self, tol: float) -> int:
        """Run one round, and return how many pseudo-labels it changed."""
        if not self._solved:
            self._labeled, first = self._system.solve([self._system.domain.y, self._labels], [None, None], tol)
            self._solved = {"h": first, "h_tilde": first}
        known = list(self._solved.values())
        self.classifiers: dict[str, core._Classifier] = {}
        self.scores: dict[str, Floats] = {}
        wanted = {"h": self._labels}
        if self._source is not None:
            self._solved["h_star"] = self._solved["h_tilde"]
            wanted["h_tilde"] = self._pseudo_labels(self._evaluate("h_star"))
        self._solve_from_nearest(wanted, known, tol)
        labels = self._pseudo_labels(self._combine())
        changed, self._labels = int(np.count_nonzero(labels != self._labels)), labels
        star_is_fixed = self._source is None or np.array_equal(wanted["h_tilde"], self._solved["h_star"].labels)
        self.is_fixed = changed == 0 and star_is_fixed
        return changed

    def refine(self, tol: float) -> None:
        """Solve the last round's systems more exactly."""
        starts = [self._labeled, *(self._solved[name] for name in self._names)]
        self._labeled, *solutions = self._system.solve([each.labels for each in starts], starts, tol)
        self._solved.update(zip(self._names, solutions, strict=True))
        self.scores = {}
        self._combine()

    def _solve_from_nearest(self, wanted: dict[str, Codes], known: list["core._Labeling"], tol: float) -> None:
        """Labels often return to what they were two rounds ago, and then there is nothing to solve."""
        changed = []
        for name, labels in wanted.items():
            differences = [np.count_nonzero(each.labels != labels) for each in known]
            self._solved[name] = known[differences.index(min(differences))]
            if min(differences):
                changed.append(name)
        if changed:
            solutions = self._system.solve([wanted[n] for n in changed], [self._solved[n] for n in changed], tol)
            self._solved.update(zip(changed, solutions, strict=True))

    def _evaluate(self, name: str) -> Floats:
        if name not in self.scores:
            source = self._source if name == "h_star" else None
            self.classifiers[name] = self._system.native.Classifier(
                self._labeled, self._solved[name], source, self._system.risk, self._rho
            )
            self.scores[name] = self.classifiers[name].scores(self._system.settings.threads)
        return self.scores[name]

    def _combine(self) -> Floats:
        """Equation (35)."""
        self.scores = {name: self._evaluate(name) for name in self._names}
        self.classifiers = {name: self.classifiers[name] for name in self._names}
        return reduce(np.maximum, self.scores.values())

    def _pseudo_labels(self, scores: Floats) -> Codes:
        return np.where(self._unlabeled, scores.argmax(axis=1), UNLABELED)
