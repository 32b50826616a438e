import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.preprocessing import normalize

from sshda._native import core


def plain_alignment(b, wb, a, wa, classes, pull, cross, base, freedom, schedule):
    """With the whole plan in hand."""
    rounds, first_steps, last_steps, first_sharpness, last_sharpness, firmness = schedule
    ratios, potentials, shares = base, np.zeros(len(a)), wa @ classes
    each_round = np.linspace(first_steps, last_steps, rounds), np.geomspace(first_sharpness, last_sharpness, rounds)
    for steps, sharpness in zip(*each_round, strict=True):
        U, values, Vt = np.linalg.svd(cross + pull, full_matrices=False)
        values /= np.sum(values**4) ** 0.25
        for _ in range(round(steps)):
            values = 1.5 * values - 0.5 * values**3
        wanted = wa * (classes @ ratios)
        plan = softmax(sharpness * normalize(b @ (U * values) @ Vt) @ a.T + potentials + np.log(wanted), axis=1)
        cross, received = (b.T * wb) @ plan @ a, wb @ plan
        potentials = firmness * (potentials - np.log(received / wanted))
        ratios = (received @ classes / shares + 0.02) ** freedom * base ** (1 - freedom)
        ratios /= ratios @ shares
    return cross, ratios, plan @ classes, received @ np.log(received / wanted)


@pytest.mark.parametrize(("n", "m", "ranks"), [(1, 3, (1, 1)), (37, 50, (5, 9)), (700, 530, (33, 20))])
@pytest.mark.parametrize("problems", [1, 3])
def test_the_core_aligns_as_a_dense_plan_does(n, m, ranks, problems):
    rng = np.random.default_rng(0)
    b, a = normalize(rng.normal(size=(n, ranks[0]))), normalize(rng.normal(size=(m, ranks[1])))
    clouds = b, rng.dirichlet([5] * n), a, rng.dirichlet([5] * m), rng.dirichlet([1] * 3, m), rng.normal(0, 0.01, ranks)
    starts = [(rng.normal(size=ranks), rng.uniform(0.5, 2, 3), 0.4) for _ in range(problems)]
    schedule = 4, 2.0, 5.0, 3.0, 9.0, 0.8
    one, two = (core.align(*map(np.float32, clouds), starts, schedule, threads) for threads in (1, 2))
    for found, again, start in zip(one, two, starts, strict=True):
        for part, same, expected in zip(found, again, plain_alignment(*clouds, *start, schedule), strict=True):
            assert_allclose(part, expected, atol=2e-4)
            assert_array_equal(part, same)
