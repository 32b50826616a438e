"""Refusing the scikit-learn wrappers that would take "unlabelled" for a class.

They number the distinct values of `y` themselves, -1 among them. Some hand an estimator those numbers, in which nothing
shows what has happened, and others use them after the fit. So the only evidence is in the calls that led here.
"""

import sys
from types import FrameType
from typing import Any

import numpy as np

from sshda.labels import is_label

_RENUMBERING = ("sklearn.calibration", "sklearn.ensemble", "sklearn.multiclass")
_ADVICE = (
    "For out-of-sample probabilities, to calibrate or stack on, call sshda.model_selection.cross_val_proba. "
    "To vote, fit each model by itself and average their predict_proba."
)


def refuse_wrappers(classes: Any = None, has_source: bool = False) -> None:
    """Raise if a caller counts unlabelled rows as a class, or gave `fit` other `classes` than the source's names."""
    frame: FrameType | None = sys._getframe(1)
    unchecked = None
    while frame is not None:
        if _renumbers(frame):
            wrapper = frame.f_locals.get("self")
            name = frame.f_code.co_name if wrapper is None else type(wrapper).__name__
            theirs = getattr(frame.f_locals.get("le", wrapper), "__dict__", {}).get("classes_")
            if theirs is None:
                unchecked = frame.f_globals["__name__"]
            elif not all(map(is_label, theirs)):
                raise ValueError(f"{name} takes the unlabelled rows of y for one more class. {_ADVICE}")
            elif has_source and not _keeps_names(name, classes, theirs):
                raise ValueError(f"{name} renumbers the classes of y, but not those of the source. {_ADVICE}")
            else:
                return
        frame = frame.f_back
    if unchecked and classes is not None:
        raise ValueError(
            f"A wrapper from {unchecked} may have renumbered y, so that -1 is a class. If every row is labelled, "
            f"run it without n_jobs, where that can be checked. {_ADVICE}"
        )


def _renumbers(frame: FrameType) -> bool:
    module = frame.f_globals.get("__name__", "")
    if module == "sklearn.model_selection._validation":
        is_predicting = frame.f_code.co_name in ("cross_val_predict", "_fit_and_predict")
        return is_predicting and frame.f_locals.get("method") != "predict"
    return bool(module.startswith(_RENUMBERING))


def _keeps_names(wrapper: str, ours: Any, theirs: Any) -> bool:
    is_split_in_two = wrapper.startswith(("OneVs", "OutputCode")) and len(theirs) > 2
    return not is_split_in_two and set(np.asarray(ours).tolist()) <= set(np.asarray(theirs).tolist())
