"""G-JDA: generalized joint distribution adaptation."""

from typing import Any, ClassVar

import numpy as np
from sklearn.svm import SVC

from sshda.base import COUNT, POSITIVE
from sshda.baselines.parts.projection import ProjectionClassifier
from sshda.baselines.parts.span import RowSpan, leading_eigenvectors
from sshda.baselines.parts.svm import duels, fit_duals
from sshda.domain import Domain, Floats, Matrix
from sshda.labels import Codes, one_hot
from sshda.numerics.directions import unit_rows
from sshda.predictors.composition import Form
from sshda.runtime.progress import progress


class GJDA(ProjectionClassifier):
    """Projects both domains so that their means and class means meet, while the rows stay spread out.

    With X = Xₛ ⊕ Xₜ, the centring matrix J, and M = EEᵀ/‖EEᵀ‖, where the columns of E take the difference between
    the domains' means, overall and in each class, the projection holds the leading eigenvectors of

        XᵀJX p = ν (XᵀMX + ridge·I) p,

    each scaled to unit length. A linear SVM on the projected unit rows gives the next round's pseudo-labels.

    On each domain's principal axes both sides are diagonal plus rank C + 1, so a round solves an eigenproblem of a
    few hundred, whatever the input's size. With r = min(n, d), it takes O(nrd) time and O(nr) memory.

    Parameters
    ----------
    n_components : int, default=80
        The width of the common space, at most.
    ridge : float, default=1.0
    C : float, default=1.0
        The SVM's cost.
    max_iter : int, default=10
        The most rounds. They stop when the pseudo-labels repeat.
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
    Y.-T. Hsieh, S.-Y. Tao, Y.-H. H. Tsai, Y.-R. Yeh and Y.-C. F. Wang, "Recognizing heterogeneous cross-domain data
    via generalized joint distribution adaptation", ICME 2016.

    Examples
    --------
    >>> from sshda import Source
    >>> source = Source([[3, 0, 1], [4, 1, 1], [0, 3, 1], [1, 4, 1]], [0, 0, 1, 1])
    >>> GJDA().fit([[1, 0], [0, 1], [5, 1], [1, 4]], [0, 1, -1, -1], source=source).transduction_
    array([0, 1, 0, 1])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = ProjectionClassifier._parameter_constraints | {
        "n_components": [COUNT],
        "ridge": [POSITIVE],
        "C": [POSITIVE],
        "max_iter": [COUNT],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        *,
        n_components: int = 80,
        ridge: float = 1.0,
        C: float = 1.0,
        max_iter: int = 10,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.C = C
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, target: Domain, sources: list[Domain]) -> tuple[Matrix, Form]:
        (source,) = sources
        spans = RowSpan.of(source.X, "source.X"), RowSpan.of(target.X, "X")
        (scatters_s, axes_s), (scatters_t, axes_t) = (span.principal_axes() for span in spans)
        Zs, Zt = (span.rows.astype(np.float64, copy=False) for span in spans)
        Es = _averages(source.y, len(self.classes_))
        means_s, scatters = axes_s.T @ (Zs.T @ Es), np.r_[scatters_s, scatters_t]
        y, y_known = target.y, np.r_[source.y, target.y[target.labeled]]
        self.history_: dict[str, list[int]] = {"changed": []}
        for _ in progress(range(self.max_iter), self.verbose, "G-JDA"):
            Et = _averages(y, len(self.classes_))
            gaps = np.r_[means_s, -axes_t.T @ (Zt.T @ Et)]
            between = gaps[:, 0] * np.sqrt(len(Zs) * len(Zt) / (len(Zs) + len(Zt)))  # the scatter across domains
            gaps /= np.sqrt(self.ridge * np.linalg.norm(Es.T @ Es + Et.T @ Et))
            values, P = spread_directions(scatters, between, gaps, self.n_components)
            P = P[:, values > 32 * np.finfo(target.X.dtype).eps * values[0]]
            Ps, Pt = np.split(P / np.linalg.norm(P, axis=0), [len(axes_s)])

            Pt = axes_t @ Pt
            embedded = Zt @ Pt
            known = unit_rows(np.r_[Zs @ (axes_s @ Ps), embedded[target.labeled]])
            duals, offsets = fit_duals(SVC(C=self.C), known, y_known)
            votes = duels(known.T @ duals, offsets, scales_rows=True)
            y, before = np.where(target.labeled, target.y, votes(embedded).argmax(axis=1)), y
            self.history_["changed"].append(int((y != before).sum()))
            if not self.history_["changed"][-1]:
                break
        self.n_iter_ = len(self.history_["changed"])
        return spans[1].lift(Pt), votes


def spread_directions(scatters: Floats, between: Floats, gaps: Floats, count: int) -> tuple[Floats, Floats]:
    """The leading solutions of (diag(scatters) + bbᵀ) p = ν (I + GGᵀ) p, where b lies in the span of G = `gaps`.

    Each has p = (ν − diag(scatters))⁻¹ Gc, and by interlacing ν is at least the (count + rank G)th scatter. On the
    axes well below that floor, six shifts span this resolvent for every such ν, to about 1e-6. The problem is solved
    on those few directions and the remaining axes.
    """
    floor = np.sort(scatters)[::-1][min(count + gaps.shape[1], len(scatters)) - 1]
    low = scatters < 0.8 * floor
    shifts = floor * np.array([1.01, 1.1, 1.35, 2.1, 4.5, 35])
    if low.sum() <= 2 * len(shifts) * gaps.shape[1]:
        low[:] = False
    resolvents = gaps[low][:, :, None] / (shifts - scatters[low, None, None])
    basis = np.linalg.qr(resolvents.reshape(low.sum(), len(shifts) * gaps.shape[1]))[0]

    b, G = (np.r_[part[~low], basis.T @ part[low]] for part in (between, gaps))
    high = np.count_nonzero(~low)
    spread = np.outer(b, b)
    spread[range(high), range(high)] += scatters[~low]
    spread[high:, high:] += (basis.T * scatters[low]) @ basis
    values, vectors = leading_eigenvectors(spread, count, np.eye(len(b)) + G @ G.T)
    P = np.empty((len(scatters), len(values)))
    P[~low], P[low] = vectors[:high], basis @ vectors[high:]
    return values, P


def _averages(y: Codes, n_classes: int) -> Floats:
    """Columns that average all rows, and then the rows of each class."""
    members = np.c_[np.ones(len(y)), one_hot(y, n_classes)]
    return members / members.sum(axis=0)
