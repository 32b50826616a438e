import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.preprocessing import normalize

from sshda.auto.scaling import choose_scaling, scalings
from sshda.domain import Domain, dense
from sshda.predictors.scaling import SignedRoots, UnitRows

rng = np.random.default_rng(0)
COUNTS = rng.poisson(rng.uniform(0.01, 2, 80) * rng.uniform(0.5, 2, (200, 1))).astype(float)
KINDS = {
    "counts": (COUNTS, True, True),
    "embeddings": (rng.normal(size=(200, 80)), False, True),
    "few proportions": (rng.dirichlet(np.ones(5), 200), True, False),
    "mixed units": (rng.uniform(size=(200, 40)) * np.geomspace(1e-2, 1e3, 40), False, False),
    "common offset": (rng.normal(50, 1, size=(200, 80)), False, False),
    "coordinates": (rng.uniform(0, 100, size=(200, 16)), False, False),
}


def fit_scaling(X):
    form = scalings(Domain(X, np.zeros(X.shape[0], int)))[0].form
    return form, form(X)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("form", [np.asarray, np.float32, sp.csr_array])
def test_each_kind_is_recognised_in_any_form(kind, form):
    X, root, directions = KINDS[kind]
    scaling, scaled = fit_scaling(form(X))
    assert (bool(scaling.find(SignedRoots)), bool(scaling.find(UnitRows))) == (root, directions)
    assert_allclose(dense(scaled), fit_scaling(X)[1], rtol=1e-4, atol=1e-5)


def test_counts_become_unit_roots():
    assert_allclose(fit_scaling(COUNTS)[1], normalize(np.sqrt(COUNTS)), rtol=1e-6)


def test_mixed_units_are_standardised_and_constant_columns_vanish():
    X = np.c_[KINDS["mixed units"][0], np.full(200, 0.1)]
    assert_allclose(fit_scaling(X)[1].std(axis=0), [1] * 40 + [0], rtol=1e-4)


def test_one_wild_column_cannot_drown_the_rest():
    X = rng.normal(size=(200, 400)) * np.r_[1e5, np.ones(399)]
    assert np.mean(fit_scaling(X)[1][:, 0] ** 2) < 0.25


def test_a_negative_value_in_a_new_row_keeps_its_sign():
    scaling, scaled = fit_scaling(COUNTS)
    assert_allclose(scaling(-COUNTS), -scaled)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("wild", [-9999, 1e12])
def test_a_wild_cell_leaves_the_other_rows_alone(kind, wild):
    X = KINDS[kind][0]
    spoilt = X.copy()
    spoilt[0, 0] = wild
    assert_allclose(fit_scaling(spoilt)[1][1:].std(axis=0), fit_scaling(X)[1][1:].std(axis=0), rtol=0.25)


def test_the_labels_say_whether_length_matters():
    y = np.arange(60) % 3
    noise = np.abs(np.random.default_rng(0).normal(size=(60, 64)))
    for X, keeps_length in [(noise * 2.0 ** y[:, None], True), (noise + np.eye(64)[y], False)]:
        candidates = scalings(Domain(X, y))
        assert (not candidates[choose_scaling(candidates, Domain(X, y))].form.find(UnitRows)) == keeps_length
