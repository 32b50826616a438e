"""The core's interface, which is the same in `_avx2` and `_avx512`.

`X` is an array in any layout or a CSR matrix with sorted columns. Long calls release the GIL and stop on Ctrl-C.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.floating[Any]]
_Ids = NDArray[np.integer[Any]]

TILE: int

class Breakdown(ArithmeticError): ...

class Report:
    steps: int
    residual: float
    converged: bool

class SourceTerms: ...

class _Kernel:
    """The Gaussian kernel of X, of whose lower triangle the first `kept_tiles` tiles are stored."""

    def __init__(self, X: Any, kept_tiles: int, threads: int, /) -> None: ...
    def survey(self, n_neighbors: int, metric: str, threads: int, /) -> tuple[_Ids, _Floats]: ...
    def median(self, threads: int, /) -> float: ...
    def set_bandwidth(self, bandwidth: float, threads: int, /) -> None: ...
    def columns(self, sorted_rows: _Ids, threads: int, /) -> _Floats: ...
    def toarray(self, threads: int, /) -> _Floats: ...

class _Basis:
    """A packed copy of X, to compare queries with."""

    def __init__(self, X: Any, threads: int, /) -> None: ...
    def kernel(self, X: Any, bandwidth: float, threads: int, /) -> _Floats: ...
    def expand(self, X: Any, bandwidth: float, padded_coefficients: _Floats, threads: int, /) -> _Floats: ...
    def nearest(self, X: Any, n_neighbors: int, metric: str, threads: int, /) -> tuple[_Ids, _Floats]: ...

class _Search:
    """Each row's nearest rows among all that were offered to it, or −1. Distances are in multiples of `unit`."""

    def __init__(self, n_rows: int, n_neighbors: int, metric: str, /) -> None: ...
    def offer(self, X: Any, asking: _Ids, offered: _Ids, unit: float, threads: int, /) -> None: ...
    def result(self) -> tuple[_Ids, _Floats]: ...

class _Penalty:
    """B = A² + weight L, and σ. A² holds the `risk` of each labelled row's class."""

    def __init__(
        self,
        neighbors: _Ids,
        similarities: _Floats,
        y: _Ids,
        risk: _Floats,
        weight: float,
        normalize: bool,
        sigma: float,
        /,
    ) -> None: ...

class _Labeling:
    """(BK + σI)⁻¹ applied to the class indicators of `labels`."""

    labels: NDArray[np.int64]
    def as_source(self, risk: _Floats, /) -> SourceTerms: ...
    def aligned_scores(self, risk: _Floats, target_means: _Floats, rho: float, /) -> _Floats: ...

class _MovingRows:
    """The solutions for at most `capacity` single rows that have changed class. They serve one exact system."""

    def __init__(self, capacity: int, /) -> None: ...

class _Resolvent:
    def solve(
        self,
        labels: Sequence[_Ids],
        starts: Sequence[_Labeling | None],
        moving: _MovingRows | None,
        n_classes: int,
        tol: float,
        threads: int,
        /,
    ) -> tuple[list[_Labeling], Report]: ...

class _Cholesky(_Resolvent):
    def __init__(self, kernel: _Kernel, penalty: _Penalty, threads: int, /) -> None: ...

class _Nystrom(_Resolvent):
    def __init__(self, padded_features: _Floats, penalty: _Penalty, threads: int, /) -> None: ...

class _ConjugateGradients(_Resolvent):
    def __init__(self, kernel: _Kernel, penalty: _Penalty, preconditioner: _Nystrom, max_steps: int, /) -> None: ...

class _Classifier:
    """h, or with a source h*, for the pseudo-labels `guessed`."""

    def __init__(
        self, labeled: _Labeling, guessed: _Labeling, source: SourceTerms | None, risk: _Floats, rho: float, /
    ) -> None: ...
    def scores(self, threads: int, /) -> _Floats: ...
    def coefficients(self, threads: int, /) -> _Floats: ...

class Typed:
    """What the submodules `float32` and `float64` each hold."""

    Kernel: type[_Kernel]
    Basis: type[_Basis]
    Search: type[_Search]
    Penalty: type[_Penalty]
    MovingRows: type[_MovingRows]
    Cholesky: type[_Cholesky]
    Nystrom: type[_Nystrom]
    ConjugateGradients: type[_ConjugateGradients]
    Classifier: type[_Classifier]
    def affinity(self, neighbors: _Ids, similarities: _Floats, /) -> Any: ...
    def laplacian(self, W: Any, /) -> Any: ...
    def product(self, A: _Floats, B: _Floats, threads: int, /) -> _Floats: ...

float32: Typed
float64: Typed

def svm_multipliers(gram: _Floats, y: _Ids, ridges: _Floats, n_classes: int, threads: int, /) -> _Floats: ...

# The rest is in float32 alone. csrc/transport.hpp and csrc/forest.hpp explain the arguments.

def align(
    target: _Floats,
    target_weights: _Floats,
    source: _Floats,
    source_weights: _Floats,
    classes: _Floats,
    pull: _Floats,
    starts: Sequence[tuple[_Floats, _Floats, float]],
    schedule: tuple[int, float, float, float, float, float],
    threads: int,
    /,
) -> list[tuple[_Floats, _Floats, _Floats, float]]:
    """From each start's cross moment, ratios and freedom, to its cross moment, ratios, chances and strain."""

def grow_forest(
    columns: _Floats,
    labels: _Ids,
    weights: _Floats,
    folds: _Ids,
    n_classes: int,
    n_trees: int,
    n_folds: int,
    tried: int,
    least: int,
    most_rows: int,
    seed: int,
    threads: int,
    /,
) -> tuple[_Ids, _Ids, _Ids, _Floats]:
    """The roots, and each node's feature, next node and value."""

def is_forest(roots: _Ids, features: _Ids, next: _Ids, values: _Floats, width: int, n_classes: int, /) -> bool: ...
def forest_votes(
    roots: _Ids, features: _Ids, next: _Ids, values: _Floats, X: _Floats, n_classes: int, threads: int, /
) -> _Floats: ...
