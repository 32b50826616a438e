"""The planner, recomputed tiles and the approximate graph."""

import re

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from sshda import KHDA
from sshda.domain import Domain
from sshda.khda.landmarks import sampled_bandwidth
from sshda.khda.planning import Plan, Workload
from sshda.numerics import search
from sshda.pairwise import nearest_neighbors

import references
from problems import make_problem


def workload(n, classes=10, width=128):
    return Workload(Domain(np.broadcast_to(np.float32(0), (n, width)), np.broadcast_to(0, n)), classes, 10, 10, None, 2)


@pytest.fixture
def sixteen_gib(monkeypatch):
    monkeypatch.setattr("sshda.runtime.memory.available_memory", lambda: 2**34)


@pytest.mark.parametrize(
    ("n", "classes", "max_memory", "solver"),
    [
        (500, 10, None, "cholesky"),
        (3000, 100, None, "cholesky"),
        (3000, 100, "120MiB", "cg"),
        (20_000, 10, None, "cg"),
        (200_000, 10, None, "nystrom"),
        (200_000, 10, "1GiB", "nystrom"),
        (1_000_000, 10, None, "nystrom"),
    ],
)
def test_auto_stays_exact_while_that_is_affordable(sixteen_gib, n, classes, max_memory, solver):
    assert workload(n, classes).plan("auto", max_memory, "X").solver == solver


@pytest.mark.parametrize(("solver", "max_memory"), [("cholesky", None), ("auto", "1.1GiB"), ("cg", "1MiB")])
def test_every_setting_that_a_refusal_names_works(monkeypatch, sixteen_gib, solver, max_memory):
    large = workload(400_000)
    with pytest.raises(MemoryError, match=r"400,000 rows of X needs about .* is available") as refusal:
        large.plan(solver, max_memory, "X")
    monkeypatch.setattr("sshda.runtime.memory.available_memory", lambda: 2**50)
    for option in str(refusal.value).split("Use ")[1].split(", or "):
        named = dict(re.findall(r"(\w+)='?([\w.]+(?: [GM]iB)?)", option))
        retry = Workload(large.domain, 10, 10, 10, int(named.get("n_landmarks", 0)) or None, 2)
        assert retry.plan(named.get("solver", solver), named.get("max_memory", max_memory), "X")


def test_a_tight_budget_keeps_fewer_tiles(sixteen_gib):
    kept = [workload(20_000).plan("cg", cap, "X").kept_tiles for cap in ("300MiB", "800MiB", None)]
    assert kept[0] < kept[1] < kept[2] == 105 * 106 // 2


def test_recomputed_tiles_give_the_same_bits(monkeypatch):
    problem, fits = make_problem(classes=4, rows=200, noise=1.2), []
    for kept in (15, 7, 0):
        monkeypatch.setattr(Workload, "plan", lambda *_, kept=kept: Plan("cg", kept, 48))
        fits.append(problem.fit(KHDA(max_iter=2)))
    for other in fits[1:]:
        assert_array_equal(other.expansion_.coefficients, fits[0].expansion_.coefficients)


def test_cholesky_in_several_groups_equals_conjugate_gradients():
    problem = make_problem(classes=4, rows=600, noise=1.2)
    direct, iterative = (problem.fit(KHDA(solver=solver, max_iter=1)) for solver in ("cholesky", "cg"))
    assert direct.solver_ == "cholesky"
    assert_allclose(direct.decision_function(problem.X), iterative.decision_function(problem.X), atol=1e-8)


@pytest.fixture
def small_cells(monkeypatch):
    monkeypatch.setattr(search, "CELL_SIZE", 64)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_approximate_neighbours_are_mostly_the_true_ones(small_cells, form):
    X = make_problem(classes=10, rows=300, noise=1).X
    found, similarities = search.approximate_neighbors(form(X), 10, np.random.default_rng(0), 2)
    assert (found[:, :, None] == nearest_neighbors(X)[0][:, None]).any(axis=1).mean() > 0.97
    assert_allclose(similarities, np.take_along_axis(references.cosines(X, X), found, 1), atol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("unit", [1, 1e-25])
def test_approximate_distances_are_comparable_between_cells_of_any_scale(small_cells, form, unit):
    X = make_problem(classes=10, rows=300, noise=1, width=4).X * np.geomspace(0.1, 10, 3000)[:, None]
    rows = form(np.float32(unit * X))
    found, distances = search.approximate_neighbors(rows, 5, np.random.default_rng(0), 2, "euclidean", 10 * unit)
    assert (found[:, :, None] == nearest_neighbors(X, 5, metric="euclidean")[0][:, None]).any(axis=1).mean() > 0.97
    assert_allclose(distances / unit, np.linalg.norm(X[found] - X[:, None], axis=2), rtol=1e-2)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_nearly_all_rows_equal(small_cells, form):
    X = np.zeros((30_000, 3))
    X[17] = 3, 0, 4
    assert sampled_bandwidth(form(X), np.random.default_rng(0), 1) == pytest.approx(5)
    assert (search.approximate_neighbors(form(X), 3, np.random.default_rng(0), 2)[0] >= 0).all()


def test_a_large_source_gets_its_own_solver(monkeypatch):
    monkeypatch.setattr("sshda.khda.planning.AFFORDABLE_WORK", 0)
    problem = make_problem(source_rows=20_000)
    model = problem.fit(KHDA(n_landmarks=64))
    assert (model.solver_, model.source_solver_) == ("cholesky", "nystrom")
    assert problem.accuracy(model) > 0.9
