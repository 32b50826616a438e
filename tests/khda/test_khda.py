import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from sshda import KHDA, Source
from sshda.datasets import load_digit_views
from sshda.domain import Domain
from sshda.khda import first_labels, planning
from sshda.khda.balance import Balance

import references
from contract import Contract
from problems import Problem, make_problem


class TestKHDA(Contract):
    estimator = KHDA()


class TestConjugateGradients(Contract):
    estimator = KHDA(solver="cg")


class TestNystrom(Contract):
    estimator = KHDA(solver="nystrom")


@pytest.fixture(params=["cholesky", "cg"])
def solver(request):
    return request.param


@pytest.fixture
def problem():
    return make_problem(classes=4, rows=55, noise=1.2)


def assert_literal(problem, solver, atol=1e-8, reference=None, **parameters):
    """`reference` holds the ways in which the model should depart from the paper's."""
    model = problem.fit(KHDA(**{"solver": solver, "laplacian": "auto" if reference else "scaled"} | parameters))
    parameters |= reference or {}
    exact = Source(problem.source.X.astype(float), problem.source.y)
    expected = {
        name: both[1] for name, both in references.khda(problem.X.astype(float), problem.y, exact, **parameters).items()
    }
    assert model.solver_ == model.source_solver_ == solver
    assert_allclose(model.expansion_(problem.X, 1), np.hstack(list(expected.values())), rtol=0, atol=atol)
    assert_allclose(model.decision_function(problem.X), np.max(list(expected.values()), axis=0), rtol=0, atol=atol)
    assert model.classifier_labels_.keys() == expected.keys()
    for name, scores in expected.items():
        assert_array_equal(model.classifier_labels_[name], np.where(problem.y < 0, scores.argmax(1), problem.y))


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"max_iter": 1},
        {"max_iter": 2},
        {"rho": 0},
        {"rho": 7, "sigma": 0.001},
        {"alignment": False},
        {"n_neighbors": 0},
        {"n_neighbors": 1},
        {"laplacian": "unscaled"},
        {"classifiers": ["h", "h_tilde"]},
        {"classifiers": ["h_star"]},
    ],
    ids=str,
)
def test_scores_equal_the_literal_solution(problem, solver, parameters):
    assert_literal(problem, solver, **parameters)


@pytest.mark.parametrize("seed", range(6))
def test_random_shapes_equal_the_literal_solution(solver, seed):
    classes, rows, source_rows, width = np.random.default_rng(seed).integers([3, 5, 2, 2], [20, 24, 14, 60])
    assert_literal(make_problem(classes, rows, 2, source_rows, width, noise=0.9, seed=seed), solver, max_iter=3)


@pytest.mark.parametrize("moving_rows", [1, 6])
def test_following_single_rows_equals_the_literal_solution(moving_rows, monkeypatch):
    """With room for one row in each class, later rounds go back to solving for whole classes."""
    monkeypatch.setattr(planning, "MOVING_ROWS", moving_rows)
    problem = make_problem(classes=planning.MANY_CLASSES, rows=8, noise=1.2)
    assert sum(problem.fit(KHDA()).history_["changed"][1:]) > 10
    assert_literal(problem, "cholesky")


def test_large_classes_loosen_the_rounds_but_not_the_result():
    problem = make_problem(classes=2, rows=700, noise=1.2)
    loose, tight = (problem.fit(KHDA(solver="cg", tol=tol)) for tol in (None, 1e-11))
    assert max(loose.history_["residual"]) > 1e-6
    assert_allclose(loose.decision_function(problem.X), tight.decision_function(problem.X), rtol=0, atol=1e-8)


def test_a_component_with_no_label(problem, solver):
    island = np.c_[np.zeros((30, 10)), 3 + np.random.default_rng(0).random((30, 4))]
    X = np.r_[np.c_[problem.X, np.zeros((220, 4))], island]
    assert not references.affinity(X, 10)[:220, 220:].any()
    assert_literal(problem._replace(X=X, y=np.r_[problem.y, np.full(30, -1)]), solver)


