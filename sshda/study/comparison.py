"""The paper's experimental protocol, on a user's data."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sshda.source import Source
from sshda.study.intervals import Estimate
from sshda.study.page import Result, file_names
from sshda.study.plots import AccuracyDisplay, SensitivityDisplay
from sshda.study.splits import Pool, Task, check_count
from sshda.study.tables import Cell, Table, accuracy_cell, difference_cell
from sshda.study.trials import RECORD_FIELDS, Runner, Trials, failure_messages
from sshda.study.variants import Setting, named_variants, swept

_REQUIRED: Any = object()


def compare(
    X: Any,
    y: Any = None,
    *,
    source: Source | list[Source] | None = _REQUIRED,
    methods: Any = ("autohda", "khda", "svmt"),
    shots: int | Iterable[int] | None = None,
    trials: int = 10,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    paired: Any = "auto",
    source_rows: int | None = None,
    test_rows: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    verbose: bool = False,
) -> "Comparison":
    """Score methods on the same seeded few-label splits.

    Each trial shows every method `shots` labels of each class, hides the other labels, and scores the method on the
    rows whose labels it hid. Those rows, and the rows that never had a label, stay in the fit as unlabelled rows.
    The cost is that of methods × shots × trials fits, and of one copy of a split's rows if it leaves any out.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features), or dict of sshda.study.Task
        The target. For several data sets, pass a dict of tasks by name, and no `y`, `source` or `paired`.
    y : array-like of shape (n_rows,)
        Its labels, for all rows or some.
    source : Source, list of Source or None
    methods : list or dict, default=("autohda", "khda", "svmt")
        Names, estimators or pipelines; a dict's keys name them in the tables. `sshda.study.TargetOnly(method)` fits one
        without the source. scikit-learn's classifiers see the labelled rows, and its semi-supervised ones the target.
    shots : int or list of int, optional
        Labelled rows per class. By default, those of 1, 3 and 5 that leave most classes a row to test on.
    trials : int, default=10
    sweep : dict, optional
        Values to try, one parameter at a time: `{"rho": [0.1, 10]}` for every method that has `rho`, or
        `{"khda.rho": [0.1, 10]}` for one.
    paired : "auto", bool or (target_ids, source_ids), default="auto"
        Which rows describe the same object in both domains; no split puts one in both. True pairs rows by position, and
        "auto" does so if both domains have the same labels in the same order.
    source_rows, test_rows : int, optional
        The most rows of each class that a trial draws for the source, and for testing. By default, all.
    checkpoint : path, optional
        A folder in which each finished fit is kept. A later call reuses those whose data, split, parameters and code
        are the same.
    n_jobs : int, optional
        Fits at a time, as in joblib, whose `parallel_config` chooses the backend.
    random_state : int, default=0
        Seeds the splits. Estimators keep their own.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    Comparison
        A fit that raises an exception is left out, and listed in `failures`.

    References
    ----------
    Fang, Lu, Liu and Zhang (2023). Semi-supervised heterogeneous domain adaptation: theory and algorithms. IEEE
    Transactions on Pattern Analysis and Machine Intelligence 45(1), section 8.

    Examples
    --------
    >>> from sshda.datasets import load_digit_views
    >>> data = load_digit_views()
    >>> result = compare(data.X, data.truth, source=data.source, methods=["khda", "nn1"], shots=3, trials=3)
    >>> result.methods, result.accuracy("KHDA").mean > 50
    (['KHDA', 'NN1'], True)
    """
    pools = {
        name: Pool(task, source_rows, test_rows, random_state) for name, task in _tasks(X, y, source, paired).items()
    }
    check_count(trials, "trials")
    counts = _shots(shots, pools.values())
    notes = [
        f"{name}: {note}" if name else note
        for name, pool in pools.items()
        for note in pool.notes + [note for count in counts for note in pool.check_shots(count)]
    ]
    variants = named_variants(methods)
    if sweep:
        variants |= swept(variants, sweep)
        notes.append("The best value of a sweep is chosen on the test rows, so its accuracy is optimistic.")

    cells = {
        (name, count): Trials([pool.split(count, trial) for trial in range(trials)])
        for count in counts
        for name, pool in pools.items()
    }
    Runner(checkpoint, n_jobs, verbose).run([(pools[name], cell) for (name, _), cell in cells.items()], variants)
    return Comparison(cells, {name: each.setting for name, each in variants.items() if each.setting}, notes)


class Comparison(Result):
    """What `sshda.compare` found. `print` shows its three tables, and `write` saves them with their plots.

    Attributes
    ----------
    methods : list of str
        As the tables name them.
    tasks : list of str
        `[""]` for a single data set.
    shots : list of int
    trials : int
    settings : dict
        The method, parameter and value behind each name that a sweep added.
    failures, notes : list of str
    """

    FILES = file_names("comparison")

    def __init__(self, cells: dict[tuple[str, int], Trials], settings: dict[str, Setting], notes: list[str]) -> None:
        self._cells, first = cells, next(iter(cells.values()))
        self.methods, self.trials = list(first.fits), len(first.splits)
        self.tasks = list(dict.fromkeys(task for task, _ in cells))
        self.shots = sorted({shots for _, shots in cells})
        self.settings, self.notes = settings, notes
        self.failures = failure_messages(list(cells.values()))

    def accuracy(self, method: str, shots: int | None = None, task: str | None = None) -> Estimate:
        """Percent of test rows labelled correctly. `shots` and `task` may be left out where there is only one."""
        return self._cell(shots, task).accuracy([self._name(method)])

    def difference(self, method: str, reference: str, shots: int | None = None, task: str | None = None) -> Estimate:
        """The points by which `method` leads `reference`, paired by split and by row."""
        return self._cell(shots, task).accuracy([self._name(method)], [self._name(reference)])

    def table(self, *, over_trials: bool = False) -> Table:
        """Accuracy ± standard error; with `over_trials`, the smaller error of papers, which ignores the finite rows."""
        title = "Accuracy (%) ± standard error" + (" over trials" if over_trials else "")
        return self._tabulate(
            title,
            self.methods,
            lambda cell, name: accuracy_cell(cell.accuracy([name]), self.trials, over_trials),
            "{:.1f}",
            bold_best=True,
        )

    def differences(self, reference: str | None = None) -> Table:
        """Each method's lead over `reference`, with its 95 % interval. The default is SVMt, or else the first."""
        chosen = self._name(reference or ("SVMt" if "SVMt" in self.methods else self.methods[0]))
        return self._tabulate(
            f"Points above {chosen} on the same splits (95 % interval)",
            [name for name in self.methods if name != chosen],
            lambda cell, name: difference_cell(cell.accuracy([name], [chosen]), self.trials),
            "{:+.1f}",
        )

    def times(self) -> Table:
        """Mean seconds to fit and to label the test rows."""

        def seconds(cell: Trials, name: str) -> Cell:
            mean = cell.seconds(name)
            return Cell("failed" if np.isnan(mean) else f"{mean:.3f}", {"mean": mean})

        return self._tabulate("Seconds per fit", self.methods, seconds, "{:.3f}")

    def _tabulate(
        self, title: str, names: list[str], fill: Callable[[Trials, str], Cell], form: str, bold_best: bool = False
    ) -> Table:
        columns = {}
        for shots in self.shots:
            group = {task: [fill(self._cells[task, shots], name) for name in names] for task in self.tasks}
            for task, cells in group.items():
                columns[f"{task}, {shots} per class" if task else f"{shots} per class"] = cells
            if len(group) > 1:
                means = np.mean([[cell.numbers["mean"] for cell in cells] for cells in group.values()], axis=0)
                columns[f"mean of tasks, {shots} per class"] = [
                    Cell("failed" if np.isnan(mean) else form.format(mean), {"mean": mean}) for mean in means.tolist()
                ]
        filled = map(_bold_best, columns.values()) if bold_best else columns.values()
        return Table(title, "method", names, list(columns), list(zip(*filled, strict=True)))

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

    def _opening(self) -> tuple[str, str]:
        errors = (
            "Standard errors and intervals allow for the reuse of rows across splits, and hold for this source."
            if self.trials > 1
            else "Standard errors need at least two."
        )
        return "Comparison of methods", f"Accuracy on rows whose labels were hidden. Trials: {self.trials}. {errors}"

    def _tables(self) -> list[Table]:
        return [self.table(), *([self.differences()] if len(self.methods) > 1 else []), self.times()]

    def _displays(self) -> Iterator[Any]:
        for task in self.tasks:
            yield AccuracyDisplay(self, task)
        for method, parameter in dict.fromkeys(setting[:2] for setting in self.settings.values()):
            yield SensitivityDisplay(self, parameter, method)

    def _records(self) -> Iterator[Sequence[Any]]:
        yield "task", "shots", *RECORD_FIELDS
        yield from ((*key, *record) for key, cell in self._cells.items() for record in cell.records())


