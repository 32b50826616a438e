"""Did my source help?"""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.semi_supervised import LabelSpreading

from sshda.source import Source
from sshda.study.controls import Noise, NoSource, renamings
from sshda.study.intervals import Estimate, allow_for_luck
from sshda.study.page import Result, file_names
from sshda.study.plots import TransferDisplay
from sshda.study.splits import Pool, Task, check_count
from sshda.study.tables import Cell, Table, accuracy_cell, difference_cell, interval_text
from sshda.study.trials import RECORD_FIELDS, Runner, Trials, failure_messages
from sshda.study.variants import Variant, default_name, innermost, make_variant, takes_source

REAL, SHUFFLED, NOISE, NONE = "real source", "shuffled class names", "noise", "no source"
SVM, SPREADING = "SVM, target only", "label spreading, target only"

SHUFFLES = 23
"""The real names are the best of 24 by luck in 4.2 % of runs. Four classes have just this many namings."""
_FIRST_DRAWS = 5
_USEFUL_GAIN = 1.0


def transfer_report(
    X: Any,
    y: Any,
    *,
    source: Source | list[Source],
    method: Any = "autohda",
    shots: int | None = None,
    trials: int = 20,
    paired: Any = "auto",
    source_rows: int | None = None,
    test_rows: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    verbose: bool = False,
) -> "TransferReport":
    """Test whether a source helps, against controls on the same splits.

    A method can beat a supervised baseline through the unlabelled target rows alone. So it is fitted with the real
    source, with that source's class names shuffled, with noise and with no source, beside a target-only SVM and label
    spreading. The verdict is "helped" only if both of these hold:

    1. the 95 % interval of the gain over no source lies above zero (over noise, if the method needs a source);
    2. the real class names score higher than each of 23 shuffles.

    The second is an exact permutation test. The names of an unrelated source are as arbitrary as any shuffle of them,
    so it passes with probability at most 1/24, whatever the method, the data and the overlap of the splits.

    The cost is 14 fits a trial, and 18 more if the source passes the first test and beats the first five shuffles.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features)
    y : array-like of shape (n_rows,)
        The target's labels, for all rows or some.
    source : Source or list of Source
        Several are judged together.
    method : str or estimator, default="autohda"
    shots : int, optional
        Labelled rows per class in each fit; the others are the test. By default two thirds of a typical class's labels,
        and at most 3 if every row is labelled.
    trials : int, default=20
    paired, source_rows, test_rows, checkpoint, n_jobs, random_state, verbose
        As in `sshda.compare`.

    Returns
    -------
    TransferReport

    Examples
    --------
    >>> from sshda.datasets import load_digit_views
    >>> data = load_digit_views(shots=1)
    >>> transfer_report(data.X, data.y, source=data.source).verdict
    'too few labels to tell'
    """
    if source is None:
        raise ValueError("transfer_report needs a source to judge, so source cannot be None.")
    pool = Pool(Task(X, y, source, paired), source_rows, test_rows, random_state)
    check_count(trials, "trials", least=2)
    real = make_variant(method)
    core = innermost(real.estimator)[0]
    if not takes_source(core) or isinstance(real.control, NoSource):
        raise ValueError(f"method must learn from a source, and {default_name(real)} takes none.")
    if shots is None and pool.label_counts.max() < 2:
        return TransferReport(Trials([]), {}, default_name(real), 1, pool.notes)
    shots = _usual_shots(pool) if shots is None else shots
    notes = pool.notes + pool.check_shots(shots)

    cell = Trials([pool.split(shots, trial) for trial in range(trials)])
    runner = Runner(checkpoint, n_jobs, verbose)
    arms: dict[str, list[str]] = {arm: [] for arm in (REAL, SHUFFLED, NOISE, NONE, SVM, SPREADING)}

    def run(new: dict[str, list[Variant]]) -> None:
        variants = {}
        for arm, members in new.items():
            for variant in members:
                arms[arm].append(f"{arm} {len(arms[arm]) + 1}" if arm in (SHUFFLED, NOISE) else arm)
                variants[arms[arm][-1]] = variant
        runner.run([(pool, cell)], variants)

    run({REAL: [real]})
    failure_messages([cell])  # nothing can be said of a method that never fits
    present = np.unique(np.concatenate([each.y for each in pool.sources]))
    names = renamings(present, len(pool.classes), SHUFFLES, np.random.default_rng([random_state, *b"names"]))
    shuffled = [Variant(real.estimator, each) for each in names]
    neighbors = min(10, *(len(split.target) for split in cell.splits))
    run(
        {
            SHUFFLED: shuffled[:_FIRST_DRAWS],
            NOISE: [Variant(real.estimator, Noise((random_state, *b"noise", draw))) for draw in range(_FIRST_DRAWS)],
            NONE: [Variant(real.estimator, NoSource())] if getattr(core, "_fits_without_source", True) else [],
            SVM: [Variant(make_variant("svmt").estimator, NoSource())],
            SPREADING: [Variant(LabelSpreading(kernel="knn", n_neighbors=neighbors, alpha=0.8, max_iter=1000))],
        }
    )
    report = TransferReport(cell, arms, default_name(real), shots, notes)
    if len(shuffled) > _FIRST_DRAWS and report.gain.low > 0 and report.shuffles_beaten == _FIRST_DRAWS:
        run({SHUFFLED: shuffled[_FIRST_DRAWS:]})
        report = TransferReport(cell, arms, default_name(real), shots, notes)
    return report


