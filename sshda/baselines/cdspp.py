"""CDSPP: cross-domain structure preserving projection."""

from typing import Any, ClassVar

import numpy as np

from sshda.base import COUNT, POSITIVE
from sshda.baselines.parts.projection import ProjectionClassifier
from sshda.baselines.parts.span import RowSpan, ridge
from sshda.domain import Domain, Floats, Matrix
from sshda.labels import UNLABELED, Codes, one_hot
from sshda.numerics.calibration import softmax
from sshda.numerics.sampling import places_in_class
from sshda.predictors.composition import Form
from sshda.predictors.decisions import Prototypes
from sshda.runtime.progress import progress


class CDSPP(ProjectionClassifier):
    """Projects both domains so that rows of one class meet, and adds ever more pseudo-labelled rows.

    With class indicators Y and class sums M = XᵀY in each domain, it maximises

        tr(Pₛᵀ Mₛ Mₜᵀ Pₜ) / (tr(Pₛᵀ Bₛ Pₛ) + tr(Pₜᵀ Bₜ Pₜ)),    B = Xᵀ (D − YYᵀ) X + ridge·I,

    where D gives each row the size of its class in its own domain plus half that in the other. The nearest class
    mean classifies. Round k of T trains on the most confident (k − 1)/T of each predicted class.

    The numerator has rank C at most, so a round is one ridge regression for each domain and a C × C singular value
    decomposition. With r = min(n, d), it takes O(nr²) time after one O(nrd) product, and O(nr) memory.

    Parameters
    ----------
    n_components : int or None, default=None
        The width of the common space; at most, and by default, the number of classes.
    ridge : float, default=10.0
    max_iter : int, default=5
        The rounds T. With 1, the unlabelled rows are not used.
    n_jobs : int or None, default=None
        Threads; None for all cores.
    verbose : bool, default=False

    Attributes
    ----------
    n_iter_ : int
    history_ : dict of lists
        For each round, "selected" counts the pseudo-labelled rows that it trained on.

    References
    ----------
    Q. Wang and T. P. Breckon, "Cross-domain structure preserving projection for heterogeneous domain adaptation",
    Pattern Recognition 123, 2022.

    Examples
    --------
    >>> from sshda import Source
    >>> source = Source([[3, 0, 1], [4, 1, 1], [0, 3, 1], [1, 4, 1]], [0, 0, 1, 1])
    >>> CDSPP().fit([[1, 0], [0, 1], [5, 1], [1, 4]], [0, 1, -1, -1], source=source).transduction_
    array([0, 1, 0, 1])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = ProjectionClassifier._parameter_constraints | {
        "n_components": [COUNT, None],
        "ridge": [POSITIVE],
        "max_iter": [COUNT],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        *,
        n_components: int | None = None,
        ridge: float = 10.0,
        max_iter: int = 5,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, target: Domain, sources: list[Domain]) -> tuple[Matrix, Form]:
        (source,) = sources
        Zs, span = RowSpan.of(source.X, "source.X").rows, RowSpan.of(target.X, "X")
        Ys, unlabeled, y = one_hot(source.y, len(self.classes_)), ~target.labeled, target.y.copy()
        self.history_: dict[str, list[int]] = {"selected": []}
        for number in progress(range(1, self.max_iter + 1), self.verbose, "CDSPP"):
            used = y != UNLABELED
            self.history_["selected"].append(int((used & unlabeled).sum()))
            Ps, Pt = project(Zs, Ys, span.rows, one_hot(y, len(self.classes_)), self.ridge, self.n_components)
            embedded = span.rows @ Pt
            prototypes = Prototypes.fit(np.r_[Zs @ Ps, embedded[used]], np.r_[source.y, y[used]])
            if number == self.max_iter or not unlabeled.any():
                break
            y[unlabeled] = select(softmax(prototypes(embedded[unlabeled]), 1), number, self.max_iter)
        self.n_iter_ = number
        return span.lift(Pt), prototypes


def project(Zs: Floats, Ys: Floats, Zt: Floats, Yt: Floats, penalty: float, width: int | None) -> tuple[Floats, Floats]:
    """The leading Pₛ and Pₜ, each with PᵀBP = I/2. A row of `Yt` that is all zero takes no part."""
    (basis_s, sums_s), (basis_t, sums_t) = _whiten(Zs, Ys, Yt, penalty), _whiten(Zt, Yt, Ys, penalty)
    U, _, Vt = np.linalg.svd(sums_s.T @ sums_t, full_matrices=False)
    return basis_s @ U[:, :width] / np.sqrt(2), basis_t @ Vt[:width].T / np.sqrt(2)


def select(probabilities: Floats, numerator: int, denominator: int) -> Codes:
    """Pseudo-labels for the given share, rounded up, of each predicted class: its most confident rows."""
    predicted = probabilities.argmax(axis=1)
    places, sizes = places_in_class(predicted, -probabilities.max(axis=1)), np.bincount(predicted)
    return np.where(places * denominator < sizes[predicted] * numerator, predicted, UNLABELED)


def _whiten(Z: Floats, Y: Floats, Y_other: Floats, penalty: float) -> tuple[Floats, Floats]:
    """A B-orthonormal basis of the span of B⁻¹M, and the class sums Mᵀ in it."""
    sums = Y.T @ Z
    solved = ridge(Z, Y @ (Y.sum(axis=0) + Y_other.sum(axis=0) / 2), Y, penalty)  # (B + MMᵀ)⁻¹ M
    values, vectors = np.linalg.eigh(sums @ solved)
    kept = values > max(1e-10 * values[-1], 1e-20)
    if not kept.any():
        raise ValueError("CDSPP matches class means, and in X or source.X all are zero. KHDA does not rely on them.")
    basis = solved @ (vectors[:, kept] / np.sqrt(values[kept] * (1 - values[kept])))
    return basis, sums @ basis
