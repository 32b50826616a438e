"""The real and the synthetic tasks that the benchmarks run on."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from sshda import Source
from sshda.base import HDAClassifier
from sshda.datasets import Task as Split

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
    """Overlapping classes seen through two random rectified layers, as unit float32 rows. Counts are per class."""
    rng = np.random.default_rng(seed)
    factors = 64
    means = 0.6 * rng.standard_normal((classes, factors), np.float32)
    decay = np.arange(1, factors + 1, dtype=np.float32) ** -0.25

    def view(per_class: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
        labels = np.arange(per_class * classes) % classes
        layer = decay[:, None] * rng.standard_normal((factors, columns), np.float32)
        X = np.empty((len(labels), columns), np.float32)
        for start in range(0, len(X), 4096):  # in parts, so that making the rows takes no more memory than they do
            part = labels[start : start + 4096]
            hidden = means[part] + rng.standard_normal((len(part), factors), np.float32)
            noise = 2 * rng.standard_normal((len(part), columns), np.float32)
            X[start : start + 4096] = normalize((hidden @ layer + noise).clip(0))
        return X, labels

    source = Source(*view(source_rows, source_width))
    X, truth = view(shots + unlabeled, width)
    y = truth.copy()
    y[shots * classes :] = -1
    return Split(X, y, source, truth)


def accuracy(labels: np.ndarray, split: Split) -> float:
    """The percentage of unlabelled rows that `labels` gets right."""
    return 100 * float(np.mean((labels == split.truth)[split.y == -1]))


def calibration_error(model: HDAClassifier, split: Split) -> float:
    """The expected calibration error on the unlabelled rows, in ten equal bins of confidence."""
    hidden = split.y == -1
    confidence = model.predict_proba(split.X[hidden]).max(axis=1)
    excess = confidence - (model.predict(split.X[hidden]) == split.truth[hidden])
    return float(np.abs(np.bincount((10 * confidence).astype(int).clip(max=9), excess)).sum() / len(excess))
