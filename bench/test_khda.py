"""KHDA beside the same model in NumPy, at the paper's sizes: `pytest bench/test_khda.py -s`."""

from functools import cache
from statistics import geometric_mean

import numpy as np
import pytest
from scipy.linalg import blas, lapack

from bench.measure import best_seconds
from bench.numpy_khda import numpy_khda
from bench.tasks import SIZES, synthetic
from sshda import KHDA


def floor(X, y, source):
    """What no direct method avoids: a symmetric product for each domain, and one factorisation."""
    blas.ssyrk(1, source.X.T, trans=1)
    gram = blas.ssyrk(1, X.T, trans=1)
    gram[np.diag_indices(len(X))] += 1
    lapack.spotrf(gram, overwrite_a=True, clean=False)


FITS = {
    "sshda": lambda X, y, source: KHDA().fit(X, y, source=source).transduction_,
    "numpy": numpy_khda,
    "floor": floor,
}


@cache
def task(size):
    return synthetic(*SIZES[size])[:3]


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize("size", SIZES)
def test_fit(benchmark, size, name):
    benchmark.group = size
    benchmark.pedantic(FITS[name], task(size), rounds=3, warmup_rounds=1)


@cache
def seconds(size):
    return {name: best_seconds(lambda fit=fit: fit(*task(size))) for name, fit in FITS.items()}


def test_beside_numpy():
    ratios = []
    for size in SIZES:
        ours, peer, least = seconds(size).values()
        same = np.mean(FITS["sshda"](*task(size)) == numpy_khda(*task(size)))
        ratios.append(peer / ours)
        print(
            f"\n| {size} | {ours:.3f} | {peer:.3f} | {peer / ours:.1f}× | {least:.3f} | {ours / least:.1f}× |", end=""
        )
        assert same >= 0.99
    assert min(ratios) >= 2
    assert geometric_mean(ratios) >= 3


@pytest.mark.parametrize(
    ("size", "most"),
    [
        pytest.param("office", 1.5, marks=pytest.mark.xfail(reason="much of so short a fit runs on one thread")),
        ("reuters", 1.5),
        pytest.param("food101", 2.5, marks=pytest.mark.xfail(reason="its solves cost more than the whole floor")),
        ("cifar8", 1.5),
    ],
)
def test_beside_the_floor(size, most):
    assert seconds(size)["sshda"] <= most * seconds(size)["floor"]
