import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import log_loss

from sshda import study

SEEDS = pytest.mark.parametrize("seed", range(4))


def samples(seed, width=3):
    rng = np.random.default_rng(seed)
    A, B = rng.normal(size=(30, width)), 0.5 + rng.normal(size=(20, width)) * rng.uniform(0.3, 2, width)
    return A, np.arange(30) % 3, B, np.arange(20) % 4


def literal_mmd(A, B, bandwidth):
    AA, BB, AB = (np.exp(-cdist(P, Q, "sqeuclidean") / 2 / bandwidth**2).mean() for P, Q in ((A, A), (B, B), (A, B)))
    return (AA + BB - 2 * AB) ** 0.5


def gap(A, B):
    return np.square(A.mean(axis=0) - B.mean(axis=0)).sum()


def search_ball(loss, shape, radius):
    """The least value that a general optimiser finds from several starts."""
    ball = {"type": "ineq", "fun": lambda w: radius**2 - w @ w}
    starts = np.random.default_rng(0).normal(size=(5, np.prod(shape)))
    ends = [minimize(lambda w: loss(w.reshape(shape)), w, constraints=ball, tol=1e-10).x for w in starts]
    return min(loss(w.reshape(shape) * min(1, radius / np.linalg.norm(w))) for w in ends)


@SEEDS
def test_distances_equal_their_definitions(seed):
    A, a, B, b = samples(seed)
    median = np.median(pdist(np.vstack([A, B])))
    assert study.mmd(A, B) == pytest.approx(literal_mmd(A, B, median))
    assert study.mmd(1e6 * A, sp.csr_array(1e6 * B)) == pytest.approx(study.mmd(B, A))
    assert study.mmd(A, A) == pytest.approx(0, abs=1e-7)
    assert study.projected_mmd(A, B) == pytest.approx(gap(A, B) ** 0.5)
    assert study.class_alignment(A, a, B, b) == pytest.approx(sum(gap(A[a == c], B[b == c]) for c in range(3)))
    assert study.class_alignment(A, a.astype(str), B, b.astype(str), kernel="gaussian", bandwidth=2) == pytest.approx(
        sum(literal_mmd(A[a == c], B[b == c], 2) ** 2 for c in range(3))
    )


def test_target_alignment_skips_a_class_that_nothing_is_predicted_as():
    Z, y, _, _ = samples(0)
    known, predicted = np.arange(30) < 9, np.arange(30) % 2
    by_class = sum(gap(Z[known & (y == c)], Z[~known & (predicted == c)]) for c in range(2))
    assert study.target_alignment(Z, np.where(known, y, -1), predicted) == pytest.approx(gap(Z[:9], Z[9:]) + by_class)
    assert study.target_alignment(Z, y, y) == 0


def test_transfer_error_rate_with_the_log_loss():
    A, a, B, _ = samples(0)
    risk = log_loss(a, np.exp(A) / np.exp(A).sum(axis=1, keepdims=True))
    assert study.transfer_error_rate(A, a, A, B, rho=3, loss="log") == pytest.approx(risk + 3 * gap(A, B))


@SEEDS
@pytest.mark.parametrize("size", [0, 1])
def test_disparity_distance_is_the_supremum(seed, size):
    A, _, B, _ = samples(seed)
    weights = size * np.random.default_rng(seed).uniform(-1, 1, (3, 2))

    def disparity(W):
        return np.square(A @ (W - weights)).sum() / len(A) - np.square(B @ (W - weights)).sum() / len(B)

    best = -min(search_ball(disparity, (3, 2), 2.5), search_ball(lambda W: -disparity(W), (3, 2), 2.5))
    assert study.disparity_distance(A, B, weights, radius=2.5) == pytest.approx(best, rel=1e-5)
    assert study.disparity_distance(1e-6 * A, 1e-6 * B, weights, radius=2.5) * 1e12 == pytest.approx(best, rel=1e-5)
    assert study.disparity_distance(A, A, weights) == 0


@SEEDS
@pytest.mark.parametrize("radius", [0.1, 50])
def test_combined_risk_is_the_minimum_even_with_a_repeated_column(seed, radius):
    A, a, B, b = samples(seed, width=2)
    A, B = A[:, [0, 1, 1]], B[:, [0, 1, 1]]

    def risk(W):
        return np.square(A @ W - np.eye(4)[a]).sum() / 30 + np.square(B[:8] @ W - np.eye(4)[b[:8]]).sum() / 8

    result = study.combined_risk(A, a, B, np.where(np.arange(20) < 8, b, -1), radius=radius)
    assert result == pytest.approx(search_ball(risk, (3, 4), radius), rel=1e-6)


def test_degenerate_samples():
    assert study.mmd(np.ones((3, 2)), np.ones((2, 2))) == 0
    assert study.combined_risk(np.zeros((2, 2)), [0, 1], np.zeros((2, 2)), [0, 1]) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda A, a: study.mmd(A, A[:, :2]), "one space"),
        (lambda A, a: study.mmd(A, A * np.nan), "B contains NaN"),
        (lambda A, a: study.mmd(A, A, kernel="rbf"), "kernel must be"),
        (lambda A, a: study.mmd(A, A, bandwidth=0), "bandwidth must be"),
        (lambda A, a: study.class_alignment(A, a, A, a.astype(str)), "share no class"),
        (lambda A, a: study.class_alignment(A, a, A, a[1:]), "y_b has 29 labels"),
        (lambda A, a: study.transfer_error_rate(A, a + 1, A, A), "column from 0 to 2"),
        (lambda A, a: study.disparity_distance(A, A, np.eye(3), radius=1), "so that h is in H"),
        (lambda A, a: study.disparity_distance(A, A, np.eye(2)), "a row for each"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(*samples(0)[:2])
