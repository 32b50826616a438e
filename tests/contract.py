"""The tests that every estimator inherits: `class TestKHDA(Contract): estimator = KHDA()`."""

import multiprocessing
import pickle
import warnings
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info

from sshda import Source
from sshda.labels import read_labels
from sshda.model_selection import LabeledKFold

from problems import make_problem

SIZES = {"classes": 4, "rows": 15, "source_rows": 9}  # with fewer classes, AutoHDA could not trust their resemblances
MINUS_ONE = {"check_classifiers_classes": "it uses -1 as a class, and here -1 means unlabelled"}


def with_source(estimator):
    """A subclass of the estimator's class that makes up a source, since scikit-learn's checks pass none."""

    def fit(self, X, y):
        try:
            labels = np.repeat(np.unique(read_labels(y)[0]), 4)
        except ValueError:  # for the estimator to report
            labels = np.zeros(0)
        codes = np.unique(labels, return_inverse=True)[1]
        rows = np.random.default_rng(0).normal(size=(2, len(labels), 5))
        return base.fit(self, X, y, source=Source(rows[0][codes] + 0.2 * rows[1], labels))

    base, name = type(estimator), f"{type(estimator).__name__}WithSource"
    globals()[name] = type(name, (base,), {"fit": fit, "__module__": __name__})  # where pickle will look for it
    return globals()[name](**estimator.get_params(deep=False))


def arrays_in(value):
    if isinstance(value, np.ndarray) or sp.issparse(value):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from arrays_in(item)
    elif isinstance(value, dict) or hasattr(value, "__dict__"):
        yield from arrays_in(list((value if isinstance(value, dict) else vars(value)).values()))