def test_empty_classes_are_skipped(problem, solver):
    in_source, in_target = problem.source.y != 0, (problem.truth != 1) | (problem.y == 1)
    source = Source(problem.source.X[in_source], problem.source.y[in_source])
    assert_literal(Problem(problem.X[in_target], problem.y[in_target], source, None), solver)
    assert_literal(problem._replace(y=problem.truth), solver)


def test_few_columns_are_joined_by_distance(solver):
    problem = make_problem(classes=4, width=3, source_width=2, noise=0.6)
    assert_literal(problem, solver, reference={"affinity": references.distance_affinity})


def test_unequal_label_counts_are_solved_with_their_weights(problem, solver):
    y = np.where((problem.truth == 0) & (np.arange(220) % 2 == 0), 0, problem.y)
    source = problem.source.take(np.flatnonzero((problem.source.y != 1) | (np.arange(48) < 20)))
    risks = []
    for domain in (Domain(source.X, source.y), Domain(problem.X, y)):
        balance = Balance.of(domain, 4, 1)
        risks.append(np.append(balance.risk(references.median(domain.X)), 0)[domain.y])
    costs = 0.5 / balance.svm_ridges(np.linalg.norm(problem.X) / 220**0.5)[y[y >= 0]]
    assert np.ptp(np.bincount(y[y >= 0], risks[1][y >= 0])) < 0.05 < np.ptp(costs)
    changed = problem._replace(y=y, source=source)
    assert_literal(changed, solver, reference={"risks": risks, "costs": costs}, laplacian="scaled")


def test_float32(problem, solver):
    source = Source(problem.source.X.astype(np.float32), problem.source.y)
    assert_literal(problem._replace(X=problem.X.astype(np.float32), source=source), solver, atol=2e-4)


def test_without_a_source_h_works_alone(problem, solver):
    expected = references.khda(problem.X, problem.y, problem.source, classifiers=["h"])["h"][1]
    assert_allclose(problem.fit(KHDA(solver=solver), source=None).decision_function(problem.X), expected, atol=1e-8)


def test_the_common_space_holds_the_scores_of_h_star(problem):
    model = problem.fit(KHDA(max_iter=30))
    on_source, on_target = references.khda(problem.X, problem.y, problem.source, max_iter=30)["h_star"]
    space = model._common_space(Domain(problem.X, problem.y), Domain(problem.source.X, problem.source.y))
    assert_allclose(np.vstack(space), np.r_[on_target, on_source], atol=1e-8)


def test_a_size_free_graph_weighs_what_it_does_at_the_reference_size():
    problem = make_problem(classes=2, rows=2000, noise=1.2)
    free = problem.fit(KHDA(laplacian="size_free", alignment=False), source=None)
    scaled = problem.fit(KHDA(laplacian="scaled", alignment=False, rho=0.5), source=None)
    assert_array_equal(free.expansion_.coefficients, scaled.expansion_.coefficients)


def test_the_graph_weighs_the_same_under_every_solver():
    problem = make_problem(classes=2, rows=1500, noise=1.2, width=5)
    for solver in ("cg", "nystrom"):
        default, free = (problem.fit(KHDA(solver=solver, laplacian=each, max_iter=1)) for each in ("auto", "size_free"))
        assert_array_equal(default.expansion_.coefficients, free.expansion_.coefficients)


def test_sigma_zero_is_the_limit(problem):
    scores = [problem.fit(KHDA(sigma=sigma, max_iter=1)).decision_function(problem.X) for sigma in (0, 1e-7)]
    assert_allclose(*scores, atol=0.02)


def test_nystrom_with_every_row_as_a_landmark_is_exact(problem):
    exact, nystrom = (problem.fit(KHDA(solver=each)) for each in ("cholesky", "nystrom"))
    assert_allclose(nystrom.decision_function(problem.X), exact.decision_function(problem.X), atol=1e-7)


