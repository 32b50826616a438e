"""What a fit can be given in place of the real source."""

import math
from dataclasses import dataclass

import numpy as np

from sshda.domain import Domain
from sshda.labels import Codes

_NOISE_WIDTH = 64


@dataclass(frozen=True)
class Control:
    """The real source, untouched."""

    def __call__(self, sources: list[Domain], n_classes: int) -> list[Domain]:
        return sources


@dataclass(frozen=True)
class NoSource(Control):
    def __call__(self, sources: list[Domain], n_classes: int) -> list[Domain]:
        return []


@dataclass(frozen=True)
class Renamed(Control):
    """The same clusters under other names: class c becomes `names[c]`."""

    names: tuple[int, ...]

    def __call__(self, sources: list[Domain], n_classes: int) -> list[Domain]:
        return [Domain(source.X, np.array(self.names)[source.y]) for source in sources]


@dataclass(frozen=True)
class Noise(Control):
    """The same labels on random Gaussian clusters, whose centres are the same in every split."""

    seed: tuple[int, ...]

    def __call__(self, sources: list[Domain], n_classes: int) -> list[Domain]:
        noise = []
        for index, source in enumerate(sources):
            rng, width = np.random.default_rng([*self.seed, index]), min(source.X.shape[1], _NOISE_WIDTH)
            centers = rng.standard_normal((n_classes, width), source.X.dtype)
            rows = centers[source.y] + rng.standard_normal((len(source.y), width), source.X.dtype)
            noise.append(Domain(rows, source.y))
        return noise


def renamings(present: Codes, n_classes: int, count: int, rng: np.random.Generator) -> list[Renamed]:
    """`count` wrong namings of the classes `present`, or as many as there are, drawn evenly without replacement."""
    names = np.arange(n_classes)
    drawn = {tuple(names.tolist()): None}
    while len(drawn) < min(count + 1, math.factorial(len(present))):
        names[present] = rng.permutation(present)
        drawn[tuple(names.tolist())] = None
    return [Renamed(each) for each in drawn][1:]
