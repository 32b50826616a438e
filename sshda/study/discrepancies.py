"""The paper's distances and risks, on arrays of rows in a common space. Numbers are those of Fang et al. (2023)."""

from numbers import Real
from typing import Any, Literal

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from sshda.domain import Floats, dense
from sshda.labels import UNLABELED, Codes, encode, listed, one_hot, read_labels
from sshda.pairwise import median_bandwidth
from sshda.predictors.kernels import KernelExpansion
from sshda.runtime.memory import require_memory
from sshda.runtime.threads import thread_count
from sshda.validation import check_features

Kernel = Literal["gaussian", "linear"]


def mmd(A: Any, B: Any, *, kernel: Kernel = "gaussian", bandwidth: float | None = None) -> float:
    """The maximum mean discrepancy between two samples (Definition 2), over the unit ball of a kernel's space.

    D² = mean k(a, a′) + mean k(b, b′) − 2 mean k(a, b), over all pairs. This is the distance between the empirical
    distributions: never negative, and above zero even for two samples of one distribution.

    Parameters
    ----------
    A, B : array-like of shape (n_a, d) and (n_b, d)
    kernel : {"gaussian", "linear"}, default="gaussian"
        With n = n_a + n_b, they take O(n²d) and O(nd) time. Memory is O(nd).
    bandwidth : float, optional
        Of the Gaussian kernel; by default the median distance among all n rows.

    Examples
    --------
    >>> round(mmd([[0.0]], [[1.0]], bandwidth=1), 4)  # √(2 − 2 exp(−1/2))
    0.8871
    """
    A, B = _in_one_space(A=A, B=B)
    return _squared_distances(A, np.zeros(len(A), int), B, np.zeros(len(B), int), kernel, bandwidth) ** 0.5


def projected_mmd(A: Any, B: Any) -> float:
    """Equation (2): D_h = ‖mean h(a) − mean h(b)‖, given h's scores `A` and `B`, of shape (n, n_classes). O(n) time.

    Examples
    --------
    >>> projected_mmd([[0, 0], [2, 0]], [[4, 4]])
    5.0
    """
    return mmd(A, B, kernel="linear")


def class_alignment(
    A: Any, y_a: Any, B: Any, y_b: Any, *, kernel: Kernel = "linear", bandwidth: float | None = None
) -> float:
    """Σ_c D²(A's rows of class c, B's rows of class c), over the classes that both label.

    On a classifier's scores, with the linear kernel, this is equation (9); on rows of the common space it is (10).
    Shapes and cost are those of `mmd`, and one bandwidth serves all classes. Unlabelled rows are left out.

    Examples
    --------
    >>> class_alignment([[0], [5]], ["cat", "dog"], [[1], [7], [9]], ["cat", "dog", None])
    5.0
    """
    A, B = _in_one_space(A=A, B=B)
    a, b = _codes(y_a=(y_a, A), y_b=(y_b, B))
    return _squared_distances(A, a, B, b, kernel, bandwidth)


def target_alignment(Z: Any, y: Any, predicted: Any) -> float:
    """D²(labelled rows, unlabelled rows) + Σ_c D²(labelled rows of class c, unlabelled rows predicted as c).

    `Z`, of shape (n, d), is the target; `y` has its labels and `predicted` a label for each row. D is the distance
    between means: on a classifier's scores this is equation (15), and on rows of the common space (16). It is zero
    if no row is unlabelled. O(nd) time.

    Examples
    --------
    >>> target_alignment([[0], [10], [1], [11]], [0, 1, -1, -1], [0, 1, 0, 1])
    3.0
    """
    (Z,) = _in_one_space(Z=Z)
    given, guessed = _codes(y=(y, Z), predicted=(predicted, Z))
    if (known := given != UNLABELED).all():
        return 0.0
    by_class = _squared_distances(Z[known], given[known], Z[~known], guessed[~known], "linear", None)
    return projected_mmd(Z[known], Z[~known]) ** 2 + by_class


