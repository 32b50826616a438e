"""DAMA: domain adaptation by manifold alignment."""

from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from scipy.linalg import block_diag, cholesky, qr, solve_triangular

from sshda.base import COUNT, NON_NEGATIVE, POSITIVE
from sshda.baselines.parts.graphs import neighbor_laplacian
from sshda.baselines.parts.projection import ProjectionClassifier
from sshda.baselines.parts.span import RowSpan, factorising, leading_eigenvectors
from sshda.domain import Domain, Floats, Matrix
from sshda.labels import UNLABELED, Codes, one_hot
from sshda.predictors.composition import Form
from sshda.predictors.decisions import Prototypes


class DAMA(ProjectionClassifier):
    """Projects both domains so that classes meet, unlike classes part, and neighbours stay together.

    With X = Xₛ ⊕ Xₜ and the Laplacians of three graphs, which join rows of the same class, rows of different
    classes, and neighbours within a domain, the projection holds the leading eigenvectors of

        Xᵀ L_different X p = ν (Xᵀ (L_same + mu·L_neighbours) X + ridge·I) p.

    The nearest class mean classifies. The label graphs are never formed, and the eigenproblem is no larger than
    the number of labelled rows. With r = min(n, d), it takes O(n²r + nrd) time and O(nr) memory.

    Parameters
    ----------
    n_components : int or None, default=None
        The width of the common space; by default, the number of classes.
    mu : float, default=0.1
        The weight of the neighbour graphs. With 0, the unlabelled rows are not used. Their term grows with the
        number of rows, so lower it for a large target of few features.
    ridge : float, default=10.0
    n_neighbors : int, default=10
    n_jobs : int or None, default=None
        Threads; None for all cores.

    References
    ----------
    C. Wang and S. Mahadevan, "Heterogeneous domain adaptation using manifold alignment", IJCAI 2011. The ridge, the
    neighbour weights and the classifier are this library's choices.

    Examples
    --------
    >>> from sshda import Source
    >>> source = Source([[3, 0, 1], [4, 1, 1], [0, 3, 1], [1, 4, 1]], [0, 0, 1, 1])
    >>> DAMA().fit([[1, 0], [0, 1], [5, 1], [1, 4]], [0, 1, -1, -1], source=source).transduction_
    array([0, 1, 0, 1])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = ProjectionClassifier._parameter_constraints | {
        "n_components": [COUNT, None],
        "mu": [NON_NEGATIVE],
        "ridge": [POSITIVE],
        "n_neighbors": [COUNT],
    }

    def __init__(
        self,
        *,
        n_components: int | None = None,
        mu: float = 0.1,
        ridge: float = 10.0,
        n_neighbors: int = 10,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.mu = mu
        self.ridge = ridge
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs

    def _learn(self, target: Domain, sources: list[Domain]) -> tuple[Matrix, Form]:
        (source,) = sources
        spans = RowSpan.of(source.X, "source.X"), RowSpan.of(target.X, "X")
        y = np.r_[source.y, target.y[target.labeled]]
        sizes = np.bincount(y)
        Fs, _ = self._whiten(spans[0], source.y, sizes, needs_basis=False)
        Ft, basis = self._whiten(spans[1], target.y, sizes, needs_basis=True)

        # On labelled rows, L_same = diag(class size) − YYᵀ and L_different = NI − 11ᵀ − L_same.
        F = block_diag(Fs, Ft)
        sums, total = one_hot(y, len(sizes)).T @ F, F.sum(axis=0)
        together = sums.T @ sums
        scaled = np.split(np.sqrt(len(y) - sizes[y])[:, None], [len(Fs)])
        apart = block_diag(*(rows.T @ rows for rows in (Fs * scaled[0], Ft * scaled[1])))
        apart += together - np.outer(total, total)
        _, P = leading_eigenvectors(apart, self.n_components or len(sizes), np.eye(len(apart)) - together)
        return spans[1].lift(basis @ P[Fs.shape[1] :]), Prototypes.fit(F @ P, y)

    def _whiten(self, span: RowSpan, y: Codes, sizes: Codes, needs_basis: bool) -> tuple[Floats, Any]:
        """The labelled rows in a basis of all that they can reach, orthonormal under this domain's own terms."""
        Z, labeled = span.rows.astype(np.float64, copy=False), y != UNLABELED
        graph = sp.diags_array(np.where(labeled, sizes[y], 0.0))
        if self.mu:
            graph = graph + self.mu * neighbor_laplacian(span, self.n_neighbors, self.n_jobs)
        metric = Z.T @ (graph @ Z)
        metric.flat[:: len(metric) + 1] += self.ridge
        with factorising(len(metric)):
            root = cholesky(metric.T, overwrite_a=True, check_finite=False)
            whitened = solve_triangular(root, Z[labeled].T, trans="T", check_finite=False)
            if not needs_basis:
                return whitened.T, None
            reachable, coordinates = qr(whitened, mode="economic", check_finite=False)
            return coordinates.T, solve_triangular(root, reachable, check_finite=False)
