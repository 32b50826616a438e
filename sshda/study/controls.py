"""What a fit can be given in place of the real source. Here a source's labels are class codes."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sshda.labels import UNLABELED, Codes
from sshda.source import Source
from sshda.tables.frame import Frame, as_frame

_NOISE_WIDTH = 64


@dataclass(frozen=True)
class Control:
    """The real source, untouched."""

    def __call__(self, sources: list[Source], n_classes: int) -> list[Source]:
        return sources


@dataclass(frozen=True)
class NoSource(Control):
    def __call__(self, sources: list[Source], n_classes: int) -> list[Source]:
        return []


@dataclass(frozen=True)
class Renamed(Control):
    """The same clusters under other names: class c becomes `names[c]`."""

    names: tuple[int, ...]

    def __call__(self, sources: list[Source], n_classes: int) -> list[Source]:
        return [replace(source, y=np.append(self.names, UNLABELED)[source.y]) for source in sources]


@dataclass(frozen=True)
class Noise(Control):
    """The same labels and ids on random Gaussian clusters, whose centres are the same in every split."""

    seed: tuple[int, ...]

    def __call__(self, sources: list[Source], n_classes: int) -> list[Source]:
        noise = []
        for index, source in enumerate(sources):
            rng, width = np.random.default_rng([*self.seed, index]), min(source.X.shape[1], _NOISE_WIDTH)
            dtype = np.float64 if getattr(source.X, "dtype", None) == np.float64 else np.float32
            centers = rng.standard_normal((n_classes, width), dtype)
            rows = rng.standard_normal((len(source.y), width), dtype)
            rows += centers[source.y] * (source.y != UNLABELED)[:, None]
            noise.append(Source(rows, source.y, source.ids))
        return noise


def renamings(present: Codes, n_classes: int, count: int, rng: np.random.Generator) -> list[Renamed]:
    """`count` wrong namings of the classes `present`, or as many as there are, drawn evenly without replacement."""
    names = np.arange(n_classes)
    drawn = {tuple(names.tolist()): None}
    while len(drawn) < min(count + 1, math.factorial(len(present))):
        names[present] = rng.permutation(present)
        drawn[tuple(names.tolist())] = None
    return [Renamed(each) for each in drawn][1:]


def scrambled(sources: list[Source], present: Codes, n_classes: int, rng: np.random.Generator) -> list[Source]:
    """The sources with every name drawn anew: that of each class `present`, of each column, and of each row's object.

    Columns trade names with others of their kind, and rows with others that are labelled or not as they are. So the
    draws form a group, and a source whose names mean nothing is as likely as any of them to do best.
    """
    names = np.arange(n_classes)
    names[present] = rng.permutation(present)
    drawn = []
    for source in Renamed(tuple(names.tolist()))(sources, n_classes):
        if source.ids is not None:
            source = replace(source.take(_within(source.y == UNLABELED, rng)), ids=source.ids)
        if (frame := as_frame(source.X)).columns is not None:
            columns = np.array([(source.rename or {}).get(name, name) for name in frame.columns], object)
            columns = columns[_within(np.isin(np.arange(len(columns)), frame.numeric), rng)]
            X = source.X.set_axis(columns, axis=1) if hasattr(source.X, "set_axis") else Frame(frame, list(columns))
            source = replace(source, X=X, rename=None)
        drawn.append(source)
    return drawn


def _within(kinds: NDArray[np.bool_], rng: np.random.Generator) -> NDArray[np.intp]:
    """A random permutation that keeps each position's kind."""
    order = np.arange(len(kinds))
    for members in (kinds, ~kinds):
        order[members] = rng.permutation(order[members])
    return order
