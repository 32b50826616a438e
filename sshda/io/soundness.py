"""Whether the parts of a loaded model fit together, before any of them reaches compiled code."""

from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from sshda.base import HDAClassifier
from sshda.numerics.expansion import KernelExpansion
from sshda.runtime.memory import require_memory


def check_record(record: Any) -> None:
    """The other records are read only by NumPy, which checks shapes itself."""
    if isinstance(record, KernelExpansion):
        rows, coefficients = record.rows, record.coefficients
        _require(_is_float_matrix(rows) and _is_float_matrix(coefficients), "a kernel's values are not finite floats")
        _require(not sp.issparse(rows) or rows.format == "csr", "a kernel's rows are not stored by row")
        _require(rows.shape[0] == coefficients.shape[0], "a kernel's rows and coefficients differ in number")
        _require(_is_positive(record.bandwidth), "a kernel's bandwidth is not positive")


def check_model(model: HDAClassifier) -> None:
    """Check what every estimator has, then have this one score a row."""
    model._validate_params()
    classes, width = model.classes_, model.n_features_in_
    _require(classes.ndim == 1 and len(np.unique(classes)) == len(classes) > 1, "its classes are not distinct")
    _require(
        model.label_distributions_.shape == (len(model.transduction_), len(classes)), "its labels disagree in shape"
    )
    _require(_is_positive(model.temperature_), "its temperature is not positive")
    _require(type(width) is int and 0 < width <= np.iinfo(np.int32).max, "its number of features is out of range")
    names = getattr(model, "feature_names_in_", None)
    _require(names is None or names.shape == (width,), "its features and their names differ in number")
    _require(names is None or all(isinstance(name, str) for name in names), "its features' names are not text")
    require_memory(8 * width, f"A row of {width} features", "The file may be damaged.")
    _require(model.encoder_.width == width, "its columns and their encoder differ in number")
    width = model.encoder_.n_features

    with model._limit_threads(), np.errstate(all="ignore"):
        scores = model._scores(sp.csr_array(([1.0], [width - 1], [0, 1]), shape=(1, width)))
    _require(scores.shape == (1, len(classes)) and np.isfinite(scores).all(), "it gives no finite score for each class")


def _require(holds: Any, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < np.inf


def _is_float_matrix(matrix: Any) -> bool:
    values = matrix.data if sp.issparse(matrix) else matrix
    return bool(matrix.ndim == 2 and matrix.dtype in (np.float32, np.float64) and np.isfinite(values).all())
