"""Putting raw features on a scale at which Euclidean distance means something.

The features suggest a few scalings, in order of plausibility. The labels then choose among them.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import row_norms

from sshda._native import DENSE_ABOVE
from sshda.auto.spreads import spreads, standardizer, tamed
from sshda.domain import CATEGORY, Domain, Floats, Matrix, dense
from sshda.labels import Codes
from sshda.numerics.directions import unit_rows
from sshda.predictors.composition import Chain, Form
from sshda.predictors.scaling import Cast, SignedRoots, UnitRows, Weighted

MIXED_UNITS = 0.9  # the standard deviation of the columns' log spreads, above which they cannot share a unit
WIDEST_SPREAD = 10.0  # in medians: a column beyond it is in a unit of its own
LONG_TAIL = 0.5  # the skewness above which values behave like counts, and not like coordinates
FEWEST_COLUMNS_FOR_DIRECTIONS = 32  # with fewer, a row's length is too large a share of what it says
COMMON_OFFSET = 0.9  # the mean cosine between rows, above which their length is an offset and not a gain
FARTHEST = 1e16  # in spreads: beyond any fitted row, and its square is finite in float32
NARROW = 256  # columns that may be made dense however empty they are
JUDGES = 160  # labelled rows that choose a scaling
LEAST_GAIN, DOUBT = 0.03, 2.0  # the gain in precision, beyond so many standard errors, that displaces the first scaling


class Scaling(NamedTuple):
    form: Form
    is_table: bool  # whether it treats every column as being in a unit of its own


def scalings(domain: Domain) -> list[Scaling]:
    """Standardised columns; columns in one unit; and those with rows of length 1. The likeliest comes first.

    Columns that share a unit keep their relative sizes. If they are never negative and have long tails, like counts,
    histograms and rectified activations, their noise grows with their mean, and square roots level it. If they are
    many, a row's length is usually a gain, such as the length of a document.
    """
    raw = by_content(domain.X)
    X = tamed(raw)
    widths = spreads(X)
    is_table = domain.columns is not None and CATEGORY in domain.columns.kinds
    is_table = is_table or bool(widths.any() and np.log(widths[widths > 0]).std() > MIXED_UNITS)
    apart = Weighted(_capping(widths, 0), FARTHEST) if sp.issparse(X) else standardizer(raw)

    is_empty = (raw != 0).sum(axis=0) == 0  # in these rows, as most of a large vocabulary is
    roots: list[Form] = []
    if X.min() >= 0 and _skewness(X[:: 1 + X.shape[0] // 256]) > LONG_TAIL:
        roots, X = [SignedRoots()], SignedRoots()(X)
        widths = spreads(X)
    cap = WIDEST_SPREAD * float(np.median(widths[widths > 0])) if widths.any() else 1.0
    weighted = Weighted(_capping(np.where(is_empty, cap, widths), cap), FARTHEST)
    together = [Chain([*roots, weighted]), Chain([*roots, weighted, UnitRows(), Cast("float32")])]
    if np.count_nonzero(widths) >= FEWEST_COLUMNS_FOR_DIRECTIONS:
        middle = unit_rows(weighted(X[:: 1 + X.shape[0] // 256])).mean(axis=0)
        if row_norms(middle.reshape(1, -1), squared=True)[0] < COMMON_OFFSET:
            together.reverse()
    found = [Scaling(form, False) for form in together]
    return [Scaling(apart, True), *found] if is_table else [*found, Scaling(apart, True)]


def choose_scaling(candidates: list[Scaling], judges: Domain) -> int:
    """The first, unless another clearly brings the labelled rows of each class nearer together."""
    if len(judges.y) - len(np.unique(judges.y)) < 2:
        return 0
    first, *others = (_precisions(each.form(judges.X), judges.y) for each in candidates)
    y = judges.y[np.bincount(judges.y)[judges.y] > 1]

    def merit(gains: Floats) -> float:
        by_class = np.bincount(y, gains) / np.bincount(y).clip(1)
        variance = ((gains - by_class[y]) ** 2).sum() / (len(y) - len(np.unique(y)))
        return gains.mean() - DOUBT * np.sqrt(variance / len(y)) - LEAST_GAIN

    return int(np.argmax([0, *(merit(each - first) for each in others)]))


def by_content(X: Matrix) -> Matrix:
    """Sparse if `X` is wide and mostly zeros, and else dense, however it was stored."""
    filled = np.count_nonzero(X.data if sp.issparse(X) else X[:: 1 + len(X) // 64] != 0)
    counted = X.shape[0] if sp.issparse(X) else len(X[:: 1 + len(X) // 64])
    return sp.csr_array(X) if X.shape[1] > NARROW and filled < DENSE_ABOVE * counted * X.shape[1] else dense(X)


def _precisions(X: Matrix, y: Codes) -> Floats:
    """The average precision with which each row finds the others of its class, for the rows that have any."""
    X = X.astype(np.float64)
    if not sp.issparse(X):
        X -= X[np.argsort(X.sum(axis=1))[len(X) // 2]]
    gram = dense(X @ X.T)
    distances = (gram.diagonal() - 2 * gram + gram.diagonal()[:, None]).astype(np.float32)
    np.fill_diagonal(distances, np.inf)
    same = (y[distances.argsort(axis=1, kind="stable")] == y[:, None])[:, :-1]
    same = same[same.any(axis=1)]
    return (same * same.cumsum(axis=1) / np.arange(1, len(y))).sum(axis=1) / same.sum(axis=1)


def _skewness(X: Matrix) -> float:
    """The mean skewness of non-negative columns, in which the wider ones count for more."""
    X = X.astype(np.float64) / (float(X.max()) or 1.0)
    if not sp.issparse(X):
        X -= X[0]
    squares = X * X
    first, second, third = (power.mean(axis=0) for power in (X, squares, squares * X))
    cubed_deviations = np.sum((second - first**2).clip(0) ** 1.5)
    return float(np.sum(third - 3 * first * second + 2 * first**3) / (cubed_deviations or 1.0))


def _capping(widths: Floats, cap: float) -> Floats:
    """Weights under which a spread of `cap` or more becomes 1, and a constant column vanishes."""
    return 1 / np.where(widths > 0, np.maximum(widths, cap), np.inf)
