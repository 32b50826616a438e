"""Users' labels, and the codes 0 … C − 1 that the methods work with."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

UNLABELED = -1
Codes = NDArray[np.int64]


def read_labels(y: Any, name: str = "y") -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The labels that `y` holds, and the mask of the rows that hold them.

    -1, None, NaN, pandas' NA and a mask mean unlabelled. The labels come back as numbers, booleans or
    strings, never as objects of mixed types.
    """
    if y is None:
        raise ValueError(f"This estimator requires {name} to be passed, but the target {name} is None.")
    y = as_values(y)
    if y.ndim != 1:
        if y.shape[1:] != (1,):
            raise ValueError(f"{name} should be a 1d array with one label for each row, but has shape {y.shape}.")
        y = column_or_1d(y, warn=True)

    if y.dtype == object:
        labeled = np.fromiter(map(is_label, y), bool, len(y))
        labels = _of_one_type(y[labeled], name)
    else:
        labeled = (y != UNLABELED) & (y == y) if y.dtype.kind in "if" else np.ones(len(y), bool)
        labels = y[labeled]

    if labels.dtype.kind not in "biufUO":
        raise ValueError(f"Unknown label type: {name} must hold integers or strings, not {labels.dtype}.")
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all():
        raise ValueError(f"Unknown label type: {name} holds continuous or infinite values, not classes.")
    if labels.dtype.kind == "u" and (top := np.iinfo(labels.dtype).max) in labels and top - 1 not in labels:
        raise ValueError(
            f"{name} holds {top}, which is what -1 becomes in {labels.dtype}. Convert it to a signed type, "
            "and then mark unlabelled rows with -1."
        )
    if labels.dtype.kind in "UO" and (markers := {"-1", "-1.0", "nan", ""}.intersection(labels.tolist())):
        raise ValueError(
            f"{name} holds the string {min(markers)!r}, which would count as a class. Mark unlabelled rows with None, "
            f"as sshda.mark_unlabeled({name}, {min(markers)!r}) does."
        )
    return labels, labeled


def mark_unlabeled(y: Any, *markers: Any) -> NDArray[Any]:
    """A copy of the labels `y` in which the rows that hold one of the `markers` are unlabelled.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
    *markers : str or int
        The labels that mean "no label".

    Returns
    -------
    ndarray of shape (n_rows,)
        Integers with -1 where a row is unlabelled, or else objects with None there.

    Examples
    --------
    >>> mark_unlabeled(["B cell", "Unknown", "T cell"], "Unknown").tolist()
    ['B cell', None, 'T cell']
    >>> mark_unlabeled([1, 0, 2], 0).tolist()
    [1, -1, 2]
    """
    if not markers or not all(np.isscalar(marker) for marker in markers):
        raise TypeError("Give each marker as an argument of its own, as in mark_unlabeled(y, 'Unknown', 'doublet').")
    kept = [None if not is_label(value) or value in markers else value for value in as_values(y).ravel().tolist()]
    labels, labeled = read_labels(np.array(kept, object))
    marked = np.full(len(kept), UNLABELED) if labels.dtype.kind in "if" else np.full(len(kept), None)
    marked[labeled] = labels
    return marked


def as_values(column: Any) -> NDArray[Any]:
    """A column of any library as an array of the same values.

    Left to NumPy, ["cat", -1] would become ["cat", "-1"], and integers with gaps would become floats and lose digits.
    """
    if np.ma.isMaskedArray(column):
        column = column.tolist()  # which gives None where it is masked
    elif isinstance(dtype := getattr(column, "dtype", None), np.dtype):
        return np.asarray(column, object if dtype.kind == "T" else None)
    elif hasattr(column, "astype"):  # pandas
        column = column.astype(object)
    elif lister := getattr(column, "to_pylist", None) or getattr(column, "to_list", None):  # Arrow and polars
        column = lister()
    return np.asarray(column, object)


def encode(labels: NDArray[Any], classes: NDArray[Any]) -> Codes:
    """The position of each label in `classes`, or `UNLABELED` where it is not among them."""
    position = {label: code for code, label in enumerate(classes.tolist())}
    found, inverse = np.unique(labels, return_inverse=True)
    return np.array([position.get(label, UNLABELED) for label in found.tolist()], np.int64)[inverse]


def one_hot(codes: Codes, n_classes: int) -> NDArray[np.float64]:
    """Class indicators of shape (n, n_classes); an unlabelled row is all zero."""
    return (codes[:, None] == np.arange(n_classes)).astype(np.float64)


def listed(classes: NDArray[Any], most: int = 10) -> str:
    """Class names for a message."""
    more = f" and {len(classes) - most} more" if len(classes) > most else ""
    return f"{classes[:most].tolist()}{more}"


def is_label(value: Any) -> bool:
    if isinstance(value, str):
        return True
    if value is None or type(value).__name__ == "NAType":  # pandas' NA refuses to be compared
        return False
    return bool(value == value and value != UNLABELED)


def _of_one_type(labels: NDArray[Any], name: str) -> NDArray[Any]:
    types = set(map(type, labels))
    if all(issubclass(kind, Real | np.bool_) for kind in types):
        return np.array(labels.tolist())
    if all(issubclass(kind, str) for kind in types):
        return labels
    names = ", ".join(sorted(kind.__name__ for kind in types))
    raise ValueError(f"Unknown label type: {name} must hold only integers or only strings, but holds {names}.")
