"""Turning what users pass into the checked `Domain`s that the methods work on."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils.validation import check_array

from sshda.domain import Domain, Floats, Matrix, dense
from sshda.labels import UNLABELED, encode, listed, read_labels
from sshda.source import Source


def check_features(X: Any, name: str = "X") -> Matrix:
    """`X` as a `Matrix`, copied only if it must be. Types that float32 holds exactly become float32."""
    if not _is_float_matrix(X):
        if np.ma.isMaskedArray(X) and np.ma.is_masked(X):
            raise ValueError(f"{name} has masked values. Impute them or drop their rows.")
        X = check_array(X, accept_sparse="csr", dtype="numeric", ensure_all_finite=False, input_name=name)
        X = X.astype(np.float32 if np.can_cast(X.dtype, np.float32) else np.float64, copy=False)
    if sp.issparse(X):
        X = sp.csr_array(X)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    values = X.data if sp.issparse(X) else X
    if values.size and not np.isfinite(values.min()) & np.isfinite(values.max()):
        raise ValueError(f"{name} contains NaN or infinity. Impute those values or drop their rows.")
    return X


def check_target(X: Matrix, y: Any) -> tuple[Domain, NDArray[Any]]:
    """The target domain and its classes, which are those of its labelled rows."""
    labels, labeled = read_labels(y)
    _check_lengths(X, labeled, "X", "y")
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) == 0:
        raise ValueError("y has no labelled row. Label at least one row of each class.")
    if len(classes) == 1:
        raise ValueError(
            f"y labels only one class, {listed(classes)}, and at least two are needed. -1 means unlabelled: "
            "if your classes are -1 and +1, rename them to 0 and 1."
        )
    _check_rows_differ(X, "X")
    y = np.full(len(labeled), UNLABELED, np.int64)
    y[labeled] = codes
    return Domain(X, y), classes


def check_source(source: Source, X: Matrix, classes: NDArray[Any], name: str = "source") -> Domain:
    """The rows `X` of `source` whose class is among the target's `classes`."""
    labels, labeled = read_labels(source.y, f"{name}.y")
    _check_lengths(X, labeled, f"{name}.X", f"{name}.y")
    if not labeled.all():
        raise ValueError(
            f"{name}.y has no label in row {labeled.argmin()}, and every source row needs one. Drop such rows; "
            "or, if -1 is a class, rename it in both domains, since -1 means unlabelled."
        )
    y = encode(labels, classes)
    shared = y != UNLABELED
    if not shared.any():
        raise ValueError(
            f"{name}.y and y share no class: {name}.y has {listed(np.unique(labels))} and y has {listed(classes)}. "
            "Name the classes alike in both."
        )
    if not shared.all():
        warnings.warn(
            f"No row of y is labelled {listed(np.unique(labels[~shared]))}, so these classes of {name}.y cannot be "
            "predicted and their rows are left out. If they occur in the target, label a row of each.",
            stacklevel=4,
        )
        X, y = X[np.flatnonzero(shared)], y[shared]
    _check_rows_differ(X, f"{name}.X")
    return Domain(X, y)


def check_class_prior(class_prior: Any, classes: NDArray[Any]) -> Floats:
    """Class proportions that sum to 1, from a mapping by class name or a sequence in the order of `classes`."""
    if hasattr(class_prior, "keys"):
        if set(class_prior.keys()) != set(classes.tolist()):
            raise ValueError(f"class_prior must name exactly the classes {listed(classes)}.")
        class_prior = [class_prior[label] for label in classes.tolist()]
    prior = np.asarray(class_prior, dtype=np.float64)
    if prior.shape != classes.shape or not (np.isfinite(prior) & (prior > 0)).all():
        raise ValueError(f"class_prior must hold one positive number for each of the classes {listed(classes)}.")
    return prior / prior.sum()


def _is_float_matrix(X: Any) -> bool:
    """Whether `check_array`, which costs more than predicting one row, would have nothing to do."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in (np.float32, np.float64)


def _check_lengths(X: Matrix, y: NDArray[Any], X_name: str, y_name: str) -> None:
    if X.shape[0] != len(y):
        raise ValueError(f"{X_name} has {X.shape[0]} rows but {y_name} has {len(y)}: their lengths must be equal.")


def _check_rows_differ(X: Matrix, name: str) -> None:
    if not hasattr(X, "dtype"):  # a data set of raw items, which only its encoder can read
        return
    if (dense(X[:1]) == dense(X[-1:])).all() and (dense(X.min(axis=0)) == dense(X.max(axis=0))).all():
        raise ValueError(f"All rows of {name} are equal, so nothing tells its classes apart.")
