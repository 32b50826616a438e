"""The terms of the paper's theorems, for a fitted model."""

from typing import Any, NamedTuple

import numpy as np

from sshda.domain import Floats
from sshda.labels import UNLABELED, one_hot
from sshda.source import Source
from sshda.study import discrepancies as theory
from sshda.study.spaces import CommonSpace, common_space


class Measurements(NamedTuple):
    """What `measure` returns. Each field is explained by the function of its name, in `sshda.study`."""

    mmd: float
    """Definition 2, between the domains, with the Gaussian kernel at the median bandwidth."""
    projected_mmd: float
    """Equation (2), between the domains."""
    projected_class_alignment: float
    """Equation (9)."""
    class_alignment: float
    """Equation (10), with the linear kernel."""
    projected_target_alignment: float
    """Equation (15)."""
    target_alignment: float
    """Equation (16)."""
    source_risk: float
    """R_s(h ∘ T_s)."""
    projected_transfer_error_rate: float
    """Equation (13)."""
    transfer_error_rate: float
    """Equation (14)."""
    disparity_distance: float
    """Definition 1, between the domains."""
    combined_risk: float
    """Equation (5), on the source and the labelled target rows."""


def measure(model: Any, X: Any, y: Any, *, source: Source, rho: float = 1.0) -> Measurements:
    """Measure a fitted model's common space, given the arguments that it was fitted on.

    The maps T_s and T_t are the model's own (see `common_space`). The loss is the squared one, and H is the affine maps
    on the common space whose norm is at most h's. For KHDA, h is its own h*, the identity on that space. For a model
    whose own classifier is not in such a class, h is the affine map that fits all rows' classes best.

    Unlabelled rows count under their predicted class, as in equation (19), except in the combined risk. For n rows in
    all and d columns in the common space, the cost is O(n²d + nd² + d³) time and O(nd + d²) memory.

    Parameters
    ----------
    model : fitted estimator
    X, y, source
        As given to `fit`.
    rho : float, default=1
        The ρ of the transfer error rates.

    Examples
    --------
    >>> from sshda import KHDA
    >>> from sshda.datasets import load_digit_views
    >>> X, y, source, _ = load_digit_views()
    >>> measure(KHDA().fit(X, y, source=source), X, y, source=source).projected_mmd < 0.1
    True
    """
    space = common_space(model, X, y, source=source)
    Z_s, y_s, Z_t, y_t = space.source, space.source_codes, space.target, space.target_codes
    given = np.where(space.labeled, y_t, UNLABELED)
    A, B = (np.column_stack([Z, np.ones(len(Z))]) for Z in (Z_s, Z_t))
    is_scores = getattr(model, "_common_space_is_scores", False)
    weights = np.eye(A.shape[1], len(space.classes)) if is_scores else _best_affine_map(A, B, space)
    h_s, h_t = A @ weights, B @ weights
    return Measurements(
        mmd=theory.mmd(Z_s, Z_t),
        projected_mmd=theory.projected_mmd(h_s, h_t),
        projected_class_alignment=theory.class_alignment(h_s, y_s, h_t, y_t),
        class_alignment=theory.class_alignment(Z_s, y_s, Z_t, y_t),
        projected_target_alignment=theory.target_alignment(h_t, given, y_t),
        target_alignment=theory.target_alignment(Z_t, given, y_t),
        source_risk=theory.transfer_error_rate(h_s, y_s, h_s, h_t, rho=0),
        projected_transfer_error_rate=theory.transfer_error_rate(h_s, y_s, h_s, h_t, rho=rho),
        transfer_error_rate=theory.transfer_error_rate(h_s, y_s, Z_s, Z_t, rho=rho),
        disparity_distance=theory.disparity_distance(A, B, weights),
        combined_risk=theory.combined_risk(A, y_s, B, given, radius=float(np.linalg.norm(weights))),
    )


def _best_affine_map(A: Floats, B: Floats, space: CommonSpace) -> Floats:
    """Least squares. Directions of almost no variance are ignored: they would only inflate the norm, and so H."""
    wanted = one_hot(np.append(space.source_codes, space.target_codes), len(space.classes))
    return np.linalg.lstsq(np.vstack([A, B]), wanted, rcond=1e-2)[0]
