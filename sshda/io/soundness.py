"""Whether the parts of a loaded model fit together, before any of them reaches compiled code."""

from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from sshda.base import HDAClassifier
from sshda.predictors.composition import Form, require
from sshda.runtime.memory import require_memory


def check_model(model: HDAClassifier) -> None:
    """Check every form and what every estimator has, then have this one score a row."""
    for form in _forms(vars(model)):
        form.check()
    model._validate_params()
    classes, width = model.classes_, model.n_features_in_
    require(classes.ndim == 1 and len(np.unique(classes)) == len(classes) > 1, "its classes are not distinct")
    require(
        model.label_distributions_.shape == (len(model.transduction_), len(classes)), "its labels disagree in shape"
    )
    require(0 < model.temperature_ < np.inf, "its temperature is not positive")
    require(type(width) is int and 0 < width <= np.iinfo(np.int32).max, "its number of features is out of range")
    names = getattr(model, "feature_names_in_", None)
    require(names is None or names.shape == (width,), "its features and their names differ in number")
    require(names is None or all(isinstance(name, str) for name in names), "its features' names are not text")
    require_memory(8 * width, f"A row of {width} features", "The file may be damaged.")
    require(model.encoder_.width == width, "its columns and their encoder differ in number")
    width = model.encoder_.n_features

    with model._limit_threads(), np.errstate(all="ignore"):
        scores = model._scores(sp.csr_array(([1.0], [width - 1], [0, 1]), shape=(1, width)))
    require(scores.shape == (1, len(classes)) and np.isfinite(scores).all(), "it gives no finite score for each class")


def _forms(value: Any) -> Iterator[Form]:
    """Every form at any depth, wherever a file may have put it."""
    if isinstance(value, Form):
        yield value
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _forms(item)