class TransferReport(Result):
    """What `sshda.transfer_report` found. `print` shows it, and `write` saves it with its plot.

    Attributes
    ----------
    verdict : str
        "helped", "hurt", "no useful gain" (under one point), "gain, but no proof of transfer", or "too few labels to
        tell".
    explanation : str
    gain : Estimate
        The points that the real source adds over no source; over noise, if the method needs a source.
    accuracies, gains : dict of Estimate
        The accuracy of the real source and of each control, and the real source's lead over each control.
    shuffles, shuffles_beaten : int
        The wrong namings that were tried, and how many scored below the real one.
    method : str
    shots : int
    failures, notes : list of str
    """

    FILES = file_names("report")

    def __init__(self, cell: Trials, arms: dict[str, list[str]], method: str, shots: int, notes: list[str]) -> None:
        self._cell, self.method, self.shots, self.notes = cell, method, shots, notes
        self.failures = failure_messages([cell])
        self.accuracies = {arm: cell.accuracy(names) for arm, names in arms.items() if names}
        leads = {arm: [cell.accuracy([REAL], [name]).mean for name in arms[arm]] for arm in self.accuracies}
        self.gains = {
            arm: allow_for_luck(cell.accuracy([REAL], arms[arm]), leads[arm]) for arm in self.accuracies if arm != REAL
        }
        self.shuffles = len(leads.get(SHUFFLED, []))
        self.shuffles_beaten = sum(lead > 1e-9 for lead in leads.get(SHUFFLED, []))  # a tie may be off by rounding
        baseline = NONE if self.gains.get(NONE, Estimate()).trials else NOISE
        self.gain = self.gains.get(baseline, Estimate())
        self.verdict, self.explanation = self._judge(baseline)

    def table(self) -> Table:
        """Each arm's accuracy, and the real source's lead over it."""
        trials = len(self._cell.splits)
        cells = [
            (accuracy_cell(accuracy, trials), Cell("", {}) if arm == REAL else difference_cell(self.gains[arm], trials))
            for arm, accuracy in self.accuracies.items()
        ]
        title = (
            f"{self.method}, {self.shots} labelled per class, {trials} splits: ± standard error, and (95 % interval)"
        )
        columns = ["accuracy (%)", "lead of the real source"]
        return Table(title, "fitted with", list(self.accuracies), columns, cells)

    def _judge(self, baseline: str) -> tuple[str, str]:
        gain = self.gain
        if not self.accuracies:
            return (
                "too few labels to tell",
                "No class has a labelled row to spare for testing. Label at least two rows of each class.",
            )
        if gain.trials < 2:
            raise RuntimeError(f"Too few fits succeeded to judge the source. {self.failures[0]}")
        found = f"Against {baseline}, the source changed the accuracy of {self.method} by {interval_text(gain)} points."
        if gain.low > 0 and self.shuffles_beaten == SHUFFLES:
            return "helped", (
                f"{found} Its own class names beat all {SHUFFLES} shuffles of them, which an unrelated source does "
                "in under 5 % of runs."
            )
        if gain.low > 0:
            doubt = (
                f"{self.shuffles - self.shuffles_beaten} of {self.shuffles} shuffles of its class names did no worse"
                if self.shuffles_beaten < self.shuffles
                else "with fewer than four classes there are too few ways to shuffle their names to rule out luck"
            )
            return "gain, but no proof of transfer", f"{found} But {doubt}, so an unrelated source might do as well."
        if gain.high < 0:
            return "hurt", f"{found} Fit without it."
        if gain.high < _USEFUL_GAIN:
            return "no useful gain", f"{found} Any gain is under one point."
        remedy = "Raise trials, or label" if gain.trial_error > 0.7 * gain.standard_error else "Label"
        return "too few labels to tell", f"{found} That allows both a useful gain and none. {remedy} more rows."

    def _opening(self) -> tuple[str, str]:
        return f"Did the source help? Verdict: {self.verdict}", self.explanation

    def _tables(self) -> list[Table]:
        return [self.table()] if self.accuracies else []

    def _displays(self) -> Iterator[Any]:
        if self.gains:
            yield TransferDisplay(self)

    def _records(self) -> Iterator[Sequence[Any]]:
        yield RECORD_FIELDS
        yield from self._cell.records()


def _usual_shots(pool: Pool) -> int:
    """A partly labelled target is judged near the number of labels that its owner has."""
    shots = max(1, 2 * int(np.median(pool.label_counts)) // 3)
    return min(shots, 3) if pool.target.labeled.all() else shots
