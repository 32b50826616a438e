"""SHFA: semi-supervised heterogeneous feature augmentation."""

import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from sshda.base import POSITIVE
from sshda.baselines.augmented.augmentation import MAX_SOLVES, AugmentedClassifier, BlockKernel, Machine, has_settled
from sshda.baselines.augmented.labelings import LabelingSearch, labeling
from sshda.baselines.augmented.simplex import Mixture, minimize
from sshda.domain import Domain, Floats
from sshda.numerics.directions import unit_domain
from sshda.runtime.threads import blas_threads, thread_count
from sshda.validation import check_class_prior

_THREADED_ROWS = 700  # with fewer, the classes' threads would mostly wait for the interpreter's lock


class SHFA(AugmentedClassifier):
    """HFA that also labels the unlabelled rows, by weighing many candidate labellings.

    For each class against the rest, with the Gaussian kernels K = Kₛ ⊕ Kₜ of the unit rows, it solves

        min over w ≥ 0, ‖w‖ₚ ≤ 1    max over α ≥ 0, 1ᵀα = 1    −½ αᵀ (Σₖ wₖ (K + lam·gₖgₖᵀ + 11ᵀ) ∘ yₖyₖᵀ + D) α,

    where D holds 1/C for labelled and 1/C_unlabeled for unlabelled rows. Each round adds a labelling yₖ that the
    present α violates, and a direction gₖ of the common space.

    For n rows in both domains it takes O(n²) memory, and O(n³ + n²·max_iter²·n_classes) time.

    Parameters
    ----------
    C, C_unlabeled : float, default=1.0 and 1e-3
        The costs of a squared margin error on a labelled and on an unlabelled row.
    lam : float, default=100.0
        The bound λ on the projections. The paper takes 100 for images and 1 for text.
    p : float, default=1.5
        The norm that bounds the weights.
    class_prior : array-like of shape (n_classes,), mapping or None, default=None
        The classes' shares of the unlabelled rows, which every labelling keeps; by default, those of the labelled
        target rows. The authors took them from the true labels.
    max_iter : int, default=25
        The most rounds. With p > 1 every round lowers the objective, so all of them usually run.
    max_weighings : int, default=1
        The most updates of the weights in each round but the last. The authors' program, which lets them settle in
        every round, is `max_iter=50, max_weighings=100`.
    tol : float, default=1e-3
        The relative change of a class's objective at which its weights, and its rounds, count as settled.
    n_jobs : int or None, default=None
        Threads; None for all cores.
    verbose : bool, default=False

    Attributes
    ----------
    expansion_ : KernelExpansion
    intercept_ : ndarray of shape (n_classes,)
    n_iter_ : int
    history_ : dict of lists
        For each round, the "objective", summed over the classes.

    References
    ----------
    W. Li, L. Duan, D. Xu and I. W. Tsang, "Learning with augmented features for supervised and semi-supervised
    heterogeneous domain adaptation", IEEE TPAMI 36(6), 2014.

    Examples
    --------
    >>> from sshda import Source
    >>> source = Source([[3, 0, 1], [4, 1, 1], [0, 3, 1], [1, 4, 1]], [0, 0, 1, 1])
    >>> SHFA().fit([[1, 0], [0, 1], [5, 1], [1, 4]], [0, 1, -1, -1], source=source).transduction_
    array([0, 1, 0, 1])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = AugmentedClassifier._parameter_constraints | {
        "C_unlabeled": [POSITIVE],
        "p": [Interval(Real, 1, np.inf, closed="left")],
        "class_prior": ["array-like", dict, None],
        "max_weighings": [Interval(Integral, 1, None, closed="left")],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        C_unlabeled: float = 1e-3,
        lam: float = 100.0,
        p: float = 1.5,
        class_prior: Any = None,
        max_iter: int = 25,
        max_weighings: int = 1,
        tol: float = 1e-3,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.C = C
        self.C_unlabeled = C_unlabeled
        self.lam = lam
        self.p = p
        self.class_prior = class_prior
        self.max_iter = max_iter
        self.max_weighings = max_weighings
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, target: Domain, sources: list[Domain]) -> Floats:
        known = np.r_[sources[0].y, target.y[target.labeled]]
        n_unlabeled, n_classes = int((~target.labeled).sum()), len(self.classes_)
        shares = np.bincount(target.y[target.labeled]) if self.class_prior is None else self.class_prior
        counts = np.rint(n_unlabeled * check_class_prior(shares, self.classes_)).astype(int)
        counts = np.clip(counts, 1, n_unlabeled - 1) if n_unlabeled > 1 else counts
        n = len(known) + n_unlabeled
        threads = min(thread_count(self.n_jobs), n_classes) if n >= _THREADED_ROWS else 1
        self._require_kernels(n, copies=max(7, 3 + threads) + 3 * n_classes * self.max_iter / n)

        order = np.argsort(~target.labeled, kind="stable")
        rows = unit_domain(target.take(order), "X").X
        kernel = BlockKernel.of(unit_domain(sources[0], "source.X").X, rows, self.n_jobs)
        shared = kernel, kernel.target.astype(np.float32), kernel.first_direction()
        search = LabelingSearch.of(kernel, self.lam, len(known))
        machines = [
            self._rounds(*shared, search, np.where(known == label, 1.0, -1.0), count)
            for label, count in enumerate(counts)
        ]
        with blas_threads(1), ThreadPoolExecutor(threads) as pool:
            self._train(machines, rows, kernel, pool.map if threads > 1 else map)
        return self._scores(target.X)

    def _rounds(
        self,
        kernel: BlockKernel,
        single: Floats,
        first: Floats,
        search: Callable[[Floats, Floats, int], Floats],
        known: Floats,
        n_positive: int,
    ) -> Iterator[Machine]:
        """One class's rounds. `single` is the target's kernel in single precision, for the passes over all of it."""
        ridges = np.where(np.arange(len(kernel)) < len(known), 1 / self.C, 1 / self.C_unlabeled)
        Y = labeling(known, self._first_scores(kernel.target, known[len(kernel.source) :]), n_positive)[None]
        directions, images = first[None], (kernel @ first)[None]
        a = 1 / (ridges + len(kernel))
        w: Floats = np.ones(1)
        for step in itertools.count(1):
            turns = MAX_SOLVES if step == self.max_iter else self.max_weighings
            a, w, rho, better = self._weigh(kernel.source, single, len(known), Y, Y * images, ridges, a, w, turns)
            alpha = a / a.sum()
            pulls = self.lam * w * ((Y * images) @ alpha)
            signed = (w @ Y) * alpha
            yield Machine((signed + pulls @ directions) / rho, signed.sum() / rho, {"objective": -rho / 2})

            y = search(alpha, known, n_positive)
            direction, image = kernel.most_violated(alpha * y)
            Y, directions, images = np.vstack([Y, y]), np.vstack([directions, direction]), np.vstack([images, image])
            w = np.append(better, better.mean())

    def _weigh(
        self,
        Ks: Floats,
        Kt: Floats,
        n_labeled: int,
        Y: Floats,
        V: Floats,
        ridges: Floats,
        a: Floats,
        w: Floats,
        turns: int,
    ) -> tuple[Floats, Floats, float, Floats]:
        """Alternate between α ∝ a and the weights w, from those given, until ρ = αᵀQα settles or the turns run out.

        V's rows are yₖ∘gₖ. The results are a, w, ρ, and the weights to go on from.
        """
        n_source, before = len(Ks), np.inf
        signs, Yt, coupled = Y[0, :n_source], Y[:, n_source:].astype(Kt.dtype), np.empty_like(Kt)
        for remaining in range(turns)[::-1]:
            w = w / np.linalg.norm(w, self.p)
            np.matmul(Yt.T * w.astype(Kt.dtype), Yt, out=coupled)
            coupled *= Kt
            factors = np.vstack([Y * np.sqrt(w)[:, None], V * np.sqrt(self.lam * w)[:, None]])
            a = minimize(Mixture(Ks, signs, w.sum(), coupled, n_labeled, factors), ridges, a, self._inner_tol)

            alpha = a / a.sum()
            in_source, in_target = signs * alpha[:n_source], Yt * alpha[n_source:].astype(Kt.dtype)
            energies = in_source @ Ks @ in_source + ((in_target @ Kt) * in_target).sum(axis=1, dtype=np.float64)
            energies = np.maximum(energies + (Y @ alpha) ** 2 + self.lam * (V @ alpha) ** 2, np.finfo(np.float64).tiny)
            rho = float(w @ energies + alpha @ (ridges * alpha))
            better = (w * np.sqrt(energies / energies.max())) ** (2 / (self.p + 1))
            if has_settled(before, rho, self.tol) or len(w) == 1 or not remaining:
                break
            w, before = better, rho
        return a, w, rho, w if remaining else better

    def _first_scores(self, Kt: Floats, y: Floats) -> Floats:
        """The unlabelled rows' scores by the same kind of machine, trained on the labelled target rows alone."""
        n = len(y)
        G = Mixture(Kt[:n, :n], y, 1.0, np.empty((0, 0)), n, y[None])
        beta = y * minimize(G, np.full(n, 1 / self.C), np.ones(n) / n, 1e-12)
        return Kt[n:, :n] @ beta

    @property
    def _inner_tol(self) -> float:
        return max(self.tol / 100, 1e-12)