def transfer_error_rate(
    scores: Any, y: Any, A: Any, B: Any, *, rho: float = 1.0, loss: Literal["squared", "log"] = "squared"
) -> float:
    """err = R_s + ρ D²: the risk on the source, plus the squared distance between the domains' means.

    Like the paper, it omits the factor that would keep it below 1. O(nd) time.

    Parameters
    ----------
    scores : array-like of shape (n_source_rows, n_classes)
        The classifier's scores on the source.
    y : array-like of shape (n_source_rows,)
        The column of each row's class.
    A, B : array-like of shape (n_source_rows, d) and (n_target_rows, d)
        Both domains' scores for equation (13), or their rows in the common space for (14).
    rho : float, default=1
    loss : {"squared", "log"}, default="squared"
        ‖scores − one-hot‖², or the cross-entropy of their softmax.

    Examples
    --------
    >>> scores = [[1, 0], [0, 0]]
    >>> transfer_error_rate(scores, [0, 1], scores, [[0.5, 1]], rho=2)
    2.5
    """
    (scores,), y = _in_one_space(scores=scores), np.asarray(y)
    if y.shape != scores.shape[:1] or y.dtype.kind not in "iu" or y.min() < 0 or y.max() >= scores.shape[1]:
        raise ValueError(f"y must give a column from 0 to {scores.shape[1] - 1} for each of the {len(scores)} scores.")
    if loss not in ("squared", "log"):
        raise ValueError(f"loss must be 'squared' or 'log', not {loss!r}.")
    if not 0 <= rho < np.inf:
        raise ValueError(f"rho must be a finite number of at least 0, not {rho!r}.")
    wanted = one_hot(y, scores.shape[1])
    losses = (scores - wanted) ** 2 if loss == "squared" else -wanted * log_softmax(scores, axis=1)
    return float(losses.sum(axis=1).mean() + rho * projected_mmd(A, B) ** 2)


def disparity_distance(A: Any, B: Any, weights: Any, *, radius: float | None = None) -> float:
    """Definition 1: sup over h′ in H of |mean ℓ(h(a), h′(a)) − mean ℓ(h(b), h′(b))|, computed exactly.

    H is the linear maps z → zW with Frobenius norm ‖W‖ ≤ `radius`, and ℓ the squared loss. For an intercept, add a
    constant column to both samples. O(nd² + d³) time and O(nd + d²) memory.

    Parameters
    ----------
    A, B : array-like of shape (n_a, d) and (n_b, d)
    weights : array-like of shape (d, n_classes)
        The W of h.
    radius : float, optional
        By default ‖weights‖, the least for which h is in H.

    Examples
    --------
    >>> round(disparity_distance([[1.0]], [[2.0]], [[1.0]]), 6)  # at h′ = −h: |4 − 16|
    12.0
    """
    A, B = _in_one_space(A=A, B=B)
    (weights,) = _in_one_space(weights=weights)
    if len(weights) != A.shape[1]:
        raise ValueError(f"weights must have a row for each of the {A.shape[1]} columns of A, not {len(weights)}.")
    norm = float(np.linalg.norm(weights))
    if radius is not None and not norm * (1 - 1e-9) <= radius < np.inf:
        raise ValueError(f"radius must be finite and at least {norm:.6g}, the norm of weights, so that h is in H.")
    values, vectors = np.linalg.eigh(_second_moment(A) - _second_moment(B))
    lengths = np.square(vectors.T @ weights).sum(axis=1)
    suprema = (
        signed @ lengths + _maximum_on_ball(signed, signed**2 * lengths, norm if radius is None else radius)
        for signed in (values, -values)
    )
    return float(max(0.0, *suprema))


def combined_risk(A: Any, y_a: Any, B: Any, y_b: Any, *, radius: float = np.inf) -> float:
    """Equation (5): Λ = min over h in H of R_a(h) + R_b(h), on the labelled rows, computed exactly.

    H, the loss, the shapes and the cost are those of `disparity_distance`. With few labelled rows and no bound on the
    radius, some h fits them all, and Λ is underestimated: this is the obstacle of Theorem 2.

    Examples
    --------
    >>> Z = [[1, 0], [0, 1]]
    >>> round(combined_risk(Z, [0, 1], Z, [0, 1]), 6), round(combined_risk(Z, [0, 1], Z, [1, 0]), 6)
    (0.0, 1.0)
    """
    if not radius >= 0:
        raise ValueError(f"radius must be at least 0, not {radius!r}.")
    A, B = _in_one_space(A=A, B=B)
    a, b = _codes(y_a=(y_a, A), y_b=(y_b, B))
    domains = [(Z[codes != UNLABELED], codes[codes != UNLABELED]) for Z, codes in ((A, a), (B, b))]
    values, vectors = np.linalg.eigh(sum(_second_moment(Z) for Z, _ in domains))
    pull = sum(Z.T @ one_hot(codes, max(a.max(), b.max()) + 1) / len(Z) for Z, codes in domains)
    spanned = values > values[-1] * len(values) * np.finfo(float).eps
    values, lengths = values[spanned], np.square(vectors.T @ pull).sum(axis=1)[spanned]
    is_inside = (lengths / values**2).sum() <= radius**2
    gained = (lengths / values).sum() if is_inside else _maximum_on_ball(-values, lengths, radius)
    return max(0.0, 2 - float(gained))


