"""What a comparison found, as tables and plots."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from sshda.labels import listed
from sshda.study.page import Result, file_names
from sshda.study.plots.scores import AccuracyDisplay, SensitivityDisplay
from sshda.study.scores import ACCURACY
from sshda.study.standings import Standings
from sshda.study.tables import Cell, Table, difference_cell, recall_cell, score_cell
from sshda.study.trials import Trials, failure_messages

_LEVEL = 0.05


class Comparison(Standings, Result):
    """What `sshda.compare` found. `print` and notebooks show its tables, and `write` saves them with their plots.

    Where a method takes `scoring`, the default is the first that `compare` was given, or else accuracy. Where a table
    takes `shots`, it is limited to that number of labels.

    Attributes
    ----------
    methods : list of str
        As the tables name them.
    tasks : list of str
        `[""]` for a single data set.
    shots : list of int
        `[0]` for given splits.
    trials : int
    scoring : list of str
        The scores that are shown, the leading one first.
    settings : dict
        The method, parameter and value behind each name that a sweep added.
    received : dict
        What each method's `fit` was given, in words.
    inputs, failures, notes : list of str
    """

    FILES = file_names("comparison")

    def __init__(
        self, *standings: Any, received: dict[str, str], uneven: list[str], inputs: list[str], notes: list[str]
    ) -> None:
        """`uneven` names the tasks whose recalls are shown."""
        super().__init__(*standings)
        self.received, self._uneven, self.inputs = received, uneven, inputs
        self.failures = failure_messages(list(self._cells.values()))
        self.notes = notes + [
            f"{name} never predicted {listed(missed)} with {self._heading(task, shots)}."
            for (task, shots), cell in self._cells.items()
            for name in self.methods
            if task in uneven and len(missed := cell.never_predicted(name))
        ]
        pairs = math.comb(len(self.methods), 2)
        if len(self.tasks) > 1 and (least := pairs * 2.0 ** (1 - len(self.tasks))) >= _LEVEL:
            self.notes.append(
                f"With {len(self.tasks)} tasks and {len(self.methods)} methods, no corrected p can be under "
                f"{min(least, 1):.2g}. The intervals within each task say more."
            )

    def table(self, *, scoring: str | None = None, shots: int | None = None, over_trials: bool = False) -> Table:
        """A score ± standard error; with `over_trials`, the smaller error of papers, which ignores the finite rows."""
        chosen, kind = self._scoring(scoring), self.score_kind(scoring)
        return self._tabulate(
            f"{kind.heading}{' (%)' * kind.is_percent} ± standard error{' over trials' * over_trials}",
            self.methods,
            shots,
            lambda cell, name: score_cell(cell.score(chosen, [name]), len(cell.splits), kind.digits, over_trials),
            f"{{:.{kind.digits}f}}",
            bold_best=True,
        )

    def differences(
        self, reference: str | None = None, *, scoring: str | None = None, shots: int | None = None
    ) -> Table:
        """Each method's lead over `reference`, with its 95 % interval. The default is SVMt, or else the first."""
        other = self._name(reference or ("SVMt" if "SVMt" in self.methods else self.methods[0]))
        chosen, kind = self._scoring(scoring), self.score_kind(scoring)
        lead = "Points" if chosen == ACCURACY else f"Points of {kind.title}" if kind.is_percent else kind.title
        return self._tabulate(
            f"{lead} above {other} on the same splits (95 % interval)",
            [name for name in self.methods if name != other],
            shots,
            lambda cell, name: difference_cell(cell.score(chosen, [name], [other]), len(cell.splits), kind.digits),
            f"{{:+.{kind.digits}f}}",
        )

    def recalls(self, task: str | None = None) -> Table:
        """The percentage of each class's test rows that each method labels correctly."""
        cells = {shots: self._cell(shots, task) for shots in self.shots}
        classes = cells[self.shots[0]].classes.tolist()
        rows = {
            name if len(cells) == 1 else f"{name}, {self.labels_text(shots)}": [
                recall_cell(cell.recall(code, [name])) for code in range(len(classes))
            ]
            for shots, cell in cells.items()
            for name in self.methods
        }
        title = f"Recall of each class (%){f' in {task}' if task else ''} ± standard error"
        return Table(title, "method", list(rows), list(map(str, classes)), list(rows.values()))

    def ranks(self, reference: str | None = None, shots: int | None = None, *, scoring: str | None = None) -> Table:
        """Each method's mean rank over the tasks, and a paired test against `reference`, by default the best.

        The test is Wilcoxon's signed-rank test on the tasks' mean scores, with Holm's correction: for the methods that
        face a named `reference`, and otherwise for all pairs. The default score is the leading one.
        """
        if len(self.tasks) < 2:
            raise ValueError("Ranks need several tasks. For one, see differences().")
        self._cell(shots, self.tasks[0])
        shots, scoring = self.shots[0] if shots is None else shots, scoring or self.scoring[0]
        ranks, other = self._ranks(shots, scoring, reference)
        cells = []
        for name, (mean, wins, ties, losses, p) in ranks.items():
            record = Cell(f"{wins}/{ties}/{losses}", {"wins": wins, "ties": ties, "losses": losses})
            test = Cell(f"{p:.3f}" if p >= 0.001 else "<0.001", {"p": p}, p < _LEVEL)
            cells.append(
                [Cell(f"{mean:.2f}", {"mean": mean}), *([Cell("", {})] * 2 if name == other else [record, test])]
            )
        title = (
            f"Ranks by {self.score_kind(scoring).title} with {self.labels_text(shots)}, over {len(self.tasks)} tasks, "
            f"and Wilcoxon's test against {other} with Holm's correction"
        )
        return Table(title, "method", list(ranks), ["rank", "wins/ties/losses", "corrected p"], cells)

    def times(self, *, shots: int | None = None) -> Table:
        """Mean seconds to fit and to label the test rows."""

        def seconds(cell: Trials, name: str) -> Cell:
            mean = cell.seconds(name)
            return Cell("failed" if np.isnan(mean) else f"{mean:.3f}", {"mean": mean})

        return self._tabulate("Seconds per fit", self.methods, shots, seconds, "{:.3f}")

    def _tabulate(
        self,
        title: str,
        names: list[str],
        only: int | None,
        fill: Callable[[Trials, str], Cell],
        form: str,
        bold_best: bool = False,
    ) -> Table:
        """With `only` one number of labels, the title says it, and the tasks' names head the columns."""
        columns: dict[str, list[Cell]] = {}
        is_by_task = only is not None and len(self.tasks) > 1
        for shots in self.shots if only is None else [only]:
            group = [(task, [fill(self._cell(shots, task), name) for name in names]) for task in self.tasks]
            if len(group) > 1:
                means = np.mean([[cell.numbers["mean"] for cell in cells] for _, cells in group], axis=0).tolist()
                overall = [Cell("failed" if np.isnan(mean) else form.format(mean), {"mean": mean}) for mean in means]
                group.append(("mean of tasks", overall))
            columns |= {task if is_by_task else self._heading(task, shots): cells for task, cells in group}
        filled = map(_bold_best, columns.values()) if bold_best else columns.values()
        title += f", with {self.labels_text(shots)}" * is_by_task
        return Table(title, "method", names, list(columns), list(zip(*filled, strict=True)))

    def _heading(self, task: str, shots: int) -> str:
        return ", ".join(filter(None, [task, self.labels_text(shots)]))

    def _opening(self) -> tuple[str, str]:
        errors = (
            "Standard errors and intervals allow for the reuse of rows across splits, and hold for this source."
            if self.trials > 1
            else "Standard errors need at least two."
        )
        return "Comparison of methods", f"Scores on rows whose labels were hidden. Trials: {self.trials}. {errors}"

    def _tables(self) -> list[Table]:
        """Several tasks get a table for each number of labels, turned if that makes it narrower."""
        has_tasks, has_rivals = len(self.tasks) > 1, len(self.methods) > 1

        def by_shots(make: Callable[..., Table], **options: Any) -> list[Table]:
            if not has_tasks:
                return [make(**options)]
            tables = [make(shots=shots, **options) for shots in self.shots]
            return [each.transposed("task") if len(self.tasks) > len(self.methods) else each for each in tables]

        tables = [table for each in self.scoring for table in by_shots(self.table, scoring=each)]
        if has_rivals:
            tables += [self.ranks(shots=shots) for shots in self.shots if has_tasks]
            tables += [table for each in self.scoring for table in by_shots(self.differences, scoring=each)]
        return [*tables, *map(self.recalls, self._uneven), *by_shots(self.times)]

    def _remarks(self) -> list[str]:
        receivers = defaultdict(list)
        for name, received in self.received.items():
            if name not in self.settings:
                receivers[received].append(name)
        return super()._remarks() + [f"{_joined(names)} received {what}." for what, names in receivers.items()]

    def _displays(self) -> Iterator[Any]:
        for task in self.tasks:
            yield AccuracyDisplay(self, task, scoring=self.scoring[0])
        for method, parameter in dict.fromkeys(setting[:2] for setting in self.settings.values()):
            yield SensitivityDisplay(self, parameter, method, scoring=self.scoring[0])

    def _records(self) -> Iterator[Sequence[Any]]:
        scorings = list(dict.fromkeys([ACCURACY, *self.scoring]))
        yield "task", "shots", "method", "trial", *scorings, "seconds", "error"
        yield from ((*key, *record) for key, cell in self._cells.items() for record in cell.records(scorings))


def _joined(names: list[str]) -> str:
    """A name may itself hold a comma."""
    separator = "; " if any("," in name for name in names) else ", "
    return " and ".join(filter(None, [separator.join(names[:-1]), names[-1]]))


def _bold_best(cells: list[Cell]) -> list[Cell]:
    best = np.fmax.reduce([cell.numbers["mean"] for cell in cells])
    return [cell._replace(bold=bool(cell.numbers["mean"] == best)) for cell in cells]
