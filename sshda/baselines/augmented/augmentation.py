"""What HFA and SHFA share: a Gaussian kernel for each domain, and one machine for each class against the rest."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.utils.sparsefuncs import mean_variance_axis

from sshda.base import COUNT, NON_NEGATIVE, POSITIVE, HDAClassifier
from sshda.domain import Floats, Matrix
from sshda.pairwise import gaussian_kernel
from sshda.predictors.composition import Chain
from sshda.predictors.kernels import KernelExpansion
from sshda.predictors.scaling import Shift, UnitRows
from sshda.runtime.memory import require_memory
from sshda.runtime.progress import progress

MAX_SOLVES = 100  # in a round, to weigh its kernels


@dataclass(frozen=True)
class BlockKernel:
    """K = Kₛ ⊕ Kₜ, the source's rows first. Each domain's kernel is exp(−‖x − x′‖² / their mean over all pairs)."""

    source: Floats
    target: Floats
    bandwidth: float  # the target's

    @classmethod
    def of(cls, source: Matrix, target: Matrix, n_jobs: int | None) -> "BlockKernel":
        bandwidths = _spread(source), _spread(target)
        blocks = (
            gaussian_kernel(X, bandwidth=bandwidth, n_jobs=n_jobs).astype(np.float64, copy=False)
            for X, bandwidth in zip((source, target), bandwidths, strict=True)
        )
        return cls(next(blocks), next(blocks), bandwidths[1])

    def __len__(self) -> int:
        return len(self.source) + len(self.target)

    def __matmul__(self, vector: Floats) -> Floats:
        n_source = len(self.source)
        return np.concatenate([self.source @ vector[:n_source], self.target @ vector[n_source:]])

    def first_direction(self) -> Floats:
        """The c for which Kc = K^½ 1/√n. Eigenvalues within single precision's rounding count as 0."""
        parts = []
        for block in (self.source, self.target):
            values, vectors = np.linalg.eigh(block)
            kept = values > 1e-7 * values[-1]
            parts.append(vectors @ (kept * vectors.sum(axis=0) / np.sqrt(np.where(kept, values, 1) * len(self))))
        return np.concatenate(parts)

    def most_violated(self, beta: Floats) -> tuple[Floats, Floats]:
        """The direction g = Kc that maximises (gᵀβ)² under cᵀKc ≤ 1, as c and g."""
        image = self @ beta
        length = np.sqrt(np.maximum(beta @ image, np.finfo(np.float64).tiny))
        return beta / length, image / length


class Machine(NamedTuple):
    """One class's machine f(x) = k(x)ᵀ coefficients + offset after a round, and the figures for its history."""

    coefficients: Floats
    offset: float
    figures: dict[str, float]


class AugmentedClassifier(HDAClassifier):
    """Scores a unit target row by a Gaussian kernel expansion and an offset for each class."""

    _parameter_constraints: ClassVar[dict[str, Any]] = HDAClassifier._parameter_constraints | {
        "C": [POSITIVE],
        "lam": [NON_NEGATIVE],
        "max_iter": [COUNT],
        "tol": [NON_NEGATIVE],
        "verbose": ["verbose"],
    }

    max_iter: int
    tol: float
    verbose: bool

    @property
    def expansion_(self) -> KernelExpansion:
        return self.predictor_.find(KernelExpansion)[0]

    @property
    def intercept_(self) -> Floats:
        return self.predictor_.find(Shift)[0].offset

    def _require_kernels(self, n_rows: int, copies: float) -> None:
        advice = "KHDA fits larger inputs, since it can work without a whole kernel."
        require_memory(8.0 * copies * n_rows**2, f"{type(self).__name__} on {n_rows:,} rows", advice)

    def _train(
        self,
        machines: list[Iterator[Machine]],
        rows: Matrix,
        kernel: BlockKernel,
        each: Callable[..., Iterable[Any]] = map,
    ) -> None:
        """Advance all classes' machines, a round at a time, until each ends or its objective settles."""
        last: dict[int, Machine] = {}
        running = list(range(len(machines)))
        self.history_: dict[str, list[float]] = {}
        for _ in progress(range(self.max_iter), self.verbose, type(self).__name__):
            rounds = zip(running, each(lambda label: next(machines[label], None), running), strict=True)
            latest = {label: found for label, found in rounds if found is not None}
            if not latest:
                break
            running = [label for label in latest if label not in last or not self._settled(last[label], latest[label])]
            last |= latest
            for name in last[0].figures:
                self.history_.setdefault(name, []).append(sum(found.figures[name] for found in last.values()))
        self.n_iter_ = len(self.history_["objective"])

        coefficients = np.column_stack([found.coefficients[len(kernel.source) :] for found in last.values()])
        offsets = np.array([found.offset for found in last.values()])
        self.predictor_ = Chain([UnitRows(), KernelExpansion(rows, kernel.bandwidth, coefficients), Shift(offsets)])

    def _settled(self, before: Machine, after: Machine) -> bool:
        return has_settled(before.figures["objective"], after.figures["objective"], self.tol)


def has_settled(before: float, after: float, tol: float) -> bool:
    return abs(after - before) <= tol * abs(after)


def _spread(X: Matrix) -> float:
    """The root of the total variance, whose square is half the mean squared distance between rows."""
    variances = mean_variance_axis(X.astype(np.float64), 0)[1] if sp.issparse(X) else X.var(axis=0, dtype=np.float64)
    return float(np.sqrt(variances.sum()))
