"""No comparison method but SHFA and the neural ones takes longer than 20 fits of KHDA.

pytest bench/test_baselines.py
"""

import timeit
from functools import cache

import pytest

from bench.tasks import SIZES, accuracy, synthetic
from sshda.methods import make_method

MOST_KHDA_FITS = 20


@cache
def problem(size):
    return synthetic(*SIZES[size])


def fit(method, split):
    return make_method(method).fit(split.X, split.y, source=split.source)


@cache
def khda_seconds(size):
    return min(timeit.repeat(lambda: fit("khda", problem(size)), number=1, repeat=15))


@pytest.mark.parametrize("method", ["nn1", "svmt", "hfa", "dama", "gjda", "cdls", "dacom", "sgw", "cdspp"])
@pytest.mark.parametrize("size", ["office", "reuters"])
def test_fit_takes_at_most_20_khda_fits(benchmark, size, method):
    benchmark.group = size
    model = benchmark.pedantic(fit, (method, problem(size)), rounds=5, warmup_rounds=1)
    fits = benchmark.stats.stats.min / khda_seconds(size)
    benchmark.extra_info |= {"khda_fits": fits, "accuracy": accuracy(model.transduction_, problem(size))}
    print(f"{method} at the {size} size: {fits:.1f} KHDA fits")
    assert fits <= MOST_KHDA_FITS
