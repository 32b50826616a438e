"""CDLS: cross-domain landmark selection."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.svm import SVC, NuSVC
from sklearn.utils._param_validation import Interval

from sshda.base import COUNT, POSITIVE
from sshda.baselines.parts.landmarks import Landmarks
from sshda.baselines.parts.projection import ProjectionClassifier
from sshda.baselines.parts.span import RowSpan, ridge
from sshda.baselines.parts.svm import duels, fit_duals
from sshda.domain import Domain, Floats, Matrix
from sshda.labels import Codes, one_hot
from sshda.predictors.composition import Form
from sshda.runtime.progress import progress


class CDLS(ProjectionClassifier):
    """Maps the source onto the target's principal components, and picks the rows of both that match best.

    With mapped source rows s = Aᵀx of weights α, labelled rows l, and pseudo-labelled rows u of weights β, it
    minimises over A and over α, β ∈ [0, 1], whose mean in each class is `share`,

        ‖s̄ − t̄‖² + Σ_c ‖s̄_c − t̄_c‖² + ridge·‖A‖² + Σ_c (the mean of ‖s − l‖², ‖u − l‖² and ‖s − u‖² in class c),

    where all means are weighted. Each round solves for A, trains a linear ν-SVM for the pseudo-labels, and solves
    for the weights. With r = min(n, d), it takes O(nrd) time and O(nr) memory.

    Parameters
    ----------
    n_components : int, default=100
        The target's principal components to keep, at most.
    share : float, default=0.5
        The mean weight, δ. With 1, no rows are picked.
    ridge : float, default=0.5
    nu : float, default=0.5
        The SVM's ν. It is lowered where the classes are too unequal for it to be feasible, and a C-SVM
        stands in where it leaves no margin.
    max_iter : int, default=5
    n_jobs : int or None, default=None
        Threads; None for all cores.
    verbose : bool, default=False

    Attributes
    ----------
    n_iter_ : int
    history_ : dict of lists
        For each round, "changed" counts the pseudo-labels that it changed.

    References
    ----------
    Y.-H. H. Tsai, Y.-R. Yeh and Y.-C. F. Wang, "Learning cross-domain landmarks for heterogeneous domain
    adaptation", CVPR 2016. Where the authors' program differs from the paper, the program is followed.

    Examples
    --------
    >>> from sshda import Source
    >>> source = Source([[3, 0, 1], [4, 1, 1], [0, 3, 1], [1, 4, 1]], [0, 0, 1, 1])
    >>> CDLS().fit([[1, 0], [0, 1], [5, 1], [1, 4]], [0, 1, -1, -1], source=source).transduction_
    array([0, 1, 0, 1])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = ProjectionClassifier._parameter_constraints | {
        "n_components": [COUNT],
        "share": [Interval(Real, 0, 1, closed="right")],
        "ridge": [POSITIVE],
        "nu": [Interval(Real, 0, 1, closed="right")],
        "max_iter": [COUNT],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        *,
        n_components: int = 100,
        share: float = 0.5,
        ridge: float = 0.5,
        nu: float = 0.5,
        max_iter: int = 5,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.share = share
        self.ridge = ridge
        self.nu = nu
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, target: Domain, sources: list[Domain]) -> tuple[Matrix, Form]:
        (source,) = sources
        Zs, span = RowSpan.of(source.X, "source.X").rows, RowSpan.of(target.X, "X")
        _, axes = span.principal_axes(self.n_components)
        T, labeled, y = span.rows @ axes, target.labeled, target.y
        alpha: Floats = np.ones(len(Zs))
        beta = np.ones(len(T))
        self.history_: dict[str, list[int]] = {"changed": []}
        for remaining in progress(range(self.max_iter)[::-1], self.verbose, "CDLS"):
            S = map_source(Zs, source.y, alpha, T, y, beta, labeled, self.ridge)
            weights = np.r_[alpha * labeled.sum() / len(S), beta[labeled]]
            votes = self._classify(np.r_[S, T[labeled]], np.r_[source.y, y[labeled]], weights)
            y, before = np.where(labeled, y, votes(T).argmax(axis=1)), y
            self.history_["changed"].append(int((y != before).sum()))
            if remaining and self.share < 1:
                program = Landmarks.between(S, source.y, T[labeled], y[labeled], T[~labeled], y[~labeled], self.share)
                alpha, beta[~labeled] = np.split(program.solve(), [len(S)])
        self.n_iter_ = self.max_iter
        return span.lift(axes), votes

    def _classify(self, rows: Floats, y: Codes, weights: Floats) -> Form:
        kept, masses = weights > 0, np.bincount(y, weights)
        nu = min(self.nu, 0.99 * 2 * masses.min() / (masses.min() + masses.max()))
        try:
            duals, offsets = fit_duals(NuSVC(nu=nu), rows[kept], y[kept], weights[kept])
        except ValueError:  # two classes overlap so far that the ν-SVM, which divides by its margin, has none
            duals, offsets = fit_duals(SVC(), rows[kept], y[kept], weights[kept])
        return duels(rows[kept].T @ duals, offsets)


def map_source(
    Z: Floats, ys: Codes, alpha: Floats, T: Floats, y: Codes, beta: Floats, labeled: np.ndarray, penalty: float
) -> Floats:
    """The source rows `Z` under the best map A. Target rows `T` have weights `beta`, which are 1 where `labeled`.

    A = (ZᵀNZ + penalty·I)⁻¹ZᵀWG, where W averages the source, overall and by class, N is diagonal plus WWᵀ, and G
    holds the target's means. By Woodbury's identity, this is one ridge regression on C + 1 columns.
    """
    n_classes = ys.max() + 1
    W, V = (np.c_[np.ones(len(w)), one_hot(c, n_classes)] * w[:, None] for c, w in ((ys, alpha), (y, beta)))
    source, target, known = W[:, 1:].sum(axis=0), V[:, 1:].sum(axis=0), np.bincount(y[labeled])
    kappa = source * target / (source * target + known * (target - known))
    W /= W.sum(axis=0)
    goals = np.r_[1, 1 + kappa][:, None] * (V / V.sum(axis=0)).T @ T
    fitted = Z @ ridge(Z, W[:, 1:] @ kappa, W, penalty)
    return fitted @ np.linalg.solve(np.eye(n_classes + 1) + W.T @ fitted, goals)
