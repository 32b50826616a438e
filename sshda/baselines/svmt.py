"""SVMt: a support vector machine on the labelled target rows alone."""

from typing import Any, ClassVar

from sshda.base import POSITIVE
from sshda.baselines.parts.projection import ProjectionClassifier
from sshda.baselines.parts.svm import linear_svm
from sshda.domain import Domain, Matrix
from sshda.predictors.composition import Form


class SVMt(ProjectionClassifier):
    """A linear SVM on the labelled target rows: what a method must beat to have gained anything.

    For each pair of classes it minimises ½‖w‖² + C Σ max(0, 1 − yᵢ(wᵀxᵢ + b)) over rows scaled to unit length, and
    the pairs vote. It ignores the source, which may be None, and the unlabelled rows.

    For l labelled rows of d features it takes O(l²d) time and O(l²) memory.

    Parameters
    ----------
    C : float, default=10.0
        The cost of a margin error. At the customary 1, a few unit rows are all margin errors, and the class with
        more labels wins nearly every duel.
    n_jobs : int or None, default=None
        Threads; None for all cores.

    References
    ----------
    The target-only baseline of Z. Fang, J. Lu, F. Liu and G. Zhang, "Semi-supervised heterogeneous domain
    adaptation: theory and algorithms", IEEE TPAMI, 2023.

    Examples
    --------
    >>> SVMt().fit([[1, 0], [0, 1], [5, 1], [1, 4]], [0, 1, -1, -1], source=None).transduction_
    array([0, 1, 0, 1])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = ProjectionClassifier._parameter_constraints | {"C": [POSITIVE]}
    _fits_without_source = _fits_several_sources = True
    _needs_every_class_in_source = False

    def __init__(self, *, C: float = 10.0, n_jobs: int | None = None) -> None:
        self.C = C
        self.n_jobs = n_jobs

    def _learn(self, target: Domain, sources: list[Domain]) -> tuple[Matrix, Form]:
        return linear_svm(target.X, target.y, self.C)
