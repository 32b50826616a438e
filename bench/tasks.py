"""The real and the synthetic tasks that the benchmarks run on."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

from sshda import Source
from sshda.datasets import make_task

SOURCE_ROWS, UNLABELED_ROWS = 20, 70  # at most, per class
SHOTS = {"1-shot": 1, "3-shot": 3, "skewed": 3}
SKEW = 10  # the largest class's unlabelled rows over the smallest's

# The sizes of the tasks of Fang et al., as arguments of `synthetic`.
SIZES = {
    "office": (10, 20, 3, 93, 800, 4096),
    "reuters": (6, 100, 10, 500, 1131, 807),
    "food101": (101, 30, 3, 30, 768, 2048),
    "cifar8": (8, 500, 3, 500, 2048, 2048),
}


class Split(NamedTuple):
    """`X`, `y` and `source` are what `fit` takes. `truth` labels every row of `X`, for scoring only."""

    X: np.ndarray
    y: np.ndarray
    source: Source
    truth: np.ndarray


@dataclass(frozen=True)
class Task:
    """Two .npz files of X and y. Paired ones describe the same objects, so no row may serve in both."""

    name: str
    source: Path
    target: Path
    paired: bool

    def splits(self, setting: str, seeds: int, raw: bool = False) -> Iterator[Split]:
        """One split for each seed. Rows are scaled to unit length unless `raw`."""
        source, target = read_domain(self.source, raw), read_domain(self.target, raw)
        for seed in range(seeds):
            yield self._draw(*source, *target, setting, np.random.default_rng(seed))

    def _draw(
        self, Xs: np.ndarray, ys: np.ndarray, X: np.ndarray, truth: np.ndarray, setting: str, rng: np.random.Generator
    ) -> Split:
        classes, shots = np.unique(truth), SHOTS[setting]
        kept = rng.permutation(np.geomspace(1, 1 / SKEW if setting == "skewed" else 1, len(classes)))
        picks = []
        for label, fraction in zip(classes, kept, strict=True):
            pool = rng.permutation(np.flatnonzero(truth == label))
            lent = min(SOURCE_ROWS, len(pool) // 3) if self.paired else 0
            from_source = pool[:lent] if self.paired else rng.permutation(np.flatnonzero(ys == label))[:SOURCE_ROWS]
            unlabeled = max(1, round(fraction * min(UNLABELED_ROWS, len(pool) - lent - shots)))
            picks.append((from_source, pool[lent:][:shots], pool[lent + shots :][:unlabeled]))
        in_source, shown, hidden = map(np.concatenate, zip(*picks, strict=True))
        rows = rng.permutation(np.r_[shown, hidden])
        y = np.where(np.isin(rows, hidden), -1, truth[rows])
        return Split(X[rows], y, Source(Xs[in_source], ys[in_source]), truth[rows])


def real_tasks(data: Path) -> list[Task]:
    """The tasks that `data`/tasks.csv lists, under the columns name, source, target and paired."""
    rows = csv.DictReader((data / "tasks.csv").read_text().splitlines())
    return [
        Task(row["name"], data / f"{row['source']}.npz", data / f"{row['target']}.npz", row["paired"] == "1")
        for row in rows
    ]


def read_domain(path: Path, raw: bool = False) -> tuple[np.ndarray, np.ndarray]:
    with np.load(path) as arrays:
        X = arrays["X"].astype(float)
        return X if raw else normalize(X), arrays["y"].astype(int)


def synthetic(
    classes: int, source_rows: int, shots: int, unlabeled: int, source_width: int, width: int, seed: int = 0
) -> Split:
    """`make_task`, with counts per class."""
    sizes = classes * (shots + unlabeled), classes * source_rows, width, classes
    return Split(*make_task(*sizes, source_features=source_width, shots=shots, random_state=seed))


def accuracy(labels: np.ndarray, split: Split) -> float:
    """The percentage of unlabelled rows that `labels` gets right."""
    return 100 * float(np.mean((labels == split.truth)[split.y == -1]))


def calibration_error(probabilities: np.ndarray, truth: np.ndarray, bins: int = 10) -> float:
    """The expected calibration error, in equal bins of confidence. `truth` holds positions among the classes."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    in_bin = np.minimum(confidence * bins, bins - 1).astype(int)
    return float(np.abs(np.bincount(in_bin, confidence - right)).sum() / len(truth))