class Contract:
    estimator = None
    ignores_source = False
    expected_failed_checks = None  # scikit-learn's checks that this method cannot pass, each with its reason

    @pytest.fixture
    def model(self):
        return clone(self.estimator)

    @pytest.fixture
    def problem(self):
        return make_problem(**SIZES)

    @pytest.fixture
    def fitted(self, problem):
        cls = type(self)
        if "_fitted" not in vars(cls):
            cls._fitted = problem.fit(clone(self.estimator))
        return cls._fitted

    def assert_sound(self, model, X):
        probabilities = model.predict_proba(X)
        assert probabilities.shape == (X.shape[0], len(model.classes_))
        assert np.isfinite(model.decision_function(X)).all()
        assert_allclose(probabilities.sum(axis=1), 1)
        assert_allclose(model.label_distributions_.sum(axis=1), 1)

    # What a fit gives

    def test_labels_the_target(self, fitted, problem):
        assert problem.accuracy(fitted) >= 0.9
        assert_array_equal(fitted.transduction_[problem.y >= 0], problem.y[problem.y >= 0])
        assert_array_equal(fitted.label_distributions_.argmax(axis=1), fitted.transduction_)

    def test_predicts_what_it_fitted(self, fitted, problem):
        unlabeled = problem.y == -1
        assert_array_equal(fitted.predict(problem.X)[unlabeled], fitted.transduction_[unlabeled])
        assert_array_equal(fitted.predict_proba(problem.X).argmax(axis=1), fitted.predict(problem.X))

    def test_is_deterministic(self, model, fitted, problem):
        assert_array_equal(problem.fit(model).decision_function(problem.X), fitted.decision_function(problem.X))

    def test_score_ignores_unlabelled_rows(self, fitted, problem):
        labeled = problem.y >= 0
        assert fitted.score(problem.X, problem.y) == np.mean((fitted.predict(problem.X) == problem.y)[labeled])

    def test_keeps_neither_the_source_nor_a_view_of_the_input(self, fitted, model, problem):
        problem.fit(model)
        for array in arrays_in(model):
            assert array.shape != problem.source.X.shape
            assert sp.issparse(array) or not np.shares_memory(array, problem.X)

    def test_source_is_required(self, model, problem):
        with pytest.raises(TypeError, match="source"):
            model.fit(problem.X, problem.y)
        with pytest.raises(TypeError, match=r"sshda\.Source"):
            problem.fit(model, source=(problem.source.X, problem.source.y))

    def test_the_source_reaches_the_scores(self, model, fitted, problem):
        """Otherwise the tests below could not see what a method does with it."""
        alone = problem.fit(model, source=None) if model._fits_without_source else None
        is_same = alone and np.array_equal(alone.decision_function(problem.X), fitted.decision_function(problem.X))
        assert bool(is_same) == self.ignores_source

    def test_without_a_source(self, model, problem):
        if model._fits_without_source:
            assert problem.accuracy(problem.fit(model, source=None)) >= 0.9
        else:
            with pytest.raises(ValueError, match="no target-only form"):
                problem.fit(model, source=None)

    # Labels

    @pytest.mark.parametrize(
        ("names", "wrap"),
        [
            ([3, 7, 42, 43, -1], np.array),
            ([3.0, 7.0, 42.0, 43.0, np.nan], np.array),
            (["a", "b", "c", "d", -1], list),
            (["a", "b", "c", "d", None], pd.Categorical),
            (["a", "b", "c", "d", pd.NA], lambda y: pd.Series(y, dtype="string")),
            ([3, 7, 42, 2**60 + 1, pd.NA], lambda y: pd.Series(y, dtype="Int64")),
        ],
    )
    def test_own_labels_come_back(self, model, fitted, problem, names, wrap):
        source = Source(problem.source.X, wrap([names[code] for code in problem.source.y]))
        problem.fit(model, y=wrap([names[code] for code in problem.y]), source=source)
        assert model.classes_.tolist() == names[:4]
        assert model.transduction_.tolist() == [names[code] for code in fitted.transduction_]

    def test_minus_one_as_a_class_or_a_string_is_explained(self, model, problem):
        with pytest.raises(ValueError, match="rename them to 0 and 1"):
            problem.fit(model, y=np.where(problem.truth == 0, -1, 1))
        with pytest.raises(ValueError, match="Mark unlabelled rows with None"):
            problem.fit(model, y=problem.y.astype(str))

    def test_a_class_that_the_source_lacks(self, model, problem):
        kept = problem.source.y != 2
        source = Source(problem.source.X[kept], problem.source.y[kept])
        if model._needs_every_class_in_source:
            with pytest.raises(ValueError, match=r"none of \[2\]"):
                problem.fit(model, source=source)
        else:
            assert problem.accuracy(problem.fit(model, source=source)) >= 0.9

    def test_a_class_that_the_target_lacks(self, model, problem):
        kept = problem.truth != 2
        with nullcontext() if model._uses_links else pytest.warns(UserWarning, match=r"labelled \[2\]"):
            problem.fit(model, X=problem.X[kept], y=problem.y[kept])
        assert np.mean(model.transduction_ == problem.truth[kept]) >= 0.9

    def test_ids_and_unlabelled_source_rows_are_taken(self, model, fitted, problem):
        X, y = problem.source.X, problem.source.y
        source = Source(np.r_[X, X[:9] + 0.1], np.r_[y, [-1] * 9], ids=np.arange(100, 145))
        problem.fit(model, source=source, ids=np.arange(60))
        assert problem.accuracy(model) >= 0.9
        if not model._uses_links:
            assert_array_equal(model.decision_function(problem.X), fitted.decision_function(problem.X))

    def test_bad_input_is_named_and_loses_nothing(self, fitted, problem):
        model = pickle.loads(pickle.dumps(fitted))
        X, y, Xs, ys = problem.X, problem.y, problem.source.X, problem.source.y
        for change, message in [
            ({"y": np.full_like(y, -1)}, "y has no labelled row"),
            ({"y": np.minimum(y, 0)}, "y labels only one class"),
            ({"y": y[1:]}, "X has 60 rows but y has 59"),
            ({"X": np.where(X > 3, -np.inf, X)}, "of X holds infinity in row"),
            ({"X": np.ones_like(X)}, "All rows of X are equal"),
            ({"source": Source(np.where(Xs > 3, np.inf, Xs), ys)}, "of source.X holds infinity"),
            ({"source": Source(Xs, ys[1:])}, "source.X has 36 rows but source.y has 35"),
            ({"ids": range(59)}, "X has 60 rows but ids has 59"),
            ({"source": Source(Xs, ys, ids=[1])}, "source.X has 36 rows but source.ids has 1"),
            ({"source": Source(Xs, ys.astype(str))}, "share no class"),
        ]:
            with pytest.raises(ValueError, match=message):
                problem.fit(model, **change)
        assert_array_equal(model.predict_proba(X), fitted.predict_proba(X))

    # Awkward data

    def test_no_unlabelled_row(self, model, problem):
        assert problem.fit(model, y=problem.truth).score(problem.X, problem.truth) >= 0.9

    def test_many_classes_with_one_label_each(self, model):
        problem = make_problem(classes=22, rows=3, shots=1, source_rows=2)
        self.assert_sound(problem.fit(model), problem.X)

    def test_fewer_rows_than_neighbours(self, model):
        problem = make_problem(classes=2, rows=2, shots=1, source_rows=2)
        self.assert_sound(problem.fit(model), problem.X)

    def test_a_class_with_no_unlabelled_row(self, model, problem):
        kept = (problem.truth != 1) | (problem.y == 1)
        self.assert_sound(problem.fit(model, X=problem.X[kept], y=problem.y[kept]), problem.X)

    def test_repeated_rows_a_zero_row_and_a_constant_column(self, model, problem):
        X = np.c_[problem.X, np.zeros(60)]
        X[np.flatnonzero(problem.y == -1)[:48]] = X[0]
        X[-1] = 0
        Xs = np.c_[problem.source.X, np.ones(36)]
        self.assert_sound(problem.fit(model, X=X, source=Source(Xs, problem.source.y)), X)

    @pytest.mark.parametrize("unit", [1e6, 1e-6])
    def test_units_do_not_matter(self, model, fitted, problem, unit):
        problem.fit(model, X=problem.X * unit, source=Source(problem.source.X / unit, problem.source.y))
        assert_array_equal(model.transduction_, fitted.transduction_)

    @pytest.mark.parametrize("form", [np.float32, np.asfortranarray, sp.csr_array, sp.coo_matrix, pd.DataFrame])
    def test_input_forms_give_the_same_labels(self, model, fitted, problem, form):
        problem.fit(model, X=form(problem.X), source=Source(form(problem.source.X), problem.source.y))
        assert_array_equal(model.transduction_, fitted.transduction_)
        assert_array_equal(model.predict(problem.X), fitted.predict(form(problem.X)))

    def test_a_table_with_text_and_gaps(self, model, problem):
        table = (
            pd.DataFrame(problem.X)
            .add_prefix("x")
            .assign(colour=np.array(["red", "blue", "green", "grey"])[problem.truth])
        )
        table.iloc[::11, [0, -1]] = None
        source = pd.DataFrame(problem.source.X).assign(kind=np.array(list("abcd"))[problem.source.y])
        assert problem.accuracy(problem.fit(model, X=table, source=Source(source, problem.source.y))) >= 0.9
        assert_array_equal(model.predict_proba(table.iloc[:, ::-1]), model.predict_proba(table))

    def test_uint8(self, model, problem):
        X = np.round(255 * (problem.X - problem.X.min()) / np.ptp(problem.X))
        expected = problem.fit(clone(model), X=X.astype(np.float32)).transduction_
        assert_array_equal(problem.fit(model, X=X.astype(np.uint8)).transduction_, expected)

    def test_read_only_memory_maps(self, model, fitted, problem, tmp_path):
        def mapped(name, array):
            np.save(tmp_path / name, array)
            return np.load(tmp_path / name, mmap_mode="r")

        source = Source(mapped("source.npy", problem.source.X), problem.source.y)
        problem.fit(model, X=mapped("target.npy", problem.X), source=source)
        assert_array_equal(model.transduction_, fitted.transduction_)

    def test_input_is_never_written(self, model, problem):
        problem.fit(model).predict(problem.X)
        for given, original in zip(arrays_in(problem), arrays_in(make_problem(**SIZES)), strict=True):
            assert_array_equal(given, original)

    def test_a_query_far_from_all_data(self, fitted, problem):
        self.assert_sound(fitted, np.r_[1e12 * problem.X[:3], 0 * problem.X[:1]])

    def test_one_row_alone(self, fitted, problem):
        alone = np.concatenate([fitted.decision_function(row[None]) for row in problem.X[:5]])
        assert_allclose(alone, fitted.decision_function(problem.X)[:5], rtol=1e-4, atol=1e-5)

    # Living in a pipeline

    def test_scikit_learn_checks(self, model):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            expected = MINUS_ONE | (self.expected_failed_checks or {})
            results = check_estimator(with_source(model), expected_failed_checks=expected, on_fail=None)
        assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}

    @pytest.mark.parametrize(("routing", "keyword"), [(False, "hda__source"), (True, "source")])
    def test_pipeline(self, model, problem, routing, keyword):
        with sklearn.config_context(enable_metadata_routing=routing):
            pipeline = Pipeline([("scale", StandardScaler()), ("hda", model)])
            pipeline.fit(problem.X, problem.y, **{keyword: problem.source})
            assert pipeline.score(problem.X, problem.truth) >= 0.9

    def test_grid_search_in_two_processes(self, model):
        problem = make_problem(
            **SIZES | {"source_rows": SIZES["rows"]}
        )  # as long as the target, and still not to be sliced
        search = GridSearchCV(model, {"n_jobs": [None]}, cv=LabeledKFold(2), scoring="accuracy", n_jobs=2)
        assert search.fit(problem.X, problem.y, source=problem.source).best_score_ >= 0.75

    def test_leaves_global_state_alone(self, model, fitted, problem):
        pools, seed = threadpool_info(), np.random.get_state()[1].copy()  # noqa: NPY002
        problem.fit(model.set_params(n_jobs=1))
        assert threadpool_info() == pools
        assert_array_equal(np.random.get_state()[1], seed)  # noqa: NPY002

    @pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
    @pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
    def test_fit_fork_fit(self, model, problem):
        problem.fit(model)
        child = multiprocessing.get_context("fork").Process(target=problem.fit, args=(model,))
        child.start()
        child.join(120)
        child.kill()
        assert child.exitcode == 0

    def test_ctrl_c_leaves_an_unfitted_model(self, model, problem, monkeypatch):
        def interrupted(*arguments):
            raise KeyboardInterrupt

        monkeypatch.setattr(type(model), "_temperature", interrupted)
        with pytest.raises(KeyboardInterrupt):
            problem.fit(model)
        assert not hasattr(model, "classes_")

    def test_a_huge_input_is_fitted_or_refused_with_advice(self, model, monkeypatch):
        """With 64 MiB left, 50,000 rows must not end in an allocation of n² numbers."""
        monkeypatch.setattr("sshda.runtime.memory.available_memory", lambda: 2**26)
        problem = make_problem(classes=2, rows=25_000, width=4)
        try:
            outcome = problem.accuracy(problem.fit(model)) >= 0.9
        except MemoryError as error:
            outcome = "is available. " in str(error)
        assert outcome