def test_nystrom_keeps_only_its_landmarks_and_they_include_the_labelled_rows(problem):
    rows = problem.fit(KHDA(solver="nystrom", n_landmarks=40)).expansion_.rows
    assert len(rows) == 40
    assert {*map(tuple, problem.X[problem.y >= 0])} <= {*map(tuple, rows)}


@pytest.mark.parametrize("solver", ["cholesky", "cg", "nystrom"])
def test_thread_count_changes_no_bit(solver):
    problem = make_problem(classes=5, rows=260, noise=1.2)
    fits = [problem.fit(KHDA(solver=solver, n_jobs=threads, max_iter=3)) for threads in (1, 2, 7)]
    for other in fits[1:]:
        assert_array_equal(other.expansion_.coefficients, fits[0].expansion_.coefficients)


@pytest.mark.parametrize("solver", ["cholesky", "cg", "nystrom"])
def test_wide_sparse_rows_stay_sparse(problem, solver):
    wide = sp.hstack([sp.csr_array((220, 10**7)), sp.csr_array(problem.X)], format="csr")  # 18 GB if dense
    model, expected = problem.fit(KHDA(solver=solver), X=wide), problem.fit(KHDA(solver=solver))
    assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(wide), expected.predict_proba(problem.X), atol=1e-5)


def test_conjugate_gradients_report_their_steps_and_start_warm(problem):
    history = problem.fit(KHDA(solver="cg")).history_
    assert 0 < history["steps"][-1] < history["steps"][0]
    assert max(history["residual"]) <= 1e-6
    assert history["changed"][-1] == 0


def test_stopping_short_warns(problem):
    with pytest.warns(ConvergenceWarning, match="stopped after 1 steps"):
        problem.fit(KHDA(solver="cg", max_solver_steps=1))


def test_a_graph_that_nearly_falls_apart_is_still_solved():
    """Edges of weight 1e-7 leave B singular to float32, though its graph is connected."""
    rng = np.random.default_rng(0)
    X = np.kron(np.eye(30), np.ones((8, 2))) * (1 + rng.random((240, 60))) + 1e-7
    y = np.r_[0, np.full(238, -1), 1]
    single, double = (
        KHDA(solver="cholesky", max_iter=1, classifiers=["h"], alignment=False).fit(X.astype(kind), y, source=None)
        for kind in "fd"
    )
    assert_allclose(single.decision_function(X), double.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("most_rows", [0, 2000])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_first_labels_come_from_linear_svc(classes, most_rows, form, monkeypatch):
    monkeypatch.setattr(first_labels, "MOST_ROWS_FOR_GRAM", most_rows)
    X, y, _, _ = make_problem(classes, shots=8, noise=1.5)
    X = X / np.sqrt(np.mean(np.sum(X**2, axis=1)))
    expected = LinearSVC(tol=1e-10).fit(X[y >= 0], y[y >= 0]).decision_function(X)
    scores = first_labels.svm_scores(target := Domain(form(37 * X), y), Balance.of(target, classes, 2), 2)
    assert_allclose(scores[:, 1] if classes == 2 else scores, expected, atol=1e-3)


def test_beats_the_svm_on_real_digits():
    task = Problem(*load_digit_views())
    labeled = task.y >= 0
    svm = LinearSVC().fit(task.X[labeled] / 200, task.y[labeled])
    assert task.accuracy(task.fit(KHDA())) > svm.score(task.X[~labeled] / 200, task.truth[~labeled])


def test_progress(problem, capsys):
    problem.fit(KHDA(verbose=True))
    assert "KHDA" in capsys.readouterr().err


def test_unknown_classifier(problem):
    with pytest.raises(ValueError, match="classifiers must name"):
        problem.fit(KHDA(classifiers=["g"]))
