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
    # Left to NumPy, ["cat", -1] would become ["cat", "-1"], and pandas' nullable integers would become floats.
    if np.ma.isMaskedArray(y):
        y = y.tolist()  # which gives None where it is masked
    is_plain = isinstance(getattr(y, "dtype", None), np.dtype)
    y = np.asarray(y) if is_plain else np.asarray(y.astype(object) if hasattr(y, "astype") else y, dtype=object)
    if y.ndim != 1:
        if y.shape[1:] != (1,):
            raise ValueError(f"{name} should be a 1d array with one label for each row, but has shape {y.shape}.")
        y = column_or_1d(y, warn=True)

    if y.dtype == object:
        labeled = np.fromiter(map(_is_label, y), bool, len(y))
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
            "in a list or an array of dtype object."
        )
    return labels, labeled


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


def _is_label(value: Any) -> bool:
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
