"""What the fits of a transfer report say of the source."""

from typing import NamedTuple

from sshda.runtime.options import option
from sshda.study.intervals import Estimate, allow_for_luck
from sshda.study.scores import ACCURACY
from sshda.study.tables import interval_text
from sshda.study.trials import Trials, failure_messages

REAL, SHUFFLED, NOISE, NONE = "real source", "shuffled class names", "noise", "no source"
SCRAMBLED = "shuffled classes, columns and ids"
SVM, SPREADING, POOLED = "SVM, target only", "label spreading, target only", "trees on the shared columns"

SHUFFLES = 23
"""The real names are the best of 24 by luck in 4.2 % of runs. Four classes have just this many namings."""
_USEFUL_GAIN = 0.01  # of a score whose best is 1


class LinkWorth(NamedTuple):
    """What one kind of link is worth to the method.

    Attributes
    ----------
    trust : float
        From 0 to 1, in the mean over the trials. Of several sources, the most trusted counts.
    alone : Estimate
        The lead of a fit that may use only this kind, over no source.
    added : Estimate
        The lead of the whole fit over one that may use every other kind.
    description : str
        The method's own words for it, in the trial of median trust.
    """

    trust: float
    alone: Estimate
    added: Estimate
    description: str


def found_links(cell: Trials) -> dict[str, tuple[float, str]]:
    """The mean trust and a typical description of each kind of link that the fits with the real source found."""
    fits, found = [fit.links for _, fit in sorted(cell.fits.get(REAL, {}).items()) if fit.answers], {}
    for kind in dict.fromkeys(link[0] for links in fits for link in links):
        of_fits = ([(trust, text) for each, trust, text in links if each == kind] for links in fits)
        best = sorted(max(links) for links in of_fits if links)
        found[kind] = sum(trust for trust, _ in best) / len(fits), best[len(best) // 2][1]
    return found


def links_name(kinds: list[str], found: list[str]) -> str:
    """The name of the fits that may use these `kinds` of link."""
    return REAL if kinds == found else f"links: {', '.join(kinds) or 'none'}"


class Verdict:
    """The scores of the real source and of its controls, and what follows from them.

    `arms` names the fits in `cell` that make up each control. The verdict rests on the first of `scoring`.
    """

    def __init__(self, cell: Trials, arms: dict[str, list[str]], scoring: list[str], method: str) -> None:
        self._cell, self._arms = cell, {arm: names for arm, names in arms.items() if names}
        self.method, self.scoring, self.score_kind = method, scoring, cell.scores[scoring[0]]
        self.failures = failure_messages([cell])
        self.accuracies = {arm: cell.score(ACCURACY, names) for arm, names in self._arms.items()}
        leads = {arm: [self._lead(REAL, [name]).mean for name in names] for arm, names in self._arms.items()}
        self.gains = {
            arm: allow_for_luck(self._lead(REAL, names), leads[arm]) for arm, names in self._arms.items() if arm != REAL
        }
        shuffled = leads.get(SHUFFLED, []) + leads.get(SCRAMBLED, [])
        self.shuffles = len(shuffled)
        self.shuffles_beaten = sum(lead > 1e-9 for lead in shuffled)  # a tie may be off by rounding
        self._baseline = NONE if self.gains.get(NONE, Estimate()).trials else NOISE
        self.gain = self.gains.get(self._baseline, Estimate())
        self.links = self._worth_of_links()
        self.verdict, self.explanation = self._judge()

    def _lead(self, name: str, others: list[str]) -> Estimate:
        if not {name, *others} <= self._cell.fits.keys():
            return Estimate()
        return self._cell.score(self.scoring[0], [name], others)

    def _worth_of_links(self) -> dict[str, LinkWorth]:
        found, worth = found_links(self._cell), {}
        for kind, (trust, description) in found.items():
            only, others = (links_name(kinds, list(found)) for kinds in ([kind], [k for k in found if k != kind]))
            alone = self._lead(only, self._arms[self._baseline])
            worth[kind] = LinkWorth(trust, alone, self._lead(REAL, [others]), description)
        return worth

    def _judge(self) -> tuple[str, str]:
        gain, kind = self.gain, self.score_kind
        if not self.accuracies:
            return (
                "too few labels to tell",
                "No class has a labelled row to spare for testing. Label at least two rows of each class.",
            )
        if gain.trials < 2:
            raise RuntimeError(f"Too few fits succeeded to judge the source. {self.failures[0]}")
        change = interval_text(gain, kind.digits) + " points" * kind.is_percent
        found = f"Against {self._baseline}, the source changed the {kind.title} of {self.method} by {change}."
        names = "names for classes, columns and rows" if SCRAMBLED in self._arms else "class names"
        if gain.low > 0 and self.shuffles_beaten == SHUFFLES:
            return "helped", (
                f"{found} Its own {names} beat all {SHUFFLES} shuffles of them, which an unrelated source does "
                "in under 5 % of runs."
            )
        if gain.low > 0:
            doubt = (
                f"{self.shuffles - self.shuffles_beaten} of {self.shuffles} shuffles of its {names} did no worse"
                if self.shuffles_beaten < self.shuffles
                else "with fewer than four classes, and no column or id that links it, there are too few ways to "
                "shuffle its names to rule out luck"
            )
            return "gain, but no proof of transfer", f"{found} But {doubt}, so an unrelated source might do as well."
        if gain.high < 0:
            return "hurt", f"{found} Fit without it."
        if gain.high < _USEFUL_GAIN * kind.unit:
            return "no useful gain", f"{found} Any gain is under {'one point' if kind.is_percent else _USEFUL_GAIN}."
        remedy = f"Raise {option('trials')}, or label" if gain.trial_error > 0.7 * gain.standard_error else "Label"
        return "too few labels to tell", f"{found} That allows both a useful gain and none. {remedy} more rows."
