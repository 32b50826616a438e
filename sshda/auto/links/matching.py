"""Finding the columns that two tables share, and bringing the source's values to the target's scale."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.optimize import nnls

from sshda.auto.preparation import Positions
from sshda.domain import CATEGORY, GAP, NUMBER, Domain, Floats, Matrix
from sshda.labels import Codes, one_hot

MOSTLY_EMPTY = 0.8
PROBES = np.linspace(0.05, 0.95, 10)  # the quantiles at which distributions are compared
CLEAR_STRUCTURE = 3.0  # times the correlations that sampling alone would give
LEAST_EXPLAINED = 0.3  # of the gap between the domains, for other class shares to be its cause


class Match(NamedTuple):
    source: Positions  # features
    target: Positions
    names: NDArray[Any]
    is_number: NDArray[np.bool_]

    def take(self, kept: NDArray[Any]) -> "Match":
        return Match(*(each[kept] for each in self))


def match_columns(source: Domain, target: Domain) -> Match:
    """The features of one name and level, whatever their case. Columns that are mostly empty in either are left out."""
    theirs, ours = _features(source), _features(target)
    shared = [key for key in ours if key in theirs]
    here = np.array([ours[key] for key in shared], np.intp)
    names = target.columns.names[here] if target.columns else np.empty(0, object)
    return Match(
        np.array([theirs[key] for key in shared], np.intp),
        here,
        names,
        np.array([key[1] == NUMBER for key in shared], bool),
    )


def _features(domain: Domain) -> dict[tuple[str, int, str], int]:
    if (columns := domain.columns) is None:
        return {}
    gaps = np.flatnonzero(columns.kinds == GAP)
    empty = {"", *columns.names[gaps[domain.X[:, gaps].mean(axis=0) > MOSTLY_EMPTY]]} if len(gaps) else {""}
    found: dict[tuple[str, int, str], int] = {}
    for position, (name, kind, level) in enumerate(
        zip(columns.names, columns.kinds.tolist(), columns.levels, strict=True)
    ):
        if name not in empty and kind != GAP and (level or kind != CATEGORY):
            is_flag = kind == CATEGORY and level == "true"  # as a column of 0 and 1 would be
            found.setdefault((_plain(name), NUMBER if is_flag else kind, "" if is_flag else _plain(level)), position)
    return found


def _plain(text: str) -> str:
    return text.strip().casefold()


def agreements(A: Floats, B: Floats, names: NDArray[Any]) -> tuple[Floats, float]:
    """How alike each feature's correlations with the other columns are in both domains, from −1 to 1; and all together.

    It is NaN where neither domain has correlations to compare. Ranks make it blind to units.
    """
    apart = names[:, None] != names
    RA, RB = (_rank_correlations(X) * apart for X in (A, B))
    noise = apart.sum(axis=1) * CLEAR_STRUCTURE / min(len(A), len(B))
    first, second, both = (RA * RA).sum(axis=1), (RB * RB).sum(axis=1), (RA * RB).sum(axis=1)
    varies = (np.ptp(A, axis=0) > 0) & (np.ptp(B, axis=0) > 0)
    is_clear = varies & (np.maximum(first, second) > np.maximum(2 * noise, 0.1))
    each = np.where(is_clear, 2 * both / (first + second + 1e-12), np.nan)

    a, b = (R[apart & np.outer(is_clear, varies)] for R in (RA, RB))
    if len(a) < 12:
        return each, np.nan
    a, b = a - a.mean(), b - b.mean()
    return each, float(2 * a @ b / (a @ a + b @ b)) if max(a.var(), b.var()) > CLEAR_STRUCTURE / min(
        len(A), len(B)
    ) else np.nan


def _rank_correlations(X: Floats) -> Floats:
    columns = np.ascontiguousarray(X.T)
    ranks = np.array(
        [_below(ordered, column) for ordered, column in zip(np.sort(columns), columns, strict=True)], np.float32
    )
    ranks -= ranks.mean(axis=1, keepdims=True)
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-12
    return ranks @ ranks.T


def _below(ordered: Floats, values: Floats) -> Floats:
    """The share of `ordered` below each value, counting half of those equal to it."""
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(ordered))


def class_weights(A: Floats, y: Codes, B: Floats) -> Floats:
    """Weights for the source's rows under which its columns are distributed like the target's, if class shares do that.

    Otherwise they are 1. Columns that no shares explain, such as those in other units, are given less and less say.
    """
    members = one_hot(y, y.max() + 1).astype(np.float32)
    shares, cuts = members.mean(axis=0), np.quantile(B, PROBES, axis=0, method="lower")
    by_class = np.stack([(cut >= A).T @ members for cut in cuts], axis=1) / members.sum(axis=0).clip(1)
    wanted = np.stack([(cut >= B).mean(axis=0) for cut in cuts], axis=1)

    def gaps(shares: Floats) -> Floats:
        return np.sqrt(((by_class @ shares - wanted) ** 2).mean(axis=1))

    found = shares
    for _ in range(3):
        say = 1 / (gaps(found) + 0.03)
        say /= np.sqrt(len(PROBES)) * np.linalg.norm(say)
        system = np.r_[
            (by_class * say[:, None, None]).reshape(-1, len(shares)),
            np.ones((1, len(shares))),
            0.03 * np.eye(len(shares)),
        ]
        found = nnls(system, np.r_[(wanted * say[:, None]).ravel(), 1, 0.03 * shares])[0]
        found /= found.sum()
    explained = 1 - np.median(gaps(found) + 0.005) / np.median(gaps(shares) + 0.005)
    belief = np.clip(explained / LEAST_EXPLAINED - 0.5, 0, 1)
    return (1 + belief * (found / shares.clip(1e-9) - 1))[y].clip(1e-3)


def mapped(A: Floats, weights: Floats, B: Floats, columns: Positions, above: float) -> tuple[Floats, int]:
    """`A`, with those `columns` that differ from `B`'s by more than `above` moved to its quantiles; and how many."""
    A, count = A.astype(np.float64), 0
    for j in columns.tolist():
        values = _moved(A[:, j], weights, np.sort(B[:, j]), above)
        if values is not None:
            A[:, j], count = values, count + 1
    return A, count


def mapped_together(A: Matrix, B: Matrix, above: float) -> tuple[Matrix, int]:
    """The same for many columns in one unit, such as genes or words: one map serves all values that are not zero."""
    A, wanted = sp.csr_array(A, dtype=np.float64, copy=True), sp.csr_array(B).data
    A.eliminate_zeros()
    wanted = np.sort(wanted[wanted != 0][:: 1 + len(wanted) // 2**16])
    values = _moved(A.data, np.ones(A.nnz), wanted, above) if A.nnz and len(wanted) else None
    if values is not None:
        A.data = values
    return A, 0 if values is None else A.shape[1]


def _moved(values: Floats, weights: Floats, ordered: Floats, above: float) -> Floats | None:
    levels, inverse = np.unique(values, return_inverse=True)
    masses = np.bincount(inverse, weights) / weights.sum()
    upto = masses.cumsum()
    gaps = (
        upto - ordered.searchsorted(levels, "right") / len(ordered),
        upto - masses - ordered.searchsorted(levels) / len(ordered),
    )
    if np.abs(gaps).max() <= above + 1 / np.sqrt(len(ordered)) + 1 / np.sqrt(len(values)):
        return None
    return ordered[((upto - masses / 2) * len(ordered)).astype(int).clip(0, len(ordered) - 1)][inverse]
