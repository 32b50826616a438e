"""LIBSVM's linear one-versus-one machines, kept as plain arrays."""

import warnings

import numpy as np
import scipy.sparse as sp
from sklearn.svm import SVC, NuSVC

from sshda.baselines.parts.projection import in_tiles, require_floats
from sshda.domain import Floats, Matrix, dense
from sshda.labels import Codes
from sshda.predictors.composition import Form
from sshda.predictors.decisions import Duels
from sshda.predictors.layers import Affine
from sshda.predictors.scaling import UnitRows


def duels(weights: Matrix, offsets: Floats, scales_rows: bool = False) -> Form:
    """The votes of a linear machine for each pair of classes. `weights` has the shape (n_features, n_pairs)."""
    return in_tiles([*[UnitRows()] * scales_rows, Affine(weights, offsets), Duels()], len(offsets))


def fit_duals(machine: SVC | NuSVC, rows: Matrix, y: Codes, weights: Floats | None = None) -> tuple[Matrix, Floats]:
    """Each pair's sparse coefficients on `rows`, of shape (n_rows, n_pairs), and its offset. `y` has every class."""
    n_classes = int(y.max()) + 1
    require_floats(
        len(y) * (3.0 * len(y) + 6 * n_classes) + min(rows.shape[1], len(y)) * n_classes**2,
        f"The SVM on {len(y):,} labelled rows",
    )
    with warnings.catch_warnings():  # one label for each class is no sign of a regression problem here
        warnings.filterwarnings("ignore", "The number of unique classes")
        machine.set_params(kernel="precomputed", random_state=0).fit(dense(rows @ rows.T), y, sample_weight=weights)

    own = y[machine.support_]
    other = np.arange(n_classes - 1)[:, None]
    other = other + (other >= own)
    first, second = np.minimum(own, other), np.maximum(own, other)
    pair = first * (2 * n_classes - first - 3) // 2 + second - 1
    sign = -1 if n_classes == 2 else 1  # scikit-learn turns a lone machine round
    places = np.broadcast_to(machine.support_, pair.shape).ravel(), pair.ravel()
    duals = sp.csr_array((sign * machine.dual_coef_.ravel(), places), shape=(len(y), len(machine.intercept_)))
    return duals, sign * machine.intercept_


def linear_svm(rows: Matrix, y: Codes, cost: float) -> tuple[Matrix, Form]:
    """A C-SVM as a projection and its votes: on the pairs' normals, or on the rows where those are fewer."""
    duals, offsets = fit_duals(SVC(C=cost), rows, y)
    if len(offsets) > len(y):
        return (rows.T.tocsr() if sp.issparse(rows) else rows.T), duels(duals, offsets)
    normals = (rows.T @ duals).astype(rows.dtype)
    return (normals.tocsr() if sp.issparse(normals) else normals), duels(sp.eye_array(len(offsets)).tocsr(), offsets)
