"""1NN: the class of the nearest labelled target row."""

import numpy as np
import scipy.sparse as sp

from sshda.baselines.parts.projection import ProjectionClassifier
from sshda.domain import Domain, Matrix
from sshda.predictors.composition import Form
from sshda.predictors.decisions import BestOfClass


class NN1(ProjectionClassifier):
    """The nearest labelled target row decides, once all rows are scaled to unit length.

    A class scores the largest cosine between x and one of its labelled rows. It ignores the source, which may be
    None, and the unlabelled rows.

    For l labelled rows of d features it takes O(ld) memory, and O(ld) time for each row.

    Parameters
    ----------
    n_jobs : int or None, default=None
        Threads; None for all cores.

    References
    ----------
    The baseline "1NN" of Z. Fang, J. Lu, F. Liu and G. Zhang, "Semi-supervised heterogeneous domain adaptation:
    theory and algorithms", IEEE TPAMI, 2023.

    Examples
    --------
    >>> NN1().fit([[1, 0], [0, 1], [5, 1], [1, 4]], [0, 1, -1, -1], source=None).transduction_
    array([0, 1, 0, 1])
    """

    _fits_without_source = _fits_several_sources = True
    _needs_every_class_in_source = False

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def _learn(self, target: Domain, sources: list[Domain]) -> tuple[Matrix, Form]:
        order = np.argsort(target.y, kind="stable")
        columns = target.X[order].T
        starts = np.searchsorted(target.y[order], np.arange(len(self.classes_)))
        return (columns.tocsr() if sp.issparse(columns) else columns), BestOfClass(starts)
