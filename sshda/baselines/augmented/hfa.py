"""HFA: heterogeneous feature augmentation."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from scipy.linalg import block_diag
from sklearn.svm import SVC
from sklearn.utils._param_validation import StrOptions

from sshda.baselines.augmented.augmentation import MAX_SOLVES, AugmentedClassifier, BlockKernel, Machine, has_settled
from sshda.domain import Domain, Floats
from sshda.numerics.directions import unit_domain


class HFA(AugmentedClassifier):
    """One SVM on the labelled rows of both domains, learnt together with their projections into a common space.

    For each class against the rest, with labels y = ±1, β = α∘y and the Gaussian kernels K = Kₛ ⊕ Kₜ of the unit rows,

        min over H ⪰ 0, tr H ≤ lam    max over 0 ≤ α ≤ C, yᵀα = 0    1ᵀα − ½ βᵀ K^½ (H + I) K^½ β.

    The minimum and the maximum can be swapped, so the optimum is one ordinary SVM with the kernel (1 + lam)K. The
    source therefore reaches the target's scores only through the offset and yᵀα = 0. Unlabelled rows are not used.

    For n labelled rows in both domains it takes O(n²) memory, and the time of one SVM for each class.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin error.
    lam : float, default=100.0
        The bound λ on the projections. The paper takes 100 for images and 1 for text.
    solver : {"closed_form", "cutting_plane"}, default="closed_form"
        The paper's cutting planes approach the same optimum by adding one direction to H in each round.
    max_iter : int, default=50
        The most rounds of cutting planes.
    tol : float, default=1e-3
        The SVM's tolerance, and the relative change of a class's objective at which its rounds stop.
    n_jobs : int or None, default=None
        Threads; None for all cores.
    verbose : bool, default=False

    Attributes
    ----------
    expansion_ : KernelExpansion
    intercept_ : ndarray of shape (n_classes,)
    n_iter_ : int
    history_ : dict of lists
        For each round, summed over the classes: the "objective", and a "lower_bound" on its optimum (the paper's
        Theorem 2).

    References
    ----------
    W. Li, L. Duan, D. Xu and I. W. Tsang, "Learning with augmented features for supervised and semi-supervised
    heterogeneous domain adaptation", IEEE TPAMI 36(6), 2014.

    Examples
    --------
    >>> from sshda import Source
    >>> source = Source([[3, 0, 1], [4, 1, 1], [0, 3, 1], [1, 4, 1]], [0, 0, 1, 1])
    >>> HFA().fit([[1, 0], [0, 1], [5, 1], [1, 4]], [0, 1, -1, -1], source=source).transduction_
    array([0, 1, 0, 1])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = AugmentedClassifier._parameter_constraints | {
        "solver": [StrOptions({"closed_form", "cutting_plane"})],
    }
    _needs_every_class_in_source = False

    def __init__(
        self,
        *,
        C: float = 1.0,
        lam: float = 100.0,
        solver: str = "closed_form",
        max_iter: int = 50,
        tol: float = 1e-3,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.C = C
        self.lam = lam
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, target: Domain, sources: list[Domain]) -> Floats:
        rows = np.flatnonzero(target.labeled)
        self._require_kernels(len(sources[0].y) + len(rows), copies=6)
        source, labeled = unit_domain(sources[0], "source.X"), unit_domain(target.take(rows), "X")
        kernel = BlockKernel.of(source.X, labeled.X, self.n_jobs)
        K = block_diag(kernel.source, kernel.target)
        signs = np.where(np.r_[source.y, labeled.y] == np.arange(len(self.classes_))[:, None], 1, -1)
        if self.solver == "closed_form":
            K *= 1 + self.lam
            machines = [self._closed_form(K, y) for y in signs]
        else:
            first = kernel.first_direction()
            machines = [self._cutting_planes(kernel, K, y, first) for y in signs]
        self._train(machines, labeled.X, kernel)
        return self._scores(target.X)

    def _closed_form(self, scaled: Floats, y: Floats) -> Iterator[Machine]:
        beta, offset, value = self._svm(scaled, y)
        yield Machine((1 + self.lam) * beta, offset, {"objective": value, "lower_bound": value})

    def _cutting_planes(self, kernel: BlockKernel, K: Floats, y: Floats, first: Floats) -> Iterator[Machine]:
        """H = lam·Σ θₖhₖhₖᵀ, where the rows of `images` are K^½hₖ, which is K times those of `directions`."""
        directions, images = first[None], (kernel @ first)[None]
        while True:
            theta, before = np.full(len(images), 1 / len(images)), np.inf
            for remaining in range(MAX_SOLVES)[::-1]:
                beta, offset, value = self._svm(K + (images.T * (self.lam * theta)) @ images, y)
                norms = theta * np.abs(images @ beta)
                if has_settled(before, value, self.tol) or not remaining or not norms.any():
                    break
                theta, before = norms / norms.sum(), value

            direction, image = kernel.most_violated(beta)
            bound = beta @ y - (1 + self.lam) * (image @ beta) ** 2 / 2
            coefficients = beta + (self.lam * theta * (images @ beta)) @ directions
            yield Machine(coefficients, offset, {"objective": value, "lower_bound": float(bound)})
            directions, images = np.vstack([directions, direction]), np.vstack([images, image])

    def _svm(self, K: Floats, y: Floats) -> tuple[Floats, float, float]:
        """β, the offset and the dual objective."""
        machine = SVC(kernel="precomputed", C=self.C, tol=np.clip(self.tol, 1e-8, 1e-3), random_state=0).fit(K, y)
        beta = np.zeros(len(y))
        beta[machine.support_] = machine.dual_coef_[0]
        return beta, float(machine.intercept_[0]), float(beta @ y - beta @ K @ beta / 2)
