"""Both domains, as a fitted model sees them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sshda.base import HDAClassifier
from sshda.domain import Floats
from sshda.labels import Codes, encode
from sshda.source import Source
from sshda.validation import check_target


@dataclass(frozen=True, eq=False)
class CommonSpace:
    """The rows of both domains under a model's maps T_t and T_s.

    Attributes
    ----------
    target : ndarray of shape (n_rows, d)
    source : ndarray of shape (n_source_rows, d)
        Without the rows of classes that the target lacks.
    target_codes, source_codes : ndarray
        Each row's position in `classes`: of its label, or of the model's prediction for an unlabelled row.
    labeled : ndarray of shape (n_rows,)
        Which target rows were labelled.
    classes : ndarray of shape (n_classes,)
    """

    target: Floats
    source: Floats
    target_codes: Codes
    source_codes: Codes
    labeled: NDArray[np.bool_]
    classes: NDArray[Any]

    def target_part(self, labeled: bool) -> tuple[Floats, Codes]:
        """The rows and codes of the labelled target rows, or of the others."""
        return self.target[self.labeled == labeled], self.target_codes[self.labeled == labeled]


def common_space(model: Any, X: Any, y: Any, *, source: Source) -> CommonSpace:
    """Map both domains into a fitted model's common space, given the arguments that it was fitted on.

    They are needed again because a model does not keep its source. For KHDA the space is that of the scores of h*, the
    one classifier that sees both domains, and the cost is one solve on the source. For JMEA it is the encoders' output.

    Examples
    --------
    >>> from sshda import KHDA
    >>> from sshda.datasets import load_digit_views
    >>> X, y, source, _ = load_digit_views()
    >>> common_space(KHDA().fit(X, y, source=source), X, y, source=source).source.shape[1]
    10
    """
    name, embed = type(model).__name__, getattr(model, "_common_space", None)
    if not isinstance(model, HDAClassifier) or embed is None:
        raise TypeError(f"{name} does not map both domains into a common space. KHDA and JMEA do.")
    if not isinstance(source, Source):
        raise TypeError(f"source must be the one sshda.Source that {name} was fitted on.")
    target, classes = check_target(model._checked_rows(X), y)
    codes = encode(model.transduction_, classes)
    if len(codes) != len(target.y) or (codes < 0).any() or (codes != target.y)[target.labeled].any():
        raise ValueError(f"X and y must be those that this {name} was fitted on.")
    (checked,) = model._check_sources(source)
    with model._limit_threads():
        target_rows, source_rows = embed(target, checked)
    return CommonSpace(target_rows, source_rows, codes, checked.y, target.labeled, classes)
