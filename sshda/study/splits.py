"""Seeded few-label splits of a user's data (section 8 of Fang et al., 2023)."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sshda.domain import Domain, Matrix
from sshda.labels import UNLABELED, Codes, encode, listed, read_labels
from sshda.source import Source
from sshda.validation import check_features, check_source, check_target

Rows = NDArray[np.intp]


@dataclass(frozen=True, eq=False, repr=False)
class Task:
    """A target and its source, for a comparison on several data sets. The fields are those of `sshda.compare`."""

    X: Any
    y: Any
    source: Source | list[Source] | None
    paired: Any = "auto"


@dataclass(frozen=True)
class Split:
    """Row numbers in the user's data, each in ascending order. `target` holds `labeled`, `test` and all unlabelled."""

    target: Rows
    labeled: Rows
    test: Rows
    sources: list[Rows]


@dataclass(frozen=True, eq=False)
class Sample:
    """What one fit may see: the labels of the test rows are not here."""

    target: Domain
    sources: list[Domain]
    classes: NDArray[Any]
    test: Rows

    def __sizeof__(self) -> int:
        """By this Dask decides to send a sample to a worker once, and not with every fit."""
        return sum(each.X.size * each.X.dtype.itemsize for each in (self.target, *self.sources))


class Pool:
    """A checked task, and the splits that are drawn from it."""

    def __init__(self, task: Task, source_rows: int | None, test_rows: int | None, random_state: int) -> None:
        self.source_rows = np.inf if source_rows is None else check_count(source_rows, "source_rows")
        self.test_rows = np.inf if test_rows is None else check_count(test_rows, "test_rows")
        self.random_state = check_count(random_state, "random_state", least=0)
        self.target, self.classes = check_target(check_features(task.X), task.y)
        self.sources: list[Domain] = []
        self.notes: list[str] = []

        # Rows that describe the same object share a number. A source row that the target lacks has -1.
        self._target_objects = np.arange(len(self.target.y))
        self._source_objects: list[Rows] = []
        for name, source in _named(task.source).items():
            self.sources.append(check_source(source, check_features(source.X, f"{name}.X"), self.classes, name))
            codes = encode(read_labels(source.y)[0], self.classes)
            self._source_objects.append(self._pair(task.paired, codes, name)[codes != UNLABELED])
        self.is_paired = any((objects >= 0).any() for objects in self._source_objects)

        usable = self.target.labeled & self._divide_objects(np.random.default_rng(self.random_state))[0]
        self.label_counts = np.bincount(self.target.y[usable], minlength=len(self.classes))

    def check_shots(self, shots: int) -> list[str]:
        """Notes on the classes that are too small for `shots`."""
        if check_count(shots, "shots") >= (most := self.label_counts.max()):
            why = " after the source takes its share of the paired rows" if self.is_paired else ""
            advice = f"Use at most {most - 1}, or label more rows." if most > 1 else "Label more rows."
            raise ValueError(
                f"shots={shots} leaves no labelled row to test on: no class of y has more than {most}{why}. {advice}"
            )
        if not (small := self.label_counts <= shots).any():
            return []
        return [
            f"Too few labels for {shots} per class in {listed(self.classes[small])}: each of these holds one row back "
            "for testing, unless it has only one, and fits on the rest."
        ]

    def split(self, shots: int, trial: int) -> Split:
        """Within a trial the source is the same for all `shots`, and fewer labelled rows are a subset of more."""
        rng = np.random.default_rng([self.random_state, trial])
        in_target, offered = self._divide_objects(rng)
        known = np.flatnonzero(in_target & self.target.labeled)
        rank, size = _rank_in_class(self.target.y[known], rng.random(len(known)))
        taken = np.clip(size - 1, 1, shots)
        labeled, test = known[rank < taken], known[(rank >= taken) & (rank < taken + self.test_rows)]
        in_target[known[rank >= taken + self.test_rows]] = False

        if np.isfinite(self.source_rows):
            offered = [
                rows[_rank_in_class(source.y[rows], rng.random(len(rows)))[0] < self.source_rows]
                for source, rows in zip(self.sources, offered, strict=True)
            ]
        return Split(np.flatnonzero(in_target), labeled, test, offered)

    def sample(self, split: Split, gathered: dict[int, tuple[Rows, Matrix]]) -> Sample:
        """The rows of a split. A domain is not copied if it is used whole, or if its rows are those last `gathered`."""
        visible = np.full_like(self.target.y, UNLABELED)
        visible[split.labeled] = self.target.y[split.labeled]
        domains, wanted = [Domain(self.target.X, visible), *self.sources], [split.target, *split.sources]
        for index, (whole, rows) in enumerate(zip(domains, wanted, strict=True)):
            if len(rows) < len(whole.y):
                if index not in gathered or not np.array_equal(gathered[index][0], rows):
                    gathered[index] = rows, whole.X[rows]
                domains[index] = Domain(gathered[index][1], whole.y[rows])
        return Sample(domains[0], domains[1:], self.classes, np.searchsorted(split.target, split.test))

    def _pair(self, paired: Any, codes: Codes, name: str) -> Rows:
        """The object number of each source row."""
        y = self.target.y
        if isinstance(paired, str) and paired == "auto":
            paired = len(codes) == len(y) and (codes == y)[self.target.labeled].all()
            if paired:
                self.notes.append(
                    f"The target and {name} have the same labels in the same order, so their rows are taken to "
                    "describe the same objects, and no split puts one in both. If they do not, set paired=False."
                )
        if isinstance(paired, bool | np.bool_):
            if paired and len(codes) != len(y):
                raise ValueError(
                    f"paired=True pairs rows by position, but X has {len(y)} rows and {name}.X has {len(codes)}. "
                    "Pass paired=(target_ids, source_ids)."
                )
            return np.arange(len(y)) if paired else np.full(len(codes), -1)
        if not isinstance(paired, tuple | list) or [np.shape(ids) for ids in paired] != [y.shape, codes.shape]:
            raise ValueError(
                f"paired must be 'auto', True, False, or (target_ids, source_ids) with an id for each row of X "
                f"({len(y)}) and of {name}.X ({len(codes)})."
            )
        target_ids, source_ids = (np.asarray(ids, dtype=object).tolist() for ids in paired)
        number = {identity: row for row, identity in enumerate(target_ids)}
        if number.keys().isdisjoint(source_ids):
            raise ValueError(
                f"The ids in paired have none in common: the target's begin {target_ids[:3]} and the source's "
                f"{source_ids[:3]}. Write them alike, or set paired=False."
            )
        self._target_objects = np.array([number[identity] for identity in target_ids])
        return np.array([number.get(identity, -1) for identity in source_ids])

    def _divide_objects(self, rng: np.random.Generator) -> tuple[NDArray[np.bool_], list[Rows]]:
        """The mask of rows left to the target, and the rows left to each source.

        The source gets a third of each class's shared objects. Labels are scarce, so those that the target has not
        labelled go first, and one labelled object of each class never goes.
        """
        if not self.is_paired:
            return np.ones(len(self.target.y), bool), [np.arange(len(source.y)) for source in self.sources]
        order = rng.random(len(self.target.y))
        labeled = self._target_objects[self.target.labeled]
        order[labeled] += 1
        order[labeled[_rank_in_class(self.target.y[self.target.labeled], -order[labeled])[0] == 0]] = np.inf

        given = np.zeros(len(order), bool)
        for source, objects in zip(self.sources, self._source_objects, strict=True):
            shared = objects[objects >= 0]
            rank, size = _rank_in_class(source.y[objects >= 0], order[shared])
            given[shared[(rank < np.clip(size // 3, 1, self.source_rows)) & np.isfinite(order[shared])]] = True
        return ~given[self._target_objects], [np.flatnonzero((each < 0) | given[each]) for each in self._source_objects]


def check_count(value: Any, name: str, least: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}.")
    return int(value)


def _named(source: Source | list[Source] | None) -> dict[str, Source]:
    if source is None:
        return {}
    if isinstance(source, Source):
        return {"source": source}
    if isinstance(source, list | tuple) and source and all(isinstance(each, Source) for each in source):
        return {f"source[{i}]": each for i, each in enumerate(source)}
    raise TypeError(f"source must be sshda.Source(X_source, y_source) or None, not {type(source).__name__}.")


def _rank_in_class(codes: Codes, keys: NDArray[np.float64]) -> tuple[Rows, Rows]:
    """Each row's place in its class when sorted by `keys`, and the size of that class."""
    order, sizes = np.lexsort((keys, codes)), np.bincount(codes)
    rank = np.empty(len(codes), np.intp)
    rank[order] = np.arange(len(codes)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return rank, sizes[codes]
