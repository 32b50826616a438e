"""Did my source help?"""

import os
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from sshda.labels import Codes
from sshda.source import Source
from sshda.study.controls import Noise, NoSource, renamings, scrambled
from sshda.study.pool import REQUIRED, Pool, named_tasks
from sshda.study.report import TransferReport
from sshda.study.scores import BALANCED, is_uneven, make_scores, named_scorers
from sshda.study.simple import Pooled, Spreading, shared_features
from sshda.study.splits import Splitter, check_count
from sshda.study.trials import Runner, Trials, failure_messages
from sshda.study.variants import Share, Variant, default_name, innermost, make_variant, parameter_path
from sshda.study.verdict import (
    NOISE,
    NONE,
    POOLED,
    REAL,
    SCRAMBLED,
    SHUFFLED,
    SHUFFLES,
    SPREADING,
    SVM,
    Verdict,
    found_links,
    links_name,
)

_FIRST_DRAWS = 5


def transfer_report(
    X: Any,
    y: Any = None,
    *,
    source: Source | list[Source] = REQUIRED,
    ids: Any = None,
    method: Any = "autohda",
    scoring: Any = None,
    shots: int | None = None,
    trials: int = 20,
    paired: Any = "auto",
    scale: Any = "auto",
    source_rows: int | None = None,
    test_rows: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    verbose: bool = False,
) -> TransferReport:
    """Test whether a source helps, against controls on the same splits.

    A method can beat a supervised baseline through the unlabelled target rows alone. So it is fitted with the real
    source, with that source's class names shuffled, with noise and with no source, beside a target-only SVM, label
    spreading, and trees on any shared columns. The verdict is "helped" only if both of these hold:

    1. the 95 % interval of the gain over no source lies above zero (over noise, if the method needs a source);
    2. the real class names score higher than each of 23 shuffles.

    The second is an exact permutation test. The names of an unrelated source are as arbitrary as any shuffle of them,
    so it passes with probability at most 1/24, whatever the method, the data and the overlap of the splits. Two or
    three classes have too few namings, so the names of the source's columns and the ids of its rows are then shuffled
    with them.

    A method that finds links is also fitted with each kind alone and with each left out, to say what each is worth.

    The cost is about 14 fits a trial and two for each kind of link, and 18 more if the source passes the first test and
    beats the first five shuffles.

    Parameters
    ----------
    X : array-like, sparse matrix or data frame of shape (n_rows, n_features), or Task
    y : array-like of shape (n_rows,)
        The target's labels, for all rows or some.
    source : Source or list of Source
        Several are judged together.
    method : str or estimator, default="autohda"
    scoring : str, callable, list or dict, optional
        As in `sshda.compare`. The verdict rests on the first, and by default on accuracy.
    shots : int, optional
        Labelled rows per class in each fit; the others are the test. By default two thirds of a typical class's labels,
        and at most 3 if every row is labelled.
    trials : int, default=20
    ids, paired, scale, source_rows, test_rows, checkpoint, n_jobs, random_state, verbose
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
    task, *others = named_tasks(X, y, source, ids, paired).values()
    if others:
        raise ValueError("transfer_report judges one task at a time.")
    if task.source is None:
        raise ValueError("transfer_report needs a source to judge, so source cannot be None.")
    splitter, scorers, real = (
        Splitter(source_rows, test_rows, random_state),
        named_scorers(scoring),
        make_variant(method),
    )
    check_count(trials, "trials", least=2)
    if real.share not in (Share.SOURCE, Share.LINKS) or isinstance(real.control, NoSource):
        raise ValueError(f"method must learn from a source, and {default_name(real)} takes none.")
    pool = Pool(task, scale)
    scores, notes = make_scores(scorers, pool)
    uneven = scoring is None and is_uneven(pool)
    shown = [*scorers, BALANCED] if uneven else list(scorers)

    counts = splitter.label_counts(pool)
    if shots is None and counts.max() < 2:
        shots, trials = 1, 0
    else:
        shots = _usual_shots(counts, pool) if shots is None else shots
        notes += splitter.check_shots(pool, shots)
    cell = Trials(pool, [splitter.split(pool, shots, trial) for trial in range(trials)], scores)
    fits = _Fits(pool, cell, real, Runner(checkpoint, n_jobs, verbose), splitter, shots)
    if trials:
        fits.make_first()
        first = Verdict(cell, fits.arms, shown, "")
        if first.gain.low > 0 and first.shuffles_beaten == _FIRST_DRAWS:
            fits.shuffle(range(_FIRST_DRAWS, SHUFFLES))
    details: dict[str, Any] = {"shots": shots, "is_uneven": uneven, "inputs": [pool.describe()]}
    return TransferReport(cell, fits.arms, shown, default_name(real), notes=pool.notes + notes, **details)


class _Fits:
    """Adds the fits of a report to `cell`, and keeps their names in `arms`."""

    def __init__(self, pool: Pool, cell: Trials, real: Variant, runner: Runner, splitter: Splitter, shots: int) -> None:
        self.pool, self.cell, self.real, self.runner, self.splitter, self.shots = (
            pool,
            cell,
            real,
            runner,
            splitter,
            shots,
        )
        self.arms: dict[str, list[str]] = defaultdict(list)
        self.features = shared_features(pool.target, pool.sources)
        self.present = np.intersect1d(np.concatenate([each.y for each in pool.sources]), range(pool.n_classes))
        self.namings = renamings(self.present, len(pool.classes), SHUFFLES, self._rng(*b"names"))
        has_links = real.share is Share.LINKS and (len(self.features[0]) or any(pool.pairing.linked))
        self.scrambles = bool(has_links and len(self.namings) < SHUFFLES)

    def make_first(self) -> None:
        estimator, seed = self.real.estimator, self.splitter.random_state
        self._run({REAL: [self.real]})
        failure_messages([self.cell])  # nothing can be said of a method that never fits
        self.shuffle(range(_FIRST_DRAWS))
        can_do_without = getattr(innermost(estimator)[0], "_fits_without_source", True)
        self._run(
            {
                NOISE: [Variant(estimator, Noise((seed, *b"noise", draw))) for draw in range(_FIRST_DRAWS)],
                NONE: [Variant(estimator, NoSource())] if can_do_without else [],
                SVM: [Variant(make_variant("svmt").estimator, NoSource())],
                SPREADING: [Variant(Spreading(), NoSource())],
                POOLED: [Variant(Pooled(self.features), unscaled=True)] if len(self.features[0]) else [],
            }
        )
        self._try_links()

    def shuffle(self, draws: range) -> None:
        if not self.scrambles:
            self._run({SHUFFLED: [replace(self.real, control=each) for each in self.namings[draws.start : draws.stop]]})
            return
        for draw in draws:
            sources = scrambled(
                self.pool.forms["given"][1:], self.present, len(self.pool.classes), self._rng(*b"all", draw)
            )
            pool = self.pool.with_sources(sources)
            # The target's rows are those of the real splits. A limit on each class's source rows must be drawn anew.
            splits = [self.splitter.split(pool, self.shots, trial) for trial in range(len(self.cell.splits))]
            name, cell = self._enter(SCRAMBLED), Trials(pool, splits, self.cell.scores)
            self.runner.run([(pool, cell)], {name: self.real})
            self.cell.adopt(cell)

    def _try_links(self) -> None:
        if (key := parameter_path(self.real.estimator, "links")) is None:
            return
        found = list(found_links(self.cell))
        choices = [[kind] for kind in found] + [[other for other in found if other != kind] for kind in found]
        variants = {
            links_name(kinds, found): Variant(clone(self.real.estimator).set_params(**{key: tuple(kinds)}))
            for kinds in choices
            if kinds != found
        }
        self.runner.run([(self.pool, self.cell)], variants)

    def _run(self, arms: dict[str, list[Variant]]) -> None:
        variants = {self._enter(arm): variant for arm, members in arms.items() for variant in members}
        self.runner.run([(self.pool, self.cell)], variants)

    def _enter(self, arm: str) -> str:
        """The name of an arm's next fit."""
        names = self.arms[arm]
        names.append(f"{arm} {len(names) + 1}" if arm in (SHUFFLED, SCRAMBLED, NOISE) else arm)
        return names[-1]

    def _rng(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.splitter.random_state, *purpose])


def _usual_shots(counts: Codes, pool: Pool) -> int:
    """A partly labelled target is judged near the number of labels that its owner has."""
    shots = max(1, 2 * int(np.median(counts)) // 3)
    return min(shots, 3) if pool.target.labeled.all() else shots