def _maximum_on_ball(values: Floats, lengths: Floats, radius: float) -> float:
    """max of Σ λᵢ‖wᵢ‖² + 2 bᵢ·wᵢ over Σ‖wᵢ‖² ≤ r², given each λᵢ and ‖bᵢ‖².

    This trust-region problem equals its dual, convex in one variable: min over μ ≥ max(λ, 0) of μr² + Σ‖bᵢ‖²/(μ − λᵢ).
    """
    least = max(0.0, float(values.max()))
    if radius == 0 or not lengths.any():
        return least * radius**2

    def dual(exponent: float) -> float:
        excess = np.exp(exponent) * lengths.sum() ** 0.5 / radius  # the best is at an exponent of at most 0
        return float((least + excess) * radius**2 + (lengths / (least - values + excess)).sum())

    # Far below the optimum the dual is flat to rounding, so a grid brackets it first.
    start = min(range(-60, 1), key=dual)
    return float(minimize_scalar(dual, bounds=(start - 1, start + 1), method="bounded", options={"xatol": 1e-9}).fun)


def _squared_distances(A: Floats, a: Codes, B: Floats, b: Codes, kernel: Kernel, bandwidth: float | None) -> float:
    """tr(EᵀKE), where E has a column for each class of both samples: the difference of their averaging vectors."""
    if kernel not in ("gaussian", "linear"):
        raise ValueError(f"kernel must be 'gaussian' or 'linear', not {kernel!r}.")
    if bandwidth is not None and not (kernel == "gaussian" and isinstance(bandwidth, Real) and 0 < bandwidth < np.inf):
        raise ValueError(f"bandwidth must be a positive number, for the Gaussian kernel only, not {bandwidth!r}.")
    shared = np.intersect1d(a[a != UNLABELED], b)
    in_a, in_b = a[:, None] == shared, b[:, None] == shared
    Z, E = np.vstack([A, B]), np.vstack([in_a / in_a.sum(axis=0), in_b / -in_b.sum(axis=0)])
    if kernel == "linear":
        return float(np.square(E.T @ Z).sum())
    if not np.ptp(Z, axis=0).any():
        return 0.0
    expansion = KernelExpansion(Z, float(bandwidth or median_bandwidth(Z)), E)
    return max(0.0, float((E * expansion(Z, thread_count(None))).sum()))


def _second_moment(Z: Floats) -> Floats:
    width = Z.shape[1]
    require_memory(40 * width**2, f"A linear class on {width:,} columns", "Reduce the common space's dimension first.")
    return Z.T @ Z / len(Z)


def _in_one_space(**samples: Any) -> list[Floats]:
    arrays: list[Floats] = []
    for name, sample in samples.items():
        rows = check_features(sample, name)
        require_memory(16 * rows.shape[0] * rows.shape[1], f"A dense copy of {name}", "Measure a subsample.")
        arrays.append(dense(rows).astype(np.float64, copy=False))
    if len({each.shape[1] for each in arrays}) > 1:
        widths = " and ".join(str(each.shape[1]) for each in arrays)
        raise ValueError(
            f"{' and '.join(samples)} must lie in one space, but have {widths} columns. "
            "sshda.study.common_space maps both domains into a fitted model's."
        )
    return arrays


def _codes(**labelings: tuple[Any, Floats]) -> list[Codes]:
    """Two samples' labels under one numbering."""
    read = {name: read_labels(y, name) for name, (y, _) in labelings.items()}
    first, second = (np.unique(labels).tolist() for labels, _ in read.values())
    if set(first).isdisjoint(second):
        found = " and ".join(listed(np.array(each)) for each in (first, second))
        raise ValueError(f"{' and '.join(read)} share no class: they have {found}.")
    classes = np.array(list(dict.fromkeys(first + second)), dtype=object)
    codes = []
    for (name, (labels, labeled)), (_, rows) in zip(read.items(), labelings.values(), strict=True):
        if len(labeled) != len(rows):
            raise ValueError(f"{name} has {len(labeled)} labels for {len(rows)} rows: their lengths must be equal.")
        codes.append(np.full(len(rows), UNLABELED, np.int64))
        codes[-1][labeled] = encode(labels, classes)
    return codes
