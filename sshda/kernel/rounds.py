"""KHDA's pseudo-label loop, which is the same for every solver."""

from functools import reduce

import numpy as np

from sshda._native import core
from sshda.kernel.system import System
from sshda.labels import UNLABELED, Codes
from sshda.validation import Floats


class Rounds:
    """The state of Algorithm 1: the pseudo-labels of the combined classifier and of h*, and the solutions for them."""

    def __init__(
        self, system: System, source: "core.SourceTerms | None", rho: float, names: list[str], first_scores: Floats
    ) -> None:
        self._system, self._source, self._rho, self._names = system, source, rho, names
        self._unlabeled = ~system.domain.labeled
        self._labels = self._pseudo_labels(first_scores)
        self._solved: dict[str, core._Labeling] = {}
        self.is_fixed = False

    def advance(self, tol: float) -> int:
        """Run one round, and return how many pseudo-labels it changed."""
        if not self._solved:
            labeled, first = self._system.solve([self._system.domain.y, self._labels], [None, None], tol)
            self._solved = {"labeled": labeled, "h": first, "h_tilde": first}
        self.classifiers: dict[str, core._Classifier] = {}
        self.scores: dict[str, Floats] = {}
        wanted = {"h": self._labels}
        if self._source is not None:
            self._solved["h_star"] = self._solved["h_tilde"]
            wanted["h_tilde"] = self._pseudo_labels(self._evaluate("h_star"))
        changed = {name: labels for name, labels in wanted.items() if (labels != self._solved[name].labels).any()}
        self._solve(changed, tol)
        labels = self._pseudo_labels(self._combine())
        count = int(np.count_nonzero(labels != self._labels))
        self._labels, self.is_fixed = labels, count == 0 and "h_tilde" not in changed
        return count

    def refine(self, tol: float) -> None:
        """Solve the last round's systems more exactly."""
        self._solve({name: self._solved[name].labels for name in ["labeled", *self._names]}, tol)
        self.scores = {}
        self._combine()

    def _solve(self, labels: dict[str, Codes], tol: float) -> None:
        if labels:
            solutions = self._system.solve(list(labels.values()), [self._solved[name] for name in labels], tol)
            self._solved.update(zip(labels, solutions, strict=True))

    def _evaluate(self, name: str) -> Floats:
        if name not in self.scores:
            source = self._source if name == "h_star" else None
            classifier = self._system.native.Classifier(self._solved["labeled"], self._solved[name], source, self._rho)
            self.classifiers[name], self.scores[name] = classifier, classifier.scores(self._system.settings.threads)
        return self.scores[name]

    def _combine(self) -> Floats:
        """Equation (35)."""
        self.scores = {name: self._evaluate(name) for name in self._names}
        self.classifiers = {name: self.classifiers[name] for name in self._names}
        return reduce(np.maximum, self.scores.values())

    def _pseudo_labels(self, scores: Floats) -> Codes:
        return np.where(self._unlabeled, scores.argmax(axis=1), UNLABELED)
