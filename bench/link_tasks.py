"""Real tasks with whole sources, and the ways in which their targets are labelled."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

from sshda import AutoHDA, Source
from sshda.numerics.sampling import places_in_class

MOST_ROWS, FEWEST_IN_A_CLASS = 3000, 15
SETTINGS = ["1-shot", "3-shot", "skewed", "half", "absent", "random", "many", "pairs"]

# No constant of AutoHDA was chosen on these tasks' data. "New tables" are held out too.
HELD_OUT = {"hwu64", "stackoverflow", "trec", "scene"}


@dataclass(frozen=True)
class Case:
    X: object
    y: np.ndarray
    source: Source
    ids: np.ndarray
    truth: np.ndarray

    def fit(self, **changes) -> AutoHDA:
        case = replace(self, **changes)
        return AutoHDA().fit(case.X, case.y, source=case.source, ids=case.ids)

    def accuracy(self, labels: np.ndarray) -> float:
        return 100 * float(np.mean((labels == self.truth)[self.y < 0]))


@dataclass(frozen=True)
class LinkTask:
    """`paired` domains describe the same objects, of which each domain gets a half."""

    name: str
    group: str
    source: tuple
    target: tuple
    paired: bool

    def cases(self, setting: str, seeds: int) -> Iterator[Case]:
        names, counts = np.unique(self.target[1], return_counts=True)
        codes = pd.Index(names[counts >= min(FEWEST_IN_A_CLASS, np.median(counts))])
        theirs, ours = codes.get_indexer(self.source[1]), codes.get_indexer(self.target[1])
        for rng in map(np.random.default_rng, range(100, 100 + seeds)):
            lent, rows = (rng.permutation(np.flatnonzero(each >= 0)) for each in (theirs, ours))
            if self.paired:
                is_lent = places_in_class(ours[rows]) % 2 == 1
                lent, rows = rows[is_lent], rows[~is_lent]
            lent, rows = lent[:MOST_ROWS], rows[:MOST_ROWS]
            y = _labels(ours[rows], setting, rng)
            rows, y = rows[y >= -1], y[y >= -1]
            both = rows[y < 0][: len(rows) // 5 if setting == "pairs" else 0]
            lent, y_source = np.r_[lent, both], np.r_[theirs[lent], np.full(len(both), -1)]
            A, B = _sides(self.source[0], lent, self.target[0], rows, rng)
            yield Case(B, y, Source(A, y_source, ids=lent if self.paired else -1 - lent), rows, ours[rows])


def link_tasks(data: Path) -> list[LinkTask]:
    """Those that `data`/transfer.csv lists, and three of scikit-learn's tables."""
    listed = csv.DictReader((data / "transfer.csv").read_text().splitlines())
    tasks = [
        LinkTask(
            row["name"], row["group"], _read(data / row["source"]), _read(data / row["target"]), row["paired"] == "1"
        )
        for row in listed
    ]
    cancer, digits, diabetes = (
        load(return_X_y=True, as_frame=True)
        for load in (datasets.load_breast_cancer, datasets.load_digits, datasets.load_diabetes)
    )
    X, y = diabetes[0].drop(columns="sex"), pd.qcut(diabetes[1], 3, labels=False)
    is_first = diabetes[0].sex > 0
    return [
        *tasks,
        LinkTask("cancer", "new tables", cancer, cancer, True),
        LinkTask("digits", "new tables", digits, digits, True),
        LinkTask("diabetes", "new tables", (X[is_first], y[is_first]), (X[~is_first], y[~is_first]), False),
    ]


def groups(tasks: list[LinkTask]) -> dict[str, list[LinkTask]]:
    found: dict[str, list[LinkTask]] = {}
    for task in tasks:
        found.setdefault(
            task.group + (", held out" if task.name in HELD_OUT and task.group == "embeddings" else ""), []
        ).append(task)
    return dict(sorted(found.items()))


def print_table(rows: Iterator[list[str]]) -> None:
    for number, cells in enumerate(rows):
        print("|", " | ".join(cells), "|", flush=True)
        if number == 0:
            print("|---" * len(cells) + "|")


def _read(path: Path) -> tuple:
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return np.float32(arrays["X"]), arrays["y"]
    table = pd.read_csv(path)
    return table, table.pop("label").astype(str).to_numpy()


def _labels(truth: np.ndarray, setting: str, rng: np.random.Generator) -> np.ndarray:
    """−1 where a row is unlabelled, and −2 where it is left out of the target."""
    n, C = len(truth), truth.max() + 1
    rank = rng.permutation(C)[truth]  # of each row's class, in a random order
    shown = places_in_class(truth) < (1 if setting in ("1-shot", "pairs") else 3)
    if setting in ("random", "many"):
        shown = np.arange(n) < max(3 * C if setting == "random" else n // 4, np.argmax(truth != truth[0]) + 1)
    y = np.where(shown & ((setting != "half") | (rank < max(C // 2, 2))), truth, -1)
    dropped = {"skewed": ~shown & (rng.random(n) > 0.1 ** (rank / (C - 1))), "absent": rank < C // 3}
    return np.where(dropped.get(setting, False), -2, y)


def _sides(A, lent: np.ndarray, B, rows: np.ndarray, rng: np.random.Generator) -> tuple:
    """Tables with the same columns each lose a different quarter of them."""
    if not isinstance(A, pd.DataFrame):
        return A[lent], B[rows]
    quarter = rng.permutation(B.shape[1]) % 4
    lost = [B.columns[quarter == side] if set(A) == set(B) else [] for side in (0, 1)]
    return A.iloc[lent].drop(columns=lost[0]), B.iloc[rows].drop(columns=lost[1])
