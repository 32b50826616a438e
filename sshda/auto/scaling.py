"""Putting raw features on a scale at which Euclidean distance means something."""

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import row_norms
from sklearn.utils.sparsefuncs import mean_variance_axis

from sshda.domain import Floats, Matrix
from sshda.numerics.directions import unit_rows
from sshda.predictors.composition import Chain
from sshda.predictors.scaling import Cast, SignedRoots, UnitRows, Weighted

MIXED_UNITS = 0.9  # the standard deviation of the columns' log spreads, above which they cannot share a unit
WIDEST_SPREAD = 10.0  # in medians: a column beyond it is in a unit of its own
LONG_TAIL = 0.5  # the skewness above which values behave like counts, and not like coordinates
FEWEST_COLUMNS_FOR_DIRECTIONS = 32  # with fewer, a row's length is too large a share of what it says
COMMON_OFFSET = 0.9  # the mean cosine between rows, above which their length is an offset and not a gain
FARTHEST = 1e16  # in spreads: beyond any fitted row, and its square is finite in float32


def scaling_form(root: bool, weights: Floats, directions: bool) -> Chain:
    """Signed square roots if `root`, then a weight on each column, then rows of length 1 if `directions`."""
    return Chain([*[SignedRoots()] * root, Weighted(weights, FARTHEST), *[UnitRows(), Cast("float32")] * directions])


def fit_scaling(X: Matrix) -> tuple[Chain, Matrix]:
    """The scaling that suits `X`, and `X` under it.

    Columns in mixed units are standardised. Columns that share a unit keep their relative sizes. If they are never
    negative and have long tails, like counts, histograms and rectified activations, their noise grows with their mean,
    and square roots level it. If they are many, a row's length is usually a gain, such as the length of a document, and
    is removed.
    """
    spreads = _spreads(X)
    if spreads.any() and np.log(spreads[spreads > 0]).std() > MIXED_UNITS:
        scaling = scaling_form(False, _capping(spreads, spreads[spreads > 0].min()), False)
        return scaling, scaling(X)

    if root := bool(X.min() >= 0 and _skewness(X[:: 1 + X.shape[0] // 256]) > LONG_TAIL):
        X = SignedRoots()(X)
        spreads = _spreads(X)
    weights = _capping(spreads, WIDEST_SPREAD * float(np.median(spreads[spreads > 0])) if spreads.any() else 1.0)
    X = Weighted(weights)(X)
    if np.count_nonzero(spreads) >= FEWEST_COLUMNS_FOR_DIRECTIONS:
        directions = unit_rows(X).astype(np.float32, copy=False)
        if row_norms(directions.mean(axis=0).reshape(1, -1), squared=True)[0] < COMMON_OFFSET:
            return scaling_form(root, weights, True), directions
    return scaling_form(root, weights, False), X


def _spreads(X: Matrix) -> Floats:
    """Each column's standard deviation, undiluted by its zeros: a rare word is counted in a common word's unit."""
    size = max(X.max(), -X.min()) or 1.0
    if not 1e-9 < size < 1e9:  # the squares would leave the range of float32
        return float(size) * _spreads(X / size)
    if sp.issparse(X):
        means, variances = mean_variance_axis(X.astype(np.float64), axis=0)
        filled = np.bincount(X.indices[X.data != 0], minlength=X.shape[1])
    else:
        deviations = X - X[0]  # exactly 0 in a constant column
        means = deviations.mean(axis=0)
        variances = np.einsum("ij,ij->j", deviations, deviations) / len(X) - means**2
        means, filled = means + X[0], np.count_nonzero(X, axis=0)
    is_constant = variances <= (4 * np.finfo(X.dtype).eps * means) ** 2
    return np.sqrt(np.where(is_constant, 0, variances) * X.shape[0] / np.maximum(filled, 1))


def _skewness(X: Matrix) -> float:
    """The mean skewness of non-negative columns, in which the wider ones count for more."""
    X = X.astype(np.float64) / (float(X.max()) or 1.0)
    if not sp.issparse(X):
        X -= X[0]
    squares = X * X
    first, second, third = (power.mean(axis=0) for power in (X, squares, squares * X))
    cubed_deviations = np.sum((second - first**2).clip(0) ** 1.5)
    return float(np.sum(third - 3 * first * second + 2 * first**3) / (cubed_deviations or 1.0))


def _capping(spreads: Floats, cap: float) -> Floats:
    """Weights under which a spread of `cap` or more becomes 1, and a constant column vanishes."""
    return (spreads > 0) / np.maximum(spreads, cap)
