"""Kernel heterogeneous domain alignment."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from sshda._native import core, fastest_form
from sshda.base import COUNT, NON_NEGATIVE, POSITIVE, HDAClassifier
from sshda.domain import Domain, Floats
from sshda.khda.first_labels import svm_scores
from sshda.khda.planning import Plan, Workload
from sshda.khda.rounds import Rounds
from sshda.khda.system import Settings, System
from sshda.labels import encode, one_hot
from sshda.numerics.calibration import estimate_temperature
from sshda.numerics.sampling import draw_seed
from sshda.predictors.composition import Chain
from sshda.predictors.decisions import BestOfClassifiers
from sshda.predictors.kernels import KernelExpansion
from sshda.runtime.progress import progress
from sshda.runtime.threads import blas_threads, thread_count

CLASSIFIERS = ("h", "h_star", "h_tilde")
SMALLEST_SIGMA = 1e-8
SMALLEST_SIGMA_IN_FLOAT32 = 1e-4


class KHDA(HDAClassifier):
    """Kernel heterogeneous domain alignment (Fang et al., 2023, Algorithm 1).

    Each classifier is a Gaussian kernel expansion that minimises

        squared error on labelled rows + ρ (MMD + graph smoothness) + σ ‖·‖²,

    whose coefficients are Z = ((A² + ρM + ρL) K + σI)⁻¹ A²Y. For h, the MMD matrix M aligns the labelled target rows
    with the pseudo-labelled ones, class by class. For h* it aligns the source with the target. h~ is h on the
    pseudo-labels of h*. A row's score for a class is the largest of the three; the best classes become the next round's
    pseudo-labels. With `source=None`, h works alone. A² weighs the classes alike, however many labels each has.

    For n rows of d features, "cholesky" takes O(n²d + n³) time and O(n²) memory; "cg" takes O(n²d) time, in O(n) memory
    if it must; and "nystrom", with m landmarks, about O(nm(d + m)) time and O(nm) memory.

    Parameters
    ----------
    rho : float, default=1.0
        ρ, the weight of alignment and smoothness.
    sigma : float, default=0.01
        σ, the ridge. Values below 1e-4 are computed in float64, and 0 stands for 1e-8.
    n_neighbors : int, default=10
        p, the neighbours that each row chooses. 0 leaves the graph out.
    max_iter : int, default=10
        T, the most rounds. They stop earlier at a fixed point.
    alignment : bool, default=True
        False leaves the MMD terms out.
    laplacian : {"auto", "scaled", "size_free", "unscaled"}, default="auto"
        "scaled" divides each domain's Laplacian by its Frobenius norm; unscaled, it swamps the labels at ρ = 1.
        "size_free" also stops its weight from growing beyond 1,000 rows. All three join rows by cosine, as the paper
        does. "auto" is "size_free", but joins rows by distance where their directions would not tell the classes apart.
    classifiers : sequence of {"h", "h_star", "h_tilde"}, default=all three
        Those whose scores are combined.
    solver : {"auto", "cholesky", "cg", "nystrom"}, default="auto"
        The first two after "auto" are exact. "auto" takes the faster of them while it is affordable and fits.
    n_landmarks : int or None, default=None
        The rank of "nystrom". None means 960, falling to 480 at a million rows, and to 240 if memory is short.
    tol : float or None, default=None
        The relative residual of each linear solve. None means 1e-4 in float32 and 1e-11 in float64 for the final
        scores. The rounds then take 1e-4 and 1e-6, and up to 30 times as much where the classes are large.
    max_solver_steps : int, default=1000
        The most conjugate-gradient steps in one solve, after which it warns.
    max_memory : int, str or None, default=None
        A cap on the memory used beyond the input, in bytes or as in "2GiB". What is available always caps it too.
    random_state : int, RandomState or None, default=0
        Seeds the samples of "nystrom".
    n_jobs : int or None, default=None
        Threads; None means all cores.
    verbose : bool, default=False
        Whether to show progress.

    Attributes
    ----------
    solver_, source_solver_ : str
        The solver that each domain got; `source_solver_` is None without a source.
    metric_ : str
        "cosine" or "euclidean": how the target's rows chose their neighbours.
    n_iter_ : int
    history_ : dict of lists, with an entry for each round
        "changed": pseudo-labels that changed; "steps": products with the kernel; "residual": the solve's worst.
    classifier_labels_ : dict of ndarrays of shape (n_rows,)
        What each of the combined classifiers alone makes of the fitted rows, as `transduction_` does for all.
    expansion_ : KernelExpansion
        The rows or landmarks, the bandwidth and those classifiers' coefficients side by side.

    See `sshda.base.HDAClassifier` for the attributes that all methods have.

    References
    ----------
    Z. Fang, J. Lu, F. Liu and G. Zhang, "Semi-supervised heterogeneous domain adaptation: theory and algorithms",
    IEEE TPAMI 45(1), 2023.

    Examples
    --------
    >>> from sshda import KHDA, Source
    >>> source = Source([[0.1], [0.2], [0.9], [1.0]], ["low", "low", "high", "high"])
    >>> X = [[1.0, 0.0], [0.9, 0.1], [0.0, 1.0], [0.1, 0.9]]
    >>> KHDA().fit(X, ["low", None, "high", None], source=source).transduction_.tolist()
    ['low', 'low', 'high', 'high']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = HDAClassifier._parameter_constraints | {
        "rho": [NON_NEGATIVE],
        "sigma": [NON_NEGATIVE],
        "n_neighbors": [Interval(Integral, 0, None, closed="left")],
        "max_iter": [COUNT],
        "alignment": ["boolean"],
        "laplacian": [StrOptions({"auto", "scaled", "size_free", "unscaled"})],
        "classifiers": [list, tuple],
        "solver": [StrOptions({"auto", "cholesky", "cg", "nystrom"})],
        "n_landmarks": [COUNT, None],
        "tol": [POSITIVE, None],
        "max_solver_steps": [COUNT],
        "max_memory": [POSITIVE, str, None],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }
    _fits_without_source = True
    _needs_every_class_in_source = False
    _common_space_is_scores = True

    source_solver_: str | None
    history_: dict[str, list[float]]

    def __init__(
        self,
        *,
        rho: float = 1.0,
        sigma: float = 0.01,
        n_neighbors: int = 10,
        max_iter: int = 10,
        alignment: bool = True,
        laplacian: str = "auto",
        classifiers: Sequence[str] = CLASSIFIERS,
        solver: str = "auto",
        n_landmarks: int | None = None,
        tol: float | None = None,
        max_solver_steps: int = 1000,
        max_memory: float | str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.rho = rho
        self.sigma = sigma
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.alignment = alignment
        self.laplacian = laplacian
        self.classifiers = classifiers
        self.solver = solver
        self.n_landmarks = n_landmarks
        self.tol = tol
        self.max_solver_steps = max_solver_steps
        self.max_memory = max_memory
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, target: Domain, sources: list[Domain]) -> Floats:
        if not self.classifiers or not set(self.classifiers) <= set(CLASSIFIERS):
            raise ValueError(f"classifiers must name one or more of {CLASSIFIERS}, not {self.classifiers!r}.")
        names = [name for name in CLASSIFIERS if name in self.classifiers] if sources else ["h"]
        settings = self._settings()
        target, plan = self._planned(target, settings, self.max_iter, "X")
        source = self._planned(sources[0], settings, 0, "source.X") if sources else None

        stages = iter(progress(range(2 + self.max_iter), self.verbose, "KHDA"))
        next(stages)
        terms, self.source_solver_ = self._source_terms(*source, settings) if source else (None, None)
        next(stages)
        system = System(target, plan, settings)
        rounds = Rounds(system, terms, self._mmd_weight, names, svm_scores(target, system.balance, settings.threads))

        tol, final_tol = self._tolerances(target)
        self.history_ = {"changed": [], "steps": [], "residual": []}
        for _ in stages:
            changed = rounds.advance(tol)
            self.history_["changed"].append(changed)
            self.history_["steps"].append(system.steps - sum(self.history_["steps"]))
            self.history_["residual"].append(system.residual)
            if rounds.is_fixed:
                break
        if system.worst_residual > final_tol and final_tol < tol:
            rounds.refine(final_tol)

        self.n_iter_, self.solver_, self.metric_ = len(self.history_["changed"]), system.solver, system.metric
        coefficients = np.hstack([each.coefficients(settings.threads) for each in rounds.classifiers.values()])
        scores = rounds.scores
        self.classifier_labels_ = {
            name: self.classes_[np.where(target.labeled, target.y, each.argmax(axis=1))]
            for name, each in scores.items()
        }
        self.predictor_ = Chain([system.expansion(coefficients), BestOfClassifiers(settings.n_classes)])
        combined = reduce(np.maximum, scores.values())
        self.temperature_ = estimate_temperature(combined, target, settings.threads, system.neighbors)
        return combined

    @property
    def expansion_(self) -> KernelExpansion:
        return self.predictor_.find(KernelExpansion)[0]

    def _temperature(self, scores: Floats, target: Domain) -> float:
        return self.temperature_  # estimated while the graph was at hand

    def _common_space(self, target: Domain, source: Domain) -> tuple[Floats, Floats]:
        """The scores of h* on both domains. The source's are solved for again, given the target's."""
        if self.source_solver_ is None or "h_star" not in self.classifier_labels_:
            raise ValueError("This KHDA was fitted without h*, the only classifier that sees both domains.")
        settings, C = self._settings(), len(self.classes_)
        start = C * list(self.classifier_labels_).index("h_star")
        scores = self.expansion_(target.X, settings.threads)[:, start : start + C]
        Y = one_hot(encode(self.classifier_labels_["h_star"], self.classes_), C)
        means = np.vstack([scores.mean(axis=0), Y.T @ scores / Y.sum(axis=0)[:, None]])
        solved, system = self._solve_source(*self._planned(source, settings, 0, "source.X"), settings)
        return scores, solved.aligned_scores(system.risk, means, self._mmd_weight)

    def _limit_threads(self) -> Any:
        return blas_threads(1)  # idle BLAS threads spin, and would take cores from the core's

    @property
    def _mmd_weight(self) -> float:
        return self.rho if self.alignment else 0.0

    def _settings(self) -> Settings:
        return Settings(
            n_classes=len(self.classes_),
            n_neighbors=self.n_neighbors if self.rho else 0,
            graph_weight=self.rho,
            laplacian=self.laplacian,
            sigma=max(self.sigma, SMALLEST_SIGMA),
            max_steps=self.max_solver_steps,
            seed=draw_seed(self.random_state),
            threads=thread_count(self.n_jobs),
        )

    def _planned(self, domain: Domain, settings: Settings, rounds: int, name: str) -> tuple[Domain, Plan]:
        X = fastest_form(domain.X)
        domain = replace(domain, X=X.astype(np.float64, copy=False) if self.sigma < SMALLEST_SIGMA_IN_FLOAT32 else X)
        workload = Workload(
            domain, settings.n_classes, settings.n_neighbors, rounds, self.n_landmarks, settings.threads
        )
        return domain, workload.plan(self.solver, self.max_memory, name)

    def _tolerances(self, domain: Domain) -> tuple[float, float]:
        """For the rounds, and for the final scores."""
        if self.tol is not None:
            return self.tol, self.tol
        # A round's errors reach the labels only through class means, so they matter less as the classes grow.
        slack = np.clip(len(domain.y) / len(self.classes_) / 64, 1, 30)
        return (1e-4 * slack, 1e-4) if domain.X.dtype == np.float32 else (1e-6 * slack, 1e-11)

    def _solve_source(self, source: Domain, plan: Plan, settings: Settings) -> tuple["core._Labeling", System]:
        system = System(source, plan, settings)
        return system.solve([source.y], [None], self._tolerances(source)[1])[0], system

    def _source_terms(self, source: Domain, plan: Plan, settings: Settings) -> tuple["core.SourceTerms", str]:
        """All that the rounds need of the source, so that its system is freed before the target's is made."""
        solved, system = self._solve_source(source, plan, settings)
        return solved.as_source(system.risk), system.solver
