"""DACoM: domain adaptation by covariance matching, after Li and Zhang."""

from typing import Any, ClassVar

import numpy as np
from scipy.linalg import block_diag

from sshda.base import COUNT, NON_NEGATIVE
from sshda.baselines.parts.graphs import neighbor_laplacian
from sshda.baselines.parts.projection import ProjectionClassifier
from sshda.baselines.parts.span import RowSpan, leading_eigenvectors
from sshda.domain import Domain, Floats, Matrix
from sshda.labels import Codes, one_hot
from sshda.predictors.composition import Form
from sshda.predictors.decisions import Prototypes
from sshda.runtime.progress import progress

_DAMPINGS = [0.0, *(1e-3 * 2.0 ** np.arange(20))]


class DACoM(ProjectionClassifier):
    """Projects both domains so that their covariances match, after Li and Zhang.

    This is a reconstruction from the paper's abstract. It is not known to reproduce the authors' program.

    Each domain is reduced to its principal components and scaled to total variance 1. With X = Xₛ ⊕ Xₜ, the
    covariances Δ = Σₛ ⊕ −Σₜ and DAMA's three graphs, each of total weight 1, it minimises over PᵀP = I

        f(P) = ‖PᵀΔP‖² + tr(PᵀGP),    G = Xᵀ (geometry·L_neighbours + separation·(L_same − L_different)) X,

    by taking the lowest eigenvectors of G + 2ΔPPᵀΔ again and again, damped so that f never rises. The nearest
    class mean classifies. With r = min(n, d), it takes O(n²r + nrd) time and O(nr) memory.

    Parameters
    ----------
    n_components : int or None, default=None
        The width of the common space; by default, one less than the number of classes.
    n_principal : int, default=100
        The most principal components that a domain keeps.
    geometry, separation : float, default=1.0
        The weights of the neighbour graphs and of the label graphs.
    n_neighbors : int, default=10
    max_iter : int, default=50
    tol : float, default=1e-6
        Stop when f falls by less than this share.
    n_jobs : int or None, default=None
        Threads; None for all cores.
    verbose : bool, default=False

    Attributes
    ----------
    n_iter_ : int
    history_ : dict of lists
        For each round, "objective" is f.

    References
    ----------
    L. Li and Z. Zhang, "Semi-supervised domain adaptation by covariance matching", IEEE TPAMI 41(11), 2019.

    Examples
    --------
    >>> from sshda import Source
    >>> source = Source([[3, 0, 1], [4, 1, 1], [0, 3, 1], [1, 4, 1]], [0, 0, 1, 1])
    >>> DACoM().fit([[1, 0], [0, 1], [5, 1], [1, 4]], [0, 1, -1, -1], source=source).transduction_
    array([0, 1, 0, 1])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = ProjectionClassifier._parameter_constraints | {
        "n_components": [COUNT, None],
        "n_principal": [COUNT],
        "geometry": [NON_NEGATIVE],
        "separation": [NON_NEGATIVE],
        "n_neighbors": [COUNT],
        "max_iter": [COUNT],
        "tol": [NON_NEGATIVE],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        *,
        n_components: int | None = None,
        n_principal: int = 100,
        geometry: float = 1.0,
        separation: float = 1.0,
        n_neighbors: int = 10,
        max_iter: int = 50,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_principal = n_principal
        self.geometry = geometry
        self.separation = separation
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, target: Domain, sources: list[Domain]) -> tuple[Matrix, Form]:
        (source,) = sources
        spans = RowSpan.of(source.X, "source.X"), RowSpan.of(target.X, "X")
        (Zs, _), (Zt, axes) = (self._standardize(span) for span in spans)
        graphs = [neighbor_laplacian(span, self.n_neighbors, self.n_jobs) for span in spans]
        roughness = block_diag(*(Z.T @ (graph @ Z) for Z, graph in zip((Zs, Zt), graphs, strict=True)))
        roughness /= sum(graph.trace() for graph in graphs)

        labeled = block_diag(Zs, Zt[target.labeled])
        y = np.r_[source.y, target.y[target.labeled]]
        counts = np.array([len(Zs), len(y) - len(Zs)])
        G = self.geometry * roughness + self.separation * class_contrast(labeled, y, np.repeat(1 / counts, counts))
        gap = block_diag(Zs.T @ Zs / len(Zs), -Zt.T @ Zt / len(Zt))
        P = self._descend(G, gap, self.n_components or len(self.classes_) - 1)

        prototypes, Pt = Prototypes.fit(labeled @ P, y), axes @ P[Zs.shape[1] :]
        center = prototypes.center + spans[1].rows.mean(axis=0, dtype=np.float64) @ Pt
        return spans[1].lift(Pt), Prototypes(center, prototypes.means)

    def _standardize(self, span: RowSpan) -> tuple[Floats, Floats]:
        """The centred principal components, of total variance 1, and the axes that give them."""
        scatters, axes = span.principal_axes(self.n_principal)
        axes *= np.sqrt(len(span.rows) / scatters.sum())
        components = span.rows @ axes
        return components - components.mean(axis=0), axes

    def _descend(self, G: Floats, gap: Floats, width: int) -> Floats:
        _, P = leading_eigenvectors(-G, width)
        value, level = objective(P, G, gap), 0
        self.history_: dict[str, list[float]] = {"objective": []}
        for _ in progress(range(self.max_iter), self.verbose, "DACoM"):
            pulled, before = gap @ P, value
            field = G + 2 * pulled @ pulled.T
            while level < len(_DAMPINGS):
                _, trial = leading_eigenvectors(_DAMPINGS[level] * (P @ P.T) - field, width)
                if (trial_value := objective(trial, G, gap)) <= value + 1e-12 * abs(value):
                    P, value = trial, trial_value
                    break
                level += 1
            self.history_["objective"].append(value)
            if before - value <= self.tol * abs(value):
                break
        self.n_iter_ = len(self.history_["objective"])
        return P


def objective(P: Floats, G: Floats, gap: Floats) -> float:
    return float(np.square(P.T @ gap @ P).sum() + np.vdot(P, G @ P))


def class_contrast(Z: Floats, y: Codes, weights: Floats) -> Floats:
    """Zᵀ (L_same − L_different) Z, where rows i and j are joined by wᵢwⱼ and each graph has total weight 1."""
    members = one_hot(y, y.max() + 1) * weights[:, None]
    masses, sums = members.sum(axis=0), members.T @ Z
    same = (Z.T * (weights * masses[y])) @ Z - sums.T @ sums
    every = (Z.T * (weights * masses.sum())) @ Z - np.outer(sums.sum(axis=0), sums.sum(axis=0))
    return same / (masses @ masses) - (every - same) / (masses.sum() ** 2 - masses @ masses)
