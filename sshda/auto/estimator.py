"""The method to use by default."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from sklearn.utils._param_validation import HasMethods, Interval

from sshda.auto.confidence import expected_error
from sshda.auto.mixture import Mixture, Round
from sshda.auto.preparation import prepare
from sshda.auto.readout import fit_readout
from sshda.auto.resemblance import estimate_trust, prior_covariance, resemblance, source_resemblance
from sshda.auto.settings import DEFAULTS
from sshda.base import COUNT, POSITIVE, HDAClassifier
from sshda.domain import Domain, Floats, Matrix
from sshda.numerics.calibration import matching_temperature
from sshda.numerics.sampling import draw_seed, sample_rows
from sshda.runtime import memory
from sshda.runtime.memory import parse_size, require_memory
from sshda.runtime.progress import progress
from sshda.runtime.threads import blas_threads, thread_count
from sshda.validation import check_class_prior


class AutoHDA(HDAClassifier):
    """Annealed self-training on raw features, with a prior from each source as far as the target bears it out.

    Features are scaled by their kind and reduced to kernel principal components z, which are smoothed over a neighbour
    graph P. Each round then gives every unlabelled row the class memberships

        q[i, c] ∝ exp(−α ‖z[i] − μ[c]‖² + β (Pq)[i, c] / √size[c] + γ ridge[i, c] + η log size[c]),

    where μ are the class means, the metric is learnt from the scatter within classes, and ridge is kernel ridge
    regression on the labelled rows alone. α, β and γ grow from round to round, and η with the evidence that the classes
    differ in size. A source says which classes resemble each other. If its resemblances agree with those that the
    rounds found, the rounds are run again with them as the prior covariance of μ. That takes four or more classes.

    With n rows of d features, s = min(n, `max_rows`) and m = min(s, 2048), a fit takes O(n(md + s)) time, and
    O(m(m + d) + nC) memory for C classes.

    Parameters
    ----------
    class_prior : mapping, array-like of shape (n_classes,) or None, default=None
        The classes' shares of the unlabelled rows, by name or in the order of `classes_`. None estimates them.
    max_iter : int, default=12
        The rounds of one annealing.
    max_rows : int, default=10_000
        The rows of each domain to learn from, though at least ten for each class. Labelled rows are preferred, and
        the rows left over are scored as new rows are.
    max_memory : int, str or None, default=None
        A cap on the memory used beyond the input, in bytes or as in "2GiB". What is available always caps it too.
    random_state : int, RandomState or None, default=0
        Seeds the samples and the search for principal components.
    n_jobs : int or None, default=None
        Threads; None means all cores.
    verbose : bool, default=False
        Whether to show progress.

    Attributes
    ----------
    source_trust_ : ndarray of shape (n_sources,)
        Each source's weight in the prior; together at most 0.7. At 0 the fit is that of `source=None`.
    class_prior_ : ndarray of shape (n_classes,)
        The classes' estimated shares of the target's rows.
    n_iter_ : int
        Rounds in all: twice `max_iter` if a source was trusted.
    history_ : dict of lists, with an entry for each round
        "changed": rows whose likeliest class changed; "confidence": the mean of each row's largest membership.

    See `sshda.base.HDAClassifier` for the attributes that all methods have.

    References
    ----------
    The method is this library's own; docs/autohda.md describes and measures it. Its first round is Poisson learning
    (Calder, Cook, Thorpe and Slepčev, 2020).

    Examples
    --------
    >>> from sshda import AutoHDA
    >>> from sshda.datasets import load_digit_views
    >>> X, y, source, truth = load_digit_views(shots=3)
    >>> model = AutoHDA().fit(X, y, source=source)
    >>> model.score(X, truth) > 0.85
    True
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = HDAClassifier._parameter_constraints | {
        "class_prior": ["array-like", HasMethods("keys"), None],
        "max_iter": [COUNT],
        "max_rows": [Interval(Integral, 100, None, closed="left")],
        "max_memory": [POSITIVE, str, None],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }
    _fits_without_source = True
    _fits_several_sources = True
    _needs_every_class_in_source = False
    _settings = DEFAULTS

    def __init__(
        self,
        *,
        class_prior: Any = None,
        max_iter: int = 12,
        max_rows: int = 10_000,
        max_memory: float | str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.class_prior = class_prior
        self.max_iter = max_iter
        self.max_rows = max_rows
        self.max_memory = max_memory
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, target: Domain, sources: list[Domain]) -> Floats:
        C, threads, settings = len(self.classes_), thread_count(self.n_jobs), self._settings
        class_prior = None if self.class_prior is None else check_class_prior(self.class_prior, self.classes_)
        rng = np.random.default_rng(draw_seed(self.random_state))
        size = max(self.max_rows, 10 * C)
        rank = int(np.clip(target.labeled.sum() // 2, settings.least_rank, settings.most_rank))
        self._require_memory(target, sources, size, rank)

        prepared = prepare(target, size, rank, settings, rng, threads)
        told = [source_resemblance(each.take(sample_rows(each.y, size, rng)), C) for each in sources]
        mixture = Mixture(prepared.embedded, prepared.walk, target.y[prepared.rows], class_prior, settings)
        last = self._solve(mixture, told)

        self.predictor_, scores = fit_readout(prepared, mixture, last)
        accuracy = 1 - expected_error(scores, mixture, last)
        self.temperature_ = matching_temperature(scores[:: 1 + len(scores) // settings.most_landmarks], accuracy)
        self.class_prior_ = last.memberships.mean(axis=0, dtype=np.float64)
        return scores if len(prepared.rows) == len(target.y) else self._scores(target.X)

    def _solve(self, mixture: Mixture, told: list[Floats]) -> Round:
        """Anneal alone, weigh what each source has `told` against the result, and anneal again if any is trusted."""
        self.history_: dict[str, list[float]] = {"changed": [], "confidence": []}
        last = self._anneal(mixture, None)
        self.source_trust_: Floats = np.zeros(len(told))
        if told:
            self.source_trust_ = estimate_trust(resemblance(mixture.means(last.memberships)), told, self._settings)
            if self.source_trust_.any():
                last = self._anneal(mixture, prior_covariance(told, self.source_trust_))
        self.n_iter_ = len(self.history_["changed"])
        return last

    def _temperature(self, scores: Floats, target: Domain) -> float:
        return self.temperature_

    def _limit_threads(self) -> Any:
        return blas_threads(1)  # the large products are the native core's

    def _anneal(self, mixture: Mixture, covariance: Floats | None) -> Round:
        labels = mixture.indicators.argmax(axis=1)
        for each in progress(mixture.anneal(self.max_iter, covariance), self.verbose, "AutoHDA", self.max_iter):
            before, labels = labels, each.memberships.argmax(axis=1)
            self.history_["changed"].append(int(np.count_nonzero(labels != before)))
            self.history_["confidence"].append(float(each.memberships[np.arange(len(labels)), labels].mean()))
        return each

    def _require_memory(self, target: Domain, sources: list[Domain], size: int, rank: int) -> None:
        n, C = len(target.y), len(self.classes_)
        rows = min(n, size)
        landmarks = min(rows, self._settings.most_landmarks)
        scaled = [(landmarks, target.X), *((min(len(each.y), size), each.X) for each in sources)]
        features = max(5 * count * _row_bytes(X) + 64 * X.shape[1] for count, X in scaled)
        learning = features + 18 * landmarks**2 + rows * (24 * rank + 48 * C + 80 * self._settings.neighbors)
        needed = learning + n * (28 * C + 32)
        budget = None if self.max_memory is None else min(parse_size(self.max_memory), memory.available_memory())
        advice = "Lower max_rows; or fit on some of the rows, and predict the rest in batches."
        require_memory(needed, f"AutoHDA on {n:,} rows", advice, budget)


def _row_bytes(X: Matrix) -> int:
    return 1 + (X.data.nbytes + X.indices.nbytes) // X.shape[0] if sp.issparse(X) else X.shape[1] * X.dtype.itemsize
