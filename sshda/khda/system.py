"""One domain's linear system (BK + σI) Z = V, ready to be solved for the class indicators of any labels."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sshda._native import core, padded, typed
from sshda.domain import Domain, Floats
from sshda.khda.balance import Balance
from sshda.khda.landmarks import nystrom_features, whitening
from sshda.khda.metric import choose_metric
from sshda.khda.planning import MOST_RANK, Plan
from sshda.labels import Codes
from sshda.numerics.sampling import sample_rows
from sshda.numerics.search import approximate_neighbors
from sshda.pairwise import checked_median
from sshda.predictors.kernels import KernelExpansion

# A Laplacian of unit Frobenius norm gives the graph term a weight that grows as √n, until it drowns the labels. Its
# size-free form keeps the weight that it has at this many rows, about the size of the real benchmark tasks.
REFERENCE_ROWS = 1000
FARTHEST_EDGE = 3.0  # in bandwidths: a longer edge weighs no less, so that an outlier leaves B well conditioned


@dataclass(frozen=True)
class Settings:
    """B = A² + graph_weight L, with L scaled as `laplacian` says."""

    n_classes: int
    n_neighbors: int
    graph_weight: float
    laplacian: str
    sigma: float
    max_steps: int
    seed: int
    threads: int


class System:
    """`solver`, `steps`, and the last and the worst relative residual say how its solves went."""

    def __init__(self, domain: Domain, plan: Plan, settings: Settings) -> None:
        self.domain, self.settings, self.solver = domain, settings, plan.solver
        self.native = typed(domain.X.dtype)
        self.steps, self.residual, self.worst_residual = 0, 0.0, 0.0
        self._rank = plan.rank
        self._moving = self.native.MovingRows(plan.moving_rows) if plan.moving_rows else None
        self._resolvent: core._Resolvent
        X, threads = domain.X, settings.threads
        n_neighbors = min(settings.n_neighbors, len(domain.y) - 1)
        self.balance = Balance.of(domain, settings.n_classes, threads)
        self.metric = choose_metric(domain) if settings.laplacian == "auto" and n_neighbors else "cosine"

        if self.solver == "nystrom":
            rng = np.random.default_rng(settings.seed)
            self._features = nystrom_features(domain, plan.rank, rng, threads)
            self.bandwidth = self._features.bandwidth
            self._set_penalty(*approximate_neighbors(X, n_neighbors, rng, threads, self.metric, self.bandwidth))
            self._resolvent = self.native.Nystrom(self._features.padded(X, threads), self._penalty, threads)
            return

        self._kernel = self.native.Kernel(X, plan.kept_tiles, threads)
        nearest = self._kernel.survey(n_neighbors, self.metric, threads)
        self.bandwidth = checked_median(self._kernel, threads)
        self._set_penalty(*nearest)
        self._kernel.set_bandwidth(self.bandwidth, threads)
        if self.solver == "cholesky":
            try:
                self._resolvent = self.native.Cholesky(self._kernel, self._penalty, threads)
                return
            except core.Breakdown:  # S = BKB + σB is far worse conditioned than the system itself
                pass
        self._use_conjugate_gradients()

    def solve(
        self, labels: Sequence[Codes], starts: Sequence["core._Labeling | None"], tol: float
    ) -> list["core._Labeling"]:
        """Solve for the class indicators of each of `labels`, from the solution for similar ones where there is one."""
        n_classes, threads = self.settings.n_classes, self.settings.threads
        solutions, report = self._resolvent.solve(labels, starts, self._moving, n_classes, tol, threads)
        self.steps += report.steps
        self.residual, self.worst_residual = report.residual, max(self.worst_residual, report.residual)
        if report.converged:
            return solutions
        if self.solver == "cholesky":
            self._use_conjugate_gradients()
            return self.solve(labels, starts, tol)
        warnings.warn(
            f"Conjugate gradients stopped after {report.steps} steps at a relative residual of {report.residual:.1e}, "
            f"short of {tol:.1e}. Raise max_solver_steps, sigma or tol, or pass float64 rows.",
            ConvergenceWarning,
            stacklevel=2,
        )
        return solutions

    def expansion(self, coefficients: Floats) -> KernelExpansion:
        """The functions that have these coefficients in the solver's basis."""
        if self.solver != "nystrom":
            return KernelExpansion(self.domain.X.copy(), self.bandwidth, coefficients)
        W = self._features.coefficients
        return KernelExpansion(self._features.rows, self.bandwidth, W @ coefficients[: len(W)])

    def _set_penalty(self, neighbors: np.ndarray, values: Floats) -> None:
        """An edge weighs its cosine; or, if `values` are distances, its kernel value."""
        self.neighbors, self.risk = neighbors, self.balance.risk(self.bandwidth)
        if self.metric == "euclidean":
            values = np.exp(-0.5 * (values / self.bandwidth).clip(max=FARTHEST_EDGE) ** 2)
        weight, scaling, sigma = self.settings.graph_weight, self.settings.laplacian, self.settings.sigma
        if scaling in ("auto", "size_free"):
            weight *= min(1, REFERENCE_ROWS / len(neighbors)) ** 0.5
        y = self.domain.y
        self._penalty = self.native.Penalty(neighbors, values, y, self.risk, weight, scaling != "unscaled", sigma)

    def _use_conjugate_gradients(self) -> None:
        threads, dtype = self.settings.threads, self.domain.X.dtype
        # Taking over from Cholesky, the system is a hard one, and the factor's memory is free for a high rank.
        rank = self._rank or min(len(self.domain.y), MOST_RANK)
        landmarks = sample_rows(self.domain.y, rank, np.random.default_rng(0))
        columns = self._kernel.columns(landmarks, threads)
        features = self.native.product(columns, padded(whitening(columns[landmarks]), dtype), threads)
        preconditioner = self.native.Nystrom(features, self._penalty, threads)
        steps = self.settings.max_steps
        self._resolvent = self.native.ConjugateGradients(self._kernel, self._penalty, preconditioner, steps)
        self.solver = "cg"
