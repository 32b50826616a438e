"""Seeded few-label splits of a user's data (section 8 of Fang et al., 2023), and splits that are given."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sshda.labels import UNLABELED, Codes, listed
from sshda.numerics.sampling import places_in_class
from sshda.runtime.options import option
from sshda.study.pairing import Rows
from sshda.study.pool import Pool, Split

PER_CLASS, RANDOM = "per class", "random"


@dataclass(frozen=True)
class Splitter:
    """How splits are drawn. The fields are the arguments of `sshda.compare`."""

    source_rows: int | None = None
    test_rows: int | None = None
    random_state: int = 0
    draw: str = PER_CLASS

    def __post_init__(self) -> None:
        for name in ("source_rows", "test_rows"):
            if getattr(self, name) is not None:
                check_count(getattr(self, name), name)
        check_count(self.random_state, "random_state", least=0)
        if self.draw not in (PER_CLASS, RANDOM):
            raise ValueError(f"draw must be {PER_CLASS!r} or {RANDOM!r}, not {self.draw!r}.")

    def label_counts(self, pool: Pool) -> Rows:
        """The labelled rows of each class that a split leaves to the target."""
        left = pool.pairing.divide(np.random.default_rng(self.random_state), self.source_rows or np.inf)[0]
        return np.bincount(pool.target.y[pool.target.labeled & left], minlength=pool.n_classes)

    def check_shots(self, pool: Pool, shots: int) -> list[str]:
        """Notes on the classes that are too small for `shots`."""
        counts = self.label_counts(pool)
        most = counts.max() if self.draw == PER_CLASS else -(-counts.sum() // len(counts))
        if check_count(shots, "shots") >= most:
            size = "no class of y has more than" if self.draw == PER_CLASS else "the mean class of y has at most"
            why = " after the source takes its share of the paired rows" if any(pool.pairing.apart) else ""
            advice = f"Use at most {most - 1}, or label more rows." if most > 1 else "Label more rows."
            raise ValueError(
                f"{option('shots', shots)} leaves no labelled row to test on: {size} {most}{why}. {advice}"
            )
        if self.draw == RANDOM or not (small := counts <= shots).any():
            return []
        return [
            f"Too few labels for {shots} per class in {listed(pool.classes[: len(small)][small])}: each of these "
            "holds one row back for testing, unless it has only one, and fits on the rest."
        ]

    def split(self, pool: Pool, shots: int, trial: int) -> Split:
        """Within a trial, fewer labelled rows are a subset of more.

        Rows whose label a linked source holds are not tested. Where they are over half of a class's spare rows, the
        source gives up enough of them to test the other half.
        """
        rng, y = np.random.default_rng([self.random_state, trial]), pool.target.y
        in_target, offered = pool.pairing.divide(rng, self.source_rows or np.inf)
        known = np.flatnonzero(in_target & pool.target.labeled)
        keys = rng.random(len(known))
        is_shown = self._shown(y[known], keys, shots, pool.n_classes)

        spare, most = known[~is_shown], self.test_rows or np.inf
        is_told = pool.pairing.given_away[spare]
        places, sizes = places_in_class(y[spare], keys[~is_shown] + is_told), np.bincount(y[spare])[y[spare]]
        in_target[spare[places >= most]] = False
        test = spare[(places < most) & (~is_told | (2 * places < np.minimum(sizes, most)))]

        target = np.flatnonzero(in_target)
        sources = pool.pairing.withhold(offered, target, test)
        if self.source_rows:
            sources = [
                self._capped(rows, each.y[rows], pool.n_classes, rng)
                for each, rows in zip(pool.sources, sources, strict=True)
            ]
        return Split(target, known[is_shown], test, sources)

    def _shown(self, y: Codes, keys: NDArray[np.float64], shots: int, n_classes: int) -> NDArray[np.bool_]:
        if self.draw == PER_CLASS:
            return places_in_class(y, keys) < np.clip(np.bincount(y)[y] - 1, 1, shots)
        order = keys.argsort()
        other = np.argmax(y[order] != y[order[0]])  # moved to the front, since a fit needs two classes
        order = np.insert(np.delete(order, other), 1, order[other])
        return np.isin(np.arange(len(y)), order[: min(shots * n_classes, len(y) - 1)])

    def _capped(self, rows: Rows, y: Codes, n_classes: int, rng: np.random.Generator) -> Rows:
        """Classes that the target lacks are drawn last, so that they do not change which other rows are."""
        kept = y == UNLABELED
        for part in (~kept & (y < n_classes), y >= n_classes):
            kept[part] = places_in_class(y[part], rng.random(np.count_nonzero(part))) < (self.source_rows or np.inf)
        return rows[kept]


def given_splits(pool: Pool, splits: Any) -> list[Split]:
    """The task's published splits, those of a scikit-learn splitter, or a list of (labeled, test[, source_rows])."""
    known = np.flatnonzero(pool.target.labeled)
    if isinstance(splits, str):
        if splits != "published":
            raise ValueError(f"splits must be 'published', a splitter or a list of (labeled, test), not {splits!r}.")
        splits = pool.task.splits
        if not len(splits):
            raise ValueError(f"{pool.task.name or 'The task'} has no published splits.")
    elif hasattr(splits, "split"):
        splits = [(known[shown], known[test]) for shown, test in splits.split(known[:, None], pool.target.y[known])]
    if not (checked := [_given(pool, parts, f"splits[{index}]") for index, parts in enumerate(splits)]):
        raise ValueError("splits is empty.")
    return checked


def _given(pool: Pool, parts: Any, name: str) -> Split:
    y, sources = pool.target.y, pool.sources
    if not isinstance(parts, tuple | list) or len(parts) not in (2, 2 + len(sources)):
        raise ValueError(f"{name} must be (labeled, test), perhaps followed by the rows of each source.")
    lengths = [len(y), len(y), *(len(each.y) for each in sources)]
    labeled, test, *offered = (positions(part, length, name) for part, length in zip(parts, lengths, strict=False))
    labeled = labeled[y[labeled] != UNLABELED]
    if len(np.unique(y[labeled])) < 2:
        raise ValueError(f"{name} must label rows of at least two classes.")
    if not len(test) or (y[test] == UNLABELED).any() or np.isin(test, labeled).any():
        raise ValueError(f"{name} must test some rows, all of which y labels, and none of which the fit is told.")
    target = np.union1d(np.append(labeled, test), np.flatnonzero(y == UNLABELED))
    kept = pool.pairing.withhold(offered or [np.arange(len(each.y)) for each in sources], target, test)
    if not all(map(len, kept)):
        raise ValueError(f"{name} leaves no source row, since each describes an object of the target's. Test on fewer.")
    return Split(target, labeled, test, kept)


def positions(rows: Any, length: int, name: str) -> Rows:
    rows = np.asarray(rows)
    if rows.dtype == bool and rows.shape == (length,):
        return np.flatnonzero(rows)
    if rows.ndim != 1 or (len(rows) and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= length)):
        raise ValueError(f"{name} must hold row positions from 0 to {length - 1}, or masks of {length} rows.")
    return np.unique(rows).astype(np.intp)


def check_count(value: Any, name: str, least: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{option(name)} must be an integer of at least {least}, not {value!r}.")
    return int(value)
