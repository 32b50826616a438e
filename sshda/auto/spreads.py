"""How widely each column varies, measured so that a few wild cells do not count."""

import numpy as np
import scipy.sparse as sp
from sklearn.utils.sparsefuncs import mean_variance_axis

from sshda.domain import Floats, Matrix, dense
from sshda.predictors.scaling import Clip

WILD = 100  # typical deviations, beyond which a cell is taken for a slip or a code such as -9999
REACH = 16  # typical deviations, or 8 standard deviations of a Gaussian, at which a standardised column is clipped
SAMPLE = 255


def middles_and_deviations(X: Floats) -> tuple[Floats, Floats]:
    """Each column's median, and the geometric mean of its other values' distances from that; infinity if it has none.

    Unlike the median deviation, that is positive in a column that is mostly one value.
    """
    sample = X[:: 1 + len(X) // (SAMPLE + 1)]
    middles = np.sort(sample.T)[:, len(sample) // 2]
    distances = np.abs(sample - middles)
    counts = np.count_nonzero(distances, axis=0)
    logs = np.log(distances + (distances == 0)).sum(axis=0)
    return middles, np.where(counts > 0, np.exp(logs / counts.clip(1)), np.inf)


def tamed(X: Matrix) -> Matrix:
    """`X` with its wild cells replaced by ordinary ones."""
    if sp.issparse(X):
        sizes = np.abs(X.data)
        wild = sizes > WILD**2 * np.exp(np.log(sizes[sizes > 0]).mean(dtype=np.float64)) if sizes.any() else False
        return sp.csr_array((np.where(wild, 0, X.data), X.indices, X.indptr), X.shape)
    middles, deviations = middles_and_deviations(X)
    with np.errstate(over="ignore"):
        wild = (middles + WILD * deviations < X) | (middles - WILD * deviations > X)
    return np.where(wild, middles, X) if wild.any() else X


def spreads(X: Matrix) -> Floats:
    """Each column's standard deviation, undiluted by its zeros: a rare word is counted in a common word's unit."""
    size = max(X.max(), -X.min()) or 1.0
    if not 1e-9 < size < 1e9:  # the squares would leave the range of float32
        return float(size) * spreads(X / size)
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


def standardizer(X: Matrix, reach: float = REACH) -> Clip:
    """Columns of spread 1 around their medians, clipped at `reach` typical deviations. Indicators keep their step."""
    X = dense(X)
    middles, deviations = middles_and_deviations(X)
    steps, rare = deviations.astype(np.float64), np.isinf(deviations)
    steps[rare] = np.abs(X[:, rare] - middles[rare]).max(axis=0)
    units = np.where(steps > 4 * np.finfo(X.dtype).eps * np.abs(middles), steps, np.inf)
    limits = np.full(X.shape[1], float(reach))
    rough = Clip(middles, 1 / units, -limits, limits)(X[:: 1 + X.size // 2**19])
    is_indicator = ((rough == 0) | (np.abs(np.abs(rough) - 1) < 1e-4)).all(axis=0)
    scales = np.where(is_indicator, 1, rough.std(axis=0)).clip(1e-6)
    return Clip(middles.astype(np.float64), 1 / (units * scales), -limits / scales, limits / scales)
