"""What a transfer report found, as tables and a plot."""

from collections.abc import Iterator, Sequence
from typing import Any

from sshda.study.page import Result, file_names
from sshda.study.plots.scores import TransferDisplay
from sshda.study.scores import ACCURACY
from sshda.study.tables import Cell, Table, difference_cell, recall_cell, score_cell
from sshda.study.verdict import REAL, Verdict


class TransferReport(Verdict, Result):
    """What `sshda.transfer_report` found. `print` and notebooks show it, and `write` saves it with its plot.

    Attributes
    ----------
    verdict : str
        "helped", "hurt", "no useful gain" (under one point), "gain, but no proof of transfer", or "too few labels to
        tell".
    explanation : str
    gain : Estimate
        What the real source adds over no source; over noise, if the method needs a source.
    accuracies, gains : dict of Estimate
        The accuracy of the real source and of each control, and the real source's lead over each control.
    links : dict of LinkWorth
        What each kind of link that the method found is worth.
    shuffles, shuffles_beaten : int
        The wrong namings that were tried, and how many scored below the real one.
    scoring : list of str
        The scores that are shown. Gains and the verdict are in the first.
    method : str
    shots : int
    inputs, failures, notes : list of str
    """

    FILES = file_names("report")

    def __init__(self, *verdict: Any, shots: int, is_uneven: bool, inputs: list[str], notes: list[str]) -> None:
        super().__init__(*verdict)
        self.shots, self._is_uneven, self.inputs, self.notes = shots, is_uneven, inputs, notes

    def table(self) -> Table:
        """Each arm's scores, and the real source's lead over it in the first."""
        cell, trials = self._cell, len(self._cell.splits)
        rows = []
        for arm, names in self._arms.items():
            first, *others = (
                score_cell(cell.score(each, names), trials, cell.scores[each].digits) for each in self.scoring
            )
            lead = Cell("", {}) if arm == REAL else difference_cell(self.gains[arm], trials, self.score_kind.digits)
            rows.append([first, lead, *others])
        title = (
            f"{self.method}, {self.shots} labelled per class, {trials} splits: ± standard error, and (95 % interval)"
        )
        label, *labels = (cell.scores[each].label for each in self.scoring)
        return Table(title, "fitted with", list(self._arms), [label, "lead of the real source", *labels], rows)

    def link_table(self) -> Table:
        """Each kind of link: how far it is trusted, what it gives alone, and what it adds to the others."""
        trials, digits = len(self._cell.splits), self.score_kind.digits
        rows = [
            [Cell(f"{trust:.2f}", {"mean": trust}), *(difference_cell(each, trials, digits) for each in (alone, added))]
            for trust, alone, added, _ in self.links.values()
        ]
        title = f"What each link is worth in {self.score_kind.label} (95 % interval)"
        columns = ["trust", f"alone, over {self._baseline}", "added to the other links"]
        return Table(title, "link", list(self.links), columns, rows)

    def recalls(self) -> Table:
        """The percentage of each class's test rows that each arm labels correctly."""
        classes = self._cell.classes.tolist()
        rows = [
            [recall_cell(self._cell.recall(code, names)) for code in range(len(classes))]
            for names in self._arms.values()
        ]
        title = "Recall of each class (%) ± standard error"
        return Table(title, "fitted with", list(self._arms), list(map(str, classes)), rows)

    def _opening(self) -> tuple[str, str]:
        return f"Did the source help? Verdict: {self.verdict}", self.explanation

    def _tables(self) -> list[Table]:
        shown = {self.table: self._arms, self.link_table: self.links, self.recalls: self._arms and self._is_uneven}
        return [table() for table, is_shown in shown.items() if is_shown]

    def _remarks(self) -> list[str]:
        return [f"In a typical split, {each.description}" for each in self.links.values()] + super()._remarks()

    def _displays(self) -> Iterator[Any]:
        if self.gains:
            yield TransferDisplay(self)

    def _records(self) -> Iterator[Sequence[Any]]:
        scorings = list(dict.fromkeys([ACCURACY, *self.scoring]))
        yield "method", "trial", *scorings, "seconds", "error"
        yield from self._cell.records(scorings)
