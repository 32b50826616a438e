"""The method to use by default."""

from numbers import Integral
from typing import Any, ClassVar, NoReturn

import numpy as np
import scipy.sparse as sp
from sklearn.utils._param_validation import HasMethods, Interval

from sshda.auto.confidence import EstimatedAccuracy, estimate_accuracy, suspects
from sshda.auto.linking import paired_rows, private_scores
from sshda.auto.links.link import KINDS
from sshda.auto.mixture import Guide, Mixture, Round
from sshda.auto.novelty import fit_novelty
from sshda.auto.pipeline import Outcome, Request, run
from sshda.auto.preparation import Job, Preparation
from sshda.auto.readout import fit_readout
from sshda.auto.settings import DEFAULTS
from sshda.base import COUNT, POSITIVE, HDAClassifier
from sshda.domain import Domain, Floats, Matrix
from sshda.labels import UNLABELED
from sshda.numerics.calibration import matching_temperature, softmax
from sshda.numerics.sampling import draw_seed
from sshda.runtime import memory
from sshda.runtime.memory import parse_size, require_memory
from sshda.runtime.progress import progress
from sshda.runtime.threads import blas_threads, thread_count
from sshda.validation import check_class_prior, check_labels, check_target, require_two_classes


class AutoHDA(HDAClassifier):
    """Labels the target from its own clusters and labels, and from every link to a source that it can verify.

    A source may be tied to the target by *geometry* (the two clouds of rows have one shape), by *columns* of the same
    name, by *pairs* of rows with the same id, and by its class *shares*. Each link is looked for, tested, and used as
    far as it is trusted. With a trusted link, classes that no target row is labelled with are predicted too.

    Features are scaled by their kind and reduced to kernel principal components. Annealed self-training then lets class
    means and neighbours vote on each row, guided by the links and by three supervised learners. The final scores pool
    them all, with weights that the held-out labels choose. So it trusts clusters when labels are few, and becomes a
    supervised ensemble when they are many.

    With n rows of d features, s = min(n, `max_rows`) and m = min(s, 2048), a fit takes O(n(md + s)) time, and
    O(m(m + d) + nC) memory for C classes. Fitting the same object again on the same `X` reuses all that needs no label.

    Parameters
    ----------
    links : sequence of str, default=("geometry", "columns", "pairs", "shares")
        The kinds of link to look for.
    class_prior : mapping, array-like of shape (n_classes,) or None, default=None
        The classes' shares of the unlabelled rows, by name or in sorted order. None estimates them. It must cover the
        labelled classes, and no class that it leaves out is predicted.
    max_iter : int, default=12
        The rounds of one annealing.
    max_rows : int, default=10_000
        The rows of each domain to learn from, though at least ten for each class. Labelled and paired rows join
        them, and the rows left over are scored as new rows are.
    max_memory : int, str or None, default=None
        A cap on the memory used beyond the input, in bytes or as in "2GiB". What is available always caps it too.
    random_state : int, RandomState or None, default=0
        Seeds the samples, the trees and the searches.
    n_jobs : int or None, default=None
        Threads; None means all cores.
    verbose : bool, default=False
        Whether to show progress.

    Attributes
    ----------
    links_ : list of lists of Link
        For each source, the links that were looked for, and how far each is trusted. Print them.
    source_trust_ : ndarray of shape (n_sources,)
        The highest trust among each source's links.
    estimated_accuracy_ : EstimatedAccuracy
        Its `mean`, `low` and `high` are shares of the unlabelled rows.
    suspect_labels_ : ndarray
        The positions of the labelled rows whose labels are probably wrong, the clearest first.
    class_prior_ : ndarray of shape (n_classes,)
        The classes' estimated shares of the target's rows.
    n_iter_ : int
        Rounds in all: `max_iter` for the target alone, and as many again if a source guides it.
    history_ : dict of lists, with an entry for each round
        "changed": rows whose likeliest class changed; "confidence": the mean of each row's largest membership.

    See `sshda.base.HDAClassifier` for the attributes that all methods have.

    References
    ----------
    The method is this library's own; docs/autohda.md and docs/links.md describe and measure it. Its first round is
    Poisson learning (Calder, Cook, Thorpe and Slepčev, 2020).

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
        "links": [list, tuple, str],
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
    _uses_links = True
    _settings = DEFAULTS

    def __init__(
        self,
        *,
        links: Any = KINDS,
        class_prior: Any = None,
        max_iter: int = 12,
        max_rows: int = 10_000,
        max_memory: float | str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.links = links
        self.class_prior = class_prior
        self.max_iter = max_iter
        self.max_rows = max_rows
        self.max_memory = max_memory
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def novelty(self, X: Any) -> Floats:
        """For each row, from 0 to 1, how little it is like the known classes, of shape (n_rows,).

        The value is the share of the fitted rows that seem less novel. So the highest are the ones to look at, whether
        or not the target holds any unknown class.
        """
        rows = self._checked_rows(X)
        if not hasattr(self, "novelty_"):
            raise ValueError("This model was saved before novelty could be scored. Fit it again.")
        with self._limit_threads():
            return self.novelty_(rows, thread_count(self.n_jobs))[:, 0]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_prepared"}

    def _fit(self, target: Domain, sources: list[Domain]) -> Floats:
        outcome, self.history_ = self._run(target, sources)
        self.links_ = [each.links for each in outcome.inquiries]
        self.source_trust_ = np.array([max((link.trust for link in links), default=0.0) for links in self.links_])
        self.n_iter_ = len(self.history_["changed"])
        if outcome.solution is None:
            self._refuse(target)
        self._keep_classes(np.isin(np.arange(len(self.classes_)), outcome.kept), target)

        solution, prepared = outcome.solution, outcome.prepared
        self.predictor_, scores = fit_readout(solution)
        self.novelty_ = fit_novelty(solution)
        if len(prepared.rows) < len(target.y):
            scores = self._scores(target.X)
        paired = paired_rows(outcome.inquiries)
        if (private := private_scores(outcome.inquiries, paired, outcome.kept, prepared.job)) is not None:
            scores[paired] += private
        self._assess(outcome, scores, target)
        return scores

    def _survey(self, X: Any, y: Any, source: Any, ids: Any, spare: int) -> Outcome:
        """What a fit would find, for a target that may have too few labels for one; with `spare` unlabelled rows."""
        self._validate_params()
        self.column_notes_ = {}
        y = np.full(X.shape[0] if hasattr(X, "shape") else len(X), UNLABELED) if y is None else y
        if source is None:
            rows, columns = self._encode(X, "X")
            (target, self.classes_), sources = check_target(rows, y, ids, columns, linked=True), list[Domain]()
            check_labels(y, {})
        else:
            target, sources = self._check_domains(X, y, source, ids, must_share=False)
        with self._limit_threads():
            return self._run(target, sources, spare)[0]

    def _run(self, target: Domain, sources: list[Domain], spare: int = 0) -> tuple[Outcome, dict[str, list[float]]]:
        """All of a fit that concerns only the prepared rows, and the history of its rounds."""
        kinds = (self.links,) if isinstance(self.links, str) else tuple(self.links)
        if unknown := [kind for kind in kinds if kind not in KINDS]:
            raise ValueError(f"links may name {', '.join(KINDS)}, but not {unknown[0]!r}.")
        request = Request(target, sources, self.classes_, kinds, self._offered_prior(target), spare)
        size = max(self.max_rows, 10 * len(self.classes_))
        job = Job(self._settings, size, draw_seed(self.random_state), thread_count(self.n_jobs))
        self._require_memory(target, sources, size)
        history: dict[str, list[float]] = {"changed": [], "confidence": []}

        def anneal(mixture: Mixture, guide: Guide) -> Round:
            labels = mixture.indicators.argmax(axis=1)
            for each in progress(mixture.anneal(self.max_iter, guide), self.verbose, "AutoHDA", self.max_iter):
                before, labels = labels, each.memberships.argmax(axis=1)
                history["changed"].append(int(np.count_nonzero(labels != before)))
                history["confidence"].append(float(each.memberships[np.arange(len(labels)), labels].mean()))
            return each

        self._prepared: Preparation = Preparation.of(target, job, getattr(self, "_prepared", None))
        return run(request, self._prepared, job, anneal), history

    def _assess(self, outcome: Outcome, scores: Floats, target: Domain) -> None:
        """Estimate the accuracy, and make the `scores` of all rows as confident as that. Given labels are certain."""
        assert outcome.solution is not None
        guessed, given = (
            np.flatnonzero(outcome.y == UNLABELED),
            np.flatnonzero((outcome.y != UNLABELED) & ~target.labeled),
        )
        estimate = estimate_accuracy(outcome.solution)
        sample = guessed[:: 1 + len(guessed) // 2048] if len(guessed) else np.arange(len(scores))[:2048]
        self.temperature_ = matching_temperature(scores[sample], estimate.mean)
        certain = len(given) / max(len(given) + len(guessed), 1)
        self.estimated_accuracy_ = EstimatedAccuracy(*(certain + (1 - certain) * each for each in estimate))
        self.class_prior_ = outcome.solution.last.memberships.mean(axis=0, dtype=np.float64)

        labeled, rows = np.flatnonzero(target.labeled), outcome.prepared.rows
        held_out = scores[labeled]
        held_out[np.isin(labeled, rows)] = outcome.solution.scores[target.labeled[rows]]
        can_be_judged = np.bincount(outcome.y[outcome.y != UNLABELED])[outcome.y[labeled]] > 1
        labeled, held_out = labeled[can_be_judged], held_out[can_be_judged]
        self.suspect_labels_ = labeled[suspects(softmax(held_out, self.temperature_), outcome.y[labeled])]
        scores[given, outcome.y[given]] = scores[given].max(axis=1) + 40 * self.temperature_

    def _offered_prior(self, target: Domain) -> Floats | None:
        """`class_prior` over the classes of all domains. It covers the labelled ones, and may add others."""
        if self.class_prior is None:
            return None
        named = np.isin(np.arange(len(self.classes_)), target.y)
        if hasattr(self.class_prior, "keys"):
            named |= np.array([each in self.class_prior.keys() for each in self.classes_.tolist()])  # noqa: SIM118
        elif len(self.class_prior) == len(named):
            named[:] = True
        prior = np.zeros(len(named))
        prior[named] = check_class_prior(self.class_prior, self.classes_[named])
        return prior

    def _refuse(self, target: Domain) -> NoReturn:
        """Too few classes are labelled, and no link makes up for that."""
        findings = "".join(f"\n  {link}" for links in self.links_ for link in links)
        try:
            require_two_classes(self.classes_[np.unique(target.y[target.labeled])])
        except ValueError as error:
            raise ValueError(f"{error} No shared columns or ids tie it to a source instead.{findings}") from None
        raise AssertionError

    def _temperature(self, scores: Floats, target: Domain) -> float:
        return self.temperature_

    def _limit_threads(self) -> Any:
        return blas_threads(1)  # the large products are the native core's

    def _require_memory(self, target: Domain, sources: list[Domain], size: int) -> None:
        n, C, rank = len(target.y), len(self.classes_), self._settings.rank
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
