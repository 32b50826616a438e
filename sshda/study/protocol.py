"""The paper's experimental protocol, on a user's data."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from sshda.runtime.options import option
from sshda.source import Source
from sshda.study.comparison import Comparison
from sshda.study.pool import REQUIRED, Pool, named_tasks
from sshda.study.scores import ACCURACY, BALANCED, is_uneven, make_scores, named_scorers
from sshda.study.splits import PER_CLASS, Splitter, check_count, given_splits
from sshda.study.standings import GIVEN
from sshda.study.trials import Runner, Trials
from sshda.study.variants import named_variants, swept


def compare(
    X: Any,
    y: Any = None,
    *,
    source: Source | list[Source] | None = REQUIRED,
    ids: Any = None,
    methods: Any = ("autohda", "khda", "svmt"),
    scoring: Any = None,
    shots: int | Iterable[int] | None = None,
    draw: str = PER_CLASS,
    trials: int = 10,
    splits: Any = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    paired: Any = "auto",
    scale: Any = "auto",
    source_rows: int | None = None,
    test_rows: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    verbose: bool = False,
) -> Comparison:
    """Score methods on the same seeded few-label splits.

    Each trial shows every method `shots` labels of each class, hides the other labels, and scores the method on the
    rows whose labels it hid. Those rows, and the rows that never had a label, stay in the fit as unlabelled rows.
    The cost is that of methods × shots × trials fits, and of one copy of a split's rows if it leaves any out.

    Parameters
    ----------
    X : array-like, sparse matrix or data frame of shape (n_rows, n_features), or Task, or list or dict of Task
        The target, as `fit` takes it. With tasks, pass no `y`, `source`, `ids` or `paired`.
    y : array-like of shape (n_rows,)
        Its labels, for all rows or some.
    source : Source, list of Source or None
    ids : array-like of shape (n_rows,), optional
        As in `fit`. Rows that share an id with a source stay in both domains, and none is scored while a source holds
        its label.
    methods : list or dict, default=("autohda", "khda", "svmt")
        Names, estimators or pipelines; a dict's keys name them in the tables. `sshda.study.TargetOnly(method)` fits one
        without the source. scikit-learn's classifiers see the labelled rows, and its semi-supervised ones the target.
        The result's `received` says what each was given.
    scoring : str, callable, list or dict, optional
        scikit-learn's scorers. By default accuracy, and with uneven classes also balanced accuracy and their recalls.
    shots : int or list of int, optional
        Labelled rows per class. By default, those of 1, 3 and 5 that leave most classes a row to test on.
    draw : {"per class", "random"}, default="per class"
        "random" labels as many rows in all, whatever their classes, so that some classes may get no label.
    trials : int, default=10
    splits : "published", splitter or list of (labeled, test[, source_rows]), optional
        Splits to use instead of drawing any: each task's own, those of a scikit-learn splitter, or row positions.
    sweep : dict, optional
        Values to try, one parameter at a time: `{"rho": [0.1, 10]}` for every method that has `rho`, or
        `{"khda.rho": [0.1, 10]}` for one.
    paired : "auto", bool or (target_ids, source_ids), default="auto"
        Rows that describe the same object and are to be kept apart: no split puts one in both domains. True pairs rows
        by position. "auto" does so if `ids` link none, and both domains have the same labels in the same order.
    scale : "auto" or bool, default="auto"
        Whether numeric columns are standardised for the methods that do not scale them, which is all but AutoHDA and
        pipelines. "auto" does so for a table whose columns differ in size, and never for a plain matrix.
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
    >>> result = compare(load_digit_views(), methods=["khda", "nn1"], shots=3, trials=3)
    >>> result.methods, result.accuracy("KHDA").mean > 50
    (['KHDA', 'NN1'], True)
    """
    splitter, scorers = Splitter(source_rows, test_rows, random_state, draw), named_scorers(scoring)
    check_count(trials, "trials")
    if splits is not None and (shots is not None or splitter != Splitter(random_state=random_state)):
        raise ValueError("Given splits say which rows to use, so pass no shots, draw, source_rows or test_rows.")
    splits = list(splits) if isinstance(splits, Iterator) else splits
    variants = named_variants(methods)
    variants |= swept(variants, sweep or {})

    pools = {}
    for name, task in named_tasks(X, y, source, ids, paired).items():
        with _about(name):
            pools[name] = Pool(task, scale)
    counts = _shots(shots, splitter, pools.values()) if splits is None else [0]
    cells, notes = {}, []
    for name, pool in pools.items():
        with _about(name):
            scores, remarks = make_scores(scorers, pool)
            for count in counts:
                remarks += splitter.check_shots(pool, count) if count else []
                drawn = [splitter.split(pool, count, n) for n in range(trials)] if count else given_splits(pool, splits)
                cells[name, count] = Trials(pool, drawn, scores)
        notes += [_named(name, note) for note in pool.notes + remarks]
    if sweep:
        notes.append("The best value of a sweep is chosen on the test rows, so its score is optimistic.")
    uneven = [name for name, pool in pools.items() if scoring is None and is_uneven(pool)]
    if uneven:
        notes.append(f"The classes{f' of {uneven}' * (len(pools) > 1)} are uneven, so accuracy favours the largest.")

    work = [(pools[name], cells[name, count]) for count in counts for name in pools]
    Runner(checkpoint, n_jobs, verbose).run(work, variants)
    is_scaled = any(pool.is_scaled for pool in pools.values())
    return Comparison(
        cells,
        {name: each.setting for name, each in variants.items() if each.setting},
        [BALANCED, ACCURACY] if uneven else list(scorers),
        next(iter(scorers)),
        draw if splits is None else GIVEN,
        received={name: each.received(is_scaled) for name, each in variants.items()},
        uneven=uneven,
        inputs=[_named(name, pool.describe()) for name, pool in pools.items()],
        notes=notes,
    )


def _shots(shots: Any, splitter: Splitter, pools: Iterable[Pool]) -> list[int]:
    if shots is None:
        usual = min(np.median(splitter.label_counts(pool)) for pool in pools)
        return [count for count in (1, 3, 5) if count == 1 or count < usual]
    several = isinstance(shots, Iterable) and not isinstance(shots, str)
    if not (counts := sorted({check_count(count, "shots") for count in (shots if several else [shots])})):
        raise ValueError(f"{option('shots')} is empty: give at least one number of labelled rows per class.")
    return counts


def _named(task: str, text: str) -> str:
    return f"{task}: {text}" if task else text


@contextmanager
def _about(task: str) -> Iterator[None]:
    """Says which task an error is in."""
    try:
        yield
    except ValueError as error:
        if not task:
            raise
        raise ValueError(_named(task, str(error))) from error
