"""SGW: semi-supervised entropic Gromov-Wasserstein transport."""

from typing import Any, ClassVar

import numpy as np

from sshda.base import COUNT, NON_NEGATIVE, POSITIVE
from sshda.baselines.parts.projection import ProjectionClassifier, require_floats
from sshda.baselines.parts.span import RowSpan
from sshda.baselines.parts.svm import linear_svm
from sshda.domain import Domain, Floats, Matrix
from sshda.labels import one_hot
from sshda.predictors.composition import Form
from sshda.runtime.progress import progress

_FLOOR = -50.0  # exponents are clamped here, clear of the slow subnormal numbers of float32
_DRIFT = 1e8  # scalings beyond this factor are moved into the exponents
_BALANCED = 1e-5  # the relative error of the marginals at which the sweeps stop


class SGW(ProjectionClassifier):
    """Transports the source rows into the target's space, and trains a linear SVM on them and the labelled rows.

    Over plans T with uniform marginals, and with the Gram matrices Mₛ and Mₜ, it lowers

        Σ (Mₛ[i,k] − Mₜ[j,m])² T[i,j] T[k,m] − epsilon·H(T) + lam·Ω_l(T) + gamma·H(YₛᵀT),

    where H is the entropy, and Ω_l sums the squared distances between each class's mean in the transported source
    and in the labelled rows. A round takes one exponentiated gradient step and restores the marginals by Sinkhorn's
    sweeps. The marginals impose the source's class proportions on the target.

    With r = min(n, d), a round takes O(nₛnₜ(r + max_sweeps)) time, and memory is O(nₛnₜ + nr).

    Parameters
    ----------
    epsilon : float, default=0.01
    lam, gamma : float, default=1.0
    step : float, default=1.0
        The gradient step. The paper's is 1/epsilon, after which the sweeps are far from converging on unit rows.
    C : float, default=1.0
        The SVM's cost.
    max_iter : int, default=5
    max_sweeps : int, default=100
        The most sweeps in a round. Each transported row is a weighted mean of target rows, however they end.
    n_jobs : int or None, default=None
        Threads; None for all cores.
    verbose : bool, default=False

    Attributes
    ----------
    n_iter_ : int
    history_ : dict of lists
        For each round, "imbalance" is the largest relative error left in a marginal.

    References
    ----------
    Y. Yan, W. Li, H. Wu, H. Min, M. Tan and Q. Wu, "Semi-supervised optimal transport for heterogeneous domain
    adaptation", IJCAI 2018. No program was released, and its published accuracies are not reached.

    Examples
    --------
    >>> from sshda import Source
    >>> source = Source([[3, 0, 1], [4, 1, 1], [0, 3, 1], [1, 4, 1]], [0, 0, 1, 1])
    >>> SGW().fit([[1, 0], [0, 1], [5, 1], [1, 4]], [0, 1, -1, -1], source=source).transduction_
    array([0, 1, 0, 1])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = ProjectionClassifier._parameter_constraints | {
        "epsilon": [NON_NEGATIVE],
        "lam": [NON_NEGATIVE],
        "gamma": [NON_NEGATIVE],
        "step": [POSITIVE],
        "C": [POSITIVE],
        "max_iter": [COUNT],
        "max_sweeps": [COUNT],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        *,
        epsilon: float = 0.01,
        lam: float = 1.0,
        gamma: float = 1.0,
        step: float = 1.0,
        C: float = 1.0,
        max_iter: int = 5,
        max_sweeps: int = 100,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.epsilon = epsilon
        self.lam = lam
        self.gamma = gamma
        self.step = step
        self.C = C
        self.max_iter = max_iter
        self.max_sweeps = max_sweeps
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, target: Domain, sources: list[Domain]) -> tuple[Matrix, Form]:
        (source,) = sources
        n_s, n_t, dtype = len(source.y), len(target.y), target.X.dtype
        require_floats(5.0 * n_s * n_t, f"SGW's plan from {n_s:,} to {n_t:,} rows")
        span = RowSpan.of(target.X, "X")
        Zs, Zt = (each.rows.astype(dtype, copy=False) for each in (RowSpan.of(source.X, "source.X"), span))
        Ys, Yt = (one_hot(domain.y, len(self.classes_)).astype(dtype) for domain in (source, target))
        goals = (Yt / Yt.sum(axis=0)).T @ Zt

        # `plan` is nₛT, whose rows sum to 1; so `moved` is the transported source.
        plan, exponents = np.full((n_s, n_t), 1 / n_t, dtype), np.zeros((n_s, n_t), dtype)
        moved = np.tile(Zt.mean(axis=0), (n_s, 1))
        self.history_: dict[str, list[float]] = {"imbalance": []}
        for _ in progress(range(self.max_iter), self.verbose, "SGW"):
            exponents *= 1 - self.step * self.epsilon
            exponents -= self.step * self._gradient(plan, moved, Zs, Ys, Zt, goals)
            plan, imbalance = sinkhorn(exponents, self.max_sweeps)
            moved = plan @ Zt
            self.history_["imbalance"].append(imbalance)
        self.n_iter_ = self.max_iter

        projection, votes = linear_svm(
            np.r_[moved, Zt[target.labeled]], np.r_[source.y, target.y[target.labeled]], self.C
        )
        return span.lift(projection), votes

    def _gradient(self, plan: Floats, moved: Floats, Zs: Floats, Ys: Floats, Zt: Floats, goals: Floats) -> Floats:
        """The gradient in T of all terms but the plan's entropy, up to constants along its rows and columns."""
        n_s, averages = len(Zs), Ys / Ys.sum(axis=0)
        pull = (-4 / n_s) * (Zs @ (Zs.T @ moved)) + (2 * self.lam * n_s) * (averages @ (averages.T @ moved - goals))
        gradient = pull @ Zt.T
        gradient -= (self.gamma * np.log(np.maximum(Ys.T @ plan, np.finfo(plan.dtype).tiny)))[Ys.argmax(axis=1)]
        return gradient


def sinkhorn(exponents: Floats, max_sweeps: int) -> tuple[Floats, float]:
    """Shift the rows and columns of `exponents`, in place, until the rows of its exponential sum to 1 and the columns
    to equal amounts. Gives that exponential and the largest relative error left in a column."""
    n_rows, n_columns = exponents.shape
    exponents -= exponents.max(axis=1, keepdims=True)
    tops = exponents.max(axis=0)
    exponents -= tops
    u, v = np.ones(n_rows, exponents.dtype), np.exp(np.maximum(tops, -np.log(_DRIFT), dtype=tops.dtype))
    kernel = np.exp(np.maximum(exponents, _FLOOR))
    for remaining in range(max_sweeps)[::-1]:
        u = 1 / (kernel @ v)
        excess = (u @ kernel) * v * (n_columns / n_rows)
        imbalance = float(np.abs(excess - 1).max())
        is_last = not remaining or imbalance < _BALANCED
        if not is_last:
            v /= excess
        if is_last or v.max() > _DRIFT or v.min() < 1 / _DRIFT:
            exponents += np.log(u)[:, None]
            exponents += np.log(v)
            np.exp(np.maximum(exponents, _FLOOR, out=kernel), out=kernel)
            v[:] = 1
        if is_last:
            break
    return kernel, imbalance