def _tasks(X: Any, y: Any, source: Any, paired: Any) -> dict[str, Task]:
    if isinstance(X, dict) and not hasattr(X, "shape"):
        if not X or not all(isinstance(task, Task) for task in X.values()):
            raise TypeError("A dict of data sets must map each name to sshda.study.Task(X, y, source).")
        if y is not None or source is not _REQUIRED or not (isinstance(paired, str) and paired == "auto"):
            raise ValueError("With a dict of tasks, y, source and paired belong in each Task.")
        return {str(name): task for name, task in X.items()}
    if source is _REQUIRED:
        raise TypeError("compare needs source=Source(X_source, y_source), or source=None for the target alone.")
    return {"": Task(X, y, source, paired)}


def _shots(shots: Any, pools: Iterable[Pool]) -> list[int]:
    if shots is None:
        usual = min(np.median(pool.label_counts) for pool in pools)
        return [count for count in (1, 3, 5) if count == 1 or count < usual]
    several = isinstance(shots, Iterable) and not isinstance(shots, str)
    if not (counts := sorted({check_count(count, "shots") for count in (shots if several else [shots])})):
        raise ValueError("shots is empty: give at least one number of labelled rows per class.")
    return counts


def _bold_best(cells: list[Cell]) -> list[Cell]:
    best = np.fmax.reduce([cell.numbers["mean"] for cell in cells])
    return [cell._replace(bold=bool(cell.numbers["mean"] == best)) for cell in cells]
