import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from sshda.baselines import SGW
from sshda.baselines.sgw import sinkhorn
from sshda.labels import one_hot

from contract import Contract


class TestSGW(Contract):
    estimator = SGW()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1, 30, 300])
def test_sweeps_match_those_in_logarithms(dtype, scale):
    exponents = scale * np.random.default_rng(0).normal(size=(8, 15))
    plan, _ = sinkhorn(exponents.astype(dtype), 3000)
    for _ in range(3000):
        exponents -= np.logaddexp.reduce(exponents, axis=0)
        exponents -= np.logaddexp.reduce(exponents, axis=1, keepdims=True)
    assert_allclose(plan, np.exp(exponents), atol=1e-3)
    assert_allclose(plan.sum(axis=0), 8 / 15, rtol=1e-3)


def test_rows_are_convex_weights_however_early_the_sweeps_end():
    exponents = 100 * np.random.default_rng(0).normal(size=(8, 15))
    plan, imbalance = sinkhorn(exponents, 2)
    assert_allclose(logsumexp(exponents, axis=1), 0, atol=1e-10)
    assert_allclose(plan, np.exp(exponents), atol=1e-15)
    assert imbalance == pytest.approx(np.abs(plan.sum(axis=0) * 15 / 8 - 1).max())


@pytest.mark.parametrize(("lam", "gamma"), [(0, 0), (2, 0), (0, 3)])
def test_gradient_matches_finite_differences_of_the_quadruple_sum(lam, gamma):
    rng = np.random.default_rng(0)
    Zs, Zt, goals, Ys = (
        rng.normal(size=(5, 3)),
        rng.normal(size=(6, 4)),
        rng.normal(size=(2, 4)),
        one_hot(np.arange(5) % 2, 2),
    )

    def objective(T):
        gaps = (Zs @ Zs.T)[:, :, None, None] - Zt @ Zt.T
        means, mass = (Ys / Ys.sum(axis=0)).T @ (5 * T @ Zt), Ys.T @ T
        entropy = -(mass * (np.log(mass) - 1)).sum()
        return np.einsum("ikjm,ij,km", gaps**2, T, T) + lam * np.square(means - goals).sum() + gamma * entropy

    plan, change = sinkhorn(rng.normal(size=(5, 6)), 1000)[0], rng.normal(size=(5, 6))
    change -= change.mean(axis=0)
    change -= change.mean(axis=1, keepdims=True)
    gradient = SGW(lam=lam, gamma=gamma)._gradient(plan, plan @ Zt, Zs, Ys, Zt, goals)
    slope = (objective(plan / 5 + 1e-7 * change) - objective(plan / 5 - 1e-7 * change)) / 2e-7
    assert np.vdot(gradient, change) == pytest.approx(slope, rel=1e-5)


def test_small_steps_lower_the_objective():
    rng = np.random.default_rng(0)
    Zs, Zt, Ys = rng.normal(size=(5, 3)), rng.normal(size=(6, 4)), one_hot(np.arange(5) % 2, 2)
    gaps, exponents, values = (Zs @ Zs.T)[:, :, None, None] - Zt @ Zt.T, rng.normal(size=(5, 6)), []
    for _ in range(10):
        plan, _ = sinkhorn(exponents, 1000)
        assert_allclose((plan @ Zt).mean(axis=0), Zt.mean(axis=0), atol=1e-4)
        values.append(np.einsum("ikjm,ij,km", gaps**2, plan, plan))
        exponents -= 0.01 * SGW(lam=0, gamma=0)._gradient(plan, plan @ Zt, Zs, Ys, Zt, Zt[:2])
    assert (np.diff(values) < 0).all()
