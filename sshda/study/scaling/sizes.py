"""Tasks of any size: synthetic ones, or samples of the user's."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sshda.datasets.synthetic import make_task
from sshda.datasets.task import Task
from sshda.labels import UNLABELED, Codes
from sshda.numerics.sampling import places_in_class
from sshda.runtime.threads import thread_count
from sshda.source import Source
from sshda.study.checkpoint import code_version, pool_digest
from sshda.study.pairing import Rows
from sshda.study.pool import Pool, Sample, Split
from sshda.study.scaling.isolation import Recipe
from sshda.study.splits import Splitter
from sshda.study.variants import Share, Variant

Sizes = dict[str, int]


class Synthetic:
    """Tasks from `make_task`. `base` holds the sizes that a sweep leaves alone, and `most` any limits."""

    def __init__(self, shots: int, random_state: int) -> None:
        self.shots, self.random_state = shots, random_state
        self.base = {"target_rows": 4000, "source_rows": 1000, "features": 128, "classes": 10}
        self.base["threads"] = thread_count(None)
        self.most: Sizes = {}
        self.description = "Synthetic rows from sshda.datasets.make_task."

    def usual_values(self, size: str) -> list[int]:
        return {
            "target_rows": [1000, 3000, 10_000, 30_000, 100_000, 300_000, 1_000_000],
            "source_rows": [1000, 10_000, 100_000],
            "features": [32, 128, 1024, 4096],
            "classes": [2, 10, 50, 200],
            "threads": [2**power for power in range(thread_count(None).bit_length())],
        }[size]

    def identity(self) -> Any:
        return code_version(), self.shots, self.random_state

    def recipe(self, sizes: Sizes, variant: Variant) -> Recipe:
        """The rows are made in the fresh process."""
        return partial(_made, sizes, self.shots, self.random_state)


class Sampled(Synthetic):
    """Nested samples of one split of a user's task."""

    def __init__(self, task: Task, scale: Any, shots: int, random_state: int) -> None:
        super().__init__(shots, random_state)
        self.pool, splitter = Pool(task, scale), Splitter(random_state=random_state)
        splitter.check_shots(self.pool, shots)
        self.split = splitter.split(self.pool, shots, 0)
        self.most = {
            "target_rows": len(self.split.target),
            "source_rows": max(map(len, self.split.sources), default=0),
            "features": self.pool.target.X.shape[1],
            "classes": self.pool.n_classes,
        }
        self.base |= self.most
        self.description = f"Samples of this task. {self.pool.describe()}"

    def usual_values(self, size: str) -> list[int]:
        if size not in self.most:
            return super().usual_values(size)
        classes = self.base["classes"]
        least = {"target_rows": 2 * self.shots * classes, "source_rows": 2 * classes}.get(size, 2)
        return [value for divisor in (27, 9, 3) if (value := self.most[size] // divisor) >= least] + [self.most[size]]

    def identity(self) -> Any:
        return pool_digest(self.pool), self.split

    def recipe(self, sizes: Sizes, variant: Variant) -> Recipe:
        pool, split, rng = self.pool, self.split, np.random.default_rng(self.random_state)
        y = pool.target.y

        def of_classes(rows: Rows, codes: Codes) -> Rows:
            """With fewer classes, rows of unknown class are left out too."""
            is_chosen = (codes[rows] != UNLABELED) & (codes[rows] < sizes["classes"])
            return rows if sizes["classes"] == pool.n_classes else rows[is_chosen]

        labeled, urgency = of_classes(split.labeled, y), rng.random(len(y))
        urgency[labeled] -= 2
        urgency[of_classes(split.test, y)[:1]] -= 1
        target = _first(of_classes(split.target, y), urgency, sizes["target_rows"])
        sources = []
        for source, rows in zip(pool.sources, split.sources, strict=True):
            urgency = rng.random(len(source.y))
            urgency -= places_in_class(source.y + 1, urgency) == 0  # so that every class keeps a row
            sources.append(_first(of_classes(rows, source.y), urgency, sizes["source_rows"]))
        test = np.intersect1d(split.test, target)

        is_narrowed = sizes["features"] < self.most["features"]
        form = "numbers" if is_narrowed and variant.form == "given" else variant.form
        sample = pool.sample(Split(target, labeled, test, sources), form, variant.share is Share.LINKS, {})
        if is_narrowed:
            columns = np.sort(rng.permutation(self.most["features"])[: sizes["features"]])
            sample = replace(sample, target=replace(sample.target, X=sample.target.X[:, columns]))
        truth = y[test]
        return lambda: (sample, truth)


def _first(rows: Rows, urgency: Any, count: int) -> Rows:
    return np.sort(rows[urgency[rows].argsort()[:count]])


def _made(sizes: Sizes, shots: int, random_state: int) -> tuple[Sample, Codes]:
    shape = (sizes[name] for name in ("target_rows", "source_rows", "features", "classes"))
    X, y, source, truth = make_task(*shape, shots=shots, random_state=random_state)
    test = np.flatnonzero(y == UNLABELED)
    return Sample(Source(X, y), [source], np.arange(sizes["classes"]), test), truth[test]
