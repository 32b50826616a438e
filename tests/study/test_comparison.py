import subprocess
import sys

import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import config_context
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading
from study.toys import Spy, Trusting

from sshda import KHDA, Source, compare
from sshda.baselines import SVMt
from sshda.methods import METHODS, make_method
from sshda.model_selection import LabeledKFold
from sshda.study import TargetOnly, Task, ablations

from problems import make_problem


def run(problem, **options):
    arguments = {"X": problem.X, "y": problem.truth, "source": problem.source, "shots": 3, "trials": 3}
    return compare(**arguments | {"methods": ["khda", "svmt"]} | options)


def test_results_are_those_of_a_plain_loop_over_the_same_splits(problem, spy):
    result = run(problem, methods=[spy, "khda", "svmt"])
    scores = {
        method: np.array(
            [
                100 * np.mean((method().fit(X, y, source=s).transduction_ == problem.truth)[y < 0])
                for X, y, s in spy.calls
            ]
        )
        for method in (KHDA, SVMt)
    }
    assert result.accuracy("khda").mean == pytest.approx(scores[KHDA].mean())
    assert result.accuracy("KHDA").trial_error == pytest.approx(scores[KHDA].std(ddof=1) / 3**0.5)
    assert result.difference("khda", "svmt").mean == pytest.approx((scores[KHDA] - scores[SVMt]).mean())
    assert result.differences().rows == ["Spy", "KHDA"]
    assert result.times().cells[1][0].numbers["mean"] > 0


@pytest.mark.parametrize("kind", ["strings", "unsigned", "floats", "sparse", "frames"])
def test_the_form_of_the_input_does_not_matter(problem, kind):
    names = {"strings": np.array(list("abcd")), "unsigned": np.arange(4, dtype="u1"), "floats": np.arange(4.0)}
    rename = names.get(kind, np.arange(4)).__getitem__
    convert = (
        pytest.importorskip("pandas").DataFrame if kind == "frames" else sp.coo_array if kind == "sparse" else list
    )
    source = Source(convert(problem.source.X), rename(problem.source.y))
    changed = run(problem, X=convert(problem.X), y=rename(problem.truth), source=source, test_rows=9)
    assert changed.table().to_csv() == run(problem, test_rows=9).table().to_csv()


def test_default_shots_are_those_that_the_labels_allow(problem):
    assert run(problem, shots=None, methods="nn1").shots == [1, 3, 5]
    assert run(problem, y=problem.y, shots=None, methods="nn1").shots == [1]


@pytest.mark.parametrize("routing", [False, True])
def test_pipelines_and_searches_receive_the_source(problem, routing):
    search = GridSearchCV(KHDA(), {"rho": [1.0]}, cv=LabeledKFold(2))
    with config_context(enable_metadata_routing=routing):
        result = run(problem, methods={"scaled": make_pipeline(StandardScaler(), KHDA()), "searched": search}, trials=2)
    assert not result.failures
    assert result.accuracy("scaled") == run(problem, X=StandardScaler().fit_transform(problem.X), trials=2).accuracy(
        "khda"
    )
    assert result.accuracy("searched").mean == pytest.approx(run(problem, trials=2).accuracy("khda").mean, abs=2)


def test_a_step_that_works_in_place_changes_no_one_elses_rows(problem):
    X = problem.X.copy()
    run(problem, X=X, methods=make_pipeline(StandardScaler(copy=False), SVMt()))
    np.testing.assert_array_equal(X, problem.X)


def test_scikit_learns_classifiers_compete_on_string_labels(problem):
    methods = [KNeighborsClassifier(1, metric="cosine"), LabelSpreading(kernel="knn"), "nn1"]
    result = run(problem, y=problem.truth.astype(str), source=None, methods=methods)
    assert result.accuracy("KNeighborsClassifier") == result.accuracy("nn1")
    assert result.accuracy("LabelSpreading").mean > 40


def test_a_sweep_changes_one_parameter_at_a_time_where_it_exists(problem):
    result = run(problem, sweep={"rho": np.array([0.1, 10]), "svmt.C": [0.01]})
    assert result.methods == ["KHDA", "SVMt", "KHDA, rho=0.1", "KHDA, rho=10.0", "SVMt, C=0.01"]
    assert result.accuracy("KHDA, rho=10.0") == run(problem, methods=KHDA(rho=10)).accuracy("khda")


def test_table_6_is_one_call(problem):
    methods = ablations(KHDA(max_iter=3))
    result = run(problem, methods=methods, trials=2)
    assert (len(result.methods), result.failures) == (11, [])
    assert {each.max_iter for each in methods.values()} == {3}
    assert result.accuracy("h alone") == run(problem, methods={"h": TargetOnly(methods["KHDA"])}, trials=2).accuracy(
        "h"
    )
    with pytest.raises(ValueError, match="not of SVMt"):
        ablations("svmt")


def test_table_7_is_one_call(problem):
    pytest.importorskip("torch")
    result = run(problem, methods=ablations(make_method("jmea", max_iter=10)), trials=1)
    assert (len(result.methods), result.failures) == (8, [])


def test_variants_of_one_method_get_distinct_names(problem, spy):
    result = run(problem, methods=[Spy(1), Spy(2), TargetOnly(spy)], trials=1)
    assert result.methods == ["Spy(option=1)", "Spy(option=2)", "Spy, no source"]
    assert [source is None for _, _, source in spy.calls] == [False, False, True]
    assert "nan" not in str(result)


def test_several_tasks_make_one_table_with_their_mean(problem):
    other = make_problem(seed=1, noise=1)
    tasks = {name: Task(each.X, each.truth, each.source) for name, each in {"a": problem, "b": other}.items()}
    result = compare(tasks, methods=["svmt"], shots=[3, 1], trials=3)
    assert result.accuracy("svmt", 3, "b") == run(other).accuracy("svmt")
    table = result.table()
    assert table.columns[:3] == ["a, 1 per class", "b, 1 per class", "mean of tasks, 1 per class"]
    first, second, mean = (cell.numbers["mean"] for cell in table.cells[0][:3])
    assert mean == pytest.approx((first + second) / 2)
    with pytest.raises(ValueError, match="Choose shots from"):
        result.accuracy("svmt", 3)


def test_a_failed_fit_loses_nothing_else_and_is_shown(problem, spy):
    spy.faults[2] = MemoryError("too\nbig")
    result = run(problem, methods={"spy": spy, "SVMt": "svmt", "bad": KHDA(rho=-1)})
    assert result.failures[0] == "spy failed in 1 of 3 fits. MemoryError: too big"
    assert result.accuracy("svmt") == run(problem).accuracy("svmt")
    assert result.difference("spy", "svmt").trials == 2
    assert result.table().cells[0][0].text.endswith("[2 of 3]")
    assert result.table().cells[2][0].text == "failed"
    with pytest.raises(RuntimeError, match=r"Every fit failed.*rho"):
        run(problem, methods=KHDA(rho=-1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shots": 20}, "at most 19"),
        ({"shots": 0}, "shots` must be"),
        ({"shots": "1,3"}, "shots` must be"),
        ({"shots": []}, "shots` is empty"),
        ({"trials": 2.5}, "trials` must be"),
        ({"random_state": None}, "random_state` must be"),
        ({"methods": ["khad"]}, "No method is named"),
        ({"methods": [KHDA]}, "such as KHDA()"),
        ({"methods": ["khda", "KHDA"]}, "more than once"),
        ({"methods": []}, "methods is empty"),
        ({"sweep": {"rh": [1]}}, "such a parameter"),
        ({"sweep": {"rho": 1}}, "list of values"),
        ({"source": (np.eye(2), [0, 1])}, "source must be"),
        ({"y": [0, 1]}, "lengths"),
        ({"X": {"a": 1}}, "must each be"),
    ],
)
def test_bad_input_is_refused_before_any_fit(problem, spy, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run(problem, **{"methods": [spy, "khda"]} | options)
    assert not spy.calls


def test_forgetting_the_source_is_an_error(problem):
    with pytest.raises(TypeError, match="needs source"):
        compare(problem.X, problem.truth)


def test_worker_processes_give_the_same_table(problem):
    assert run(problem, n_jobs=2).table().to_csv() == run(problem).table().to_csv()


def test_a_dask_cluster_gives_the_same_table_and_resumes(problem, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    methods = ["khda", "svmt", Trusting(noise="fails")]
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            **local,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        with joblib.parallel_config("dask"):
            result = run(problem, methods=methods, checkpoint=tmp_path)
        assert all(client.run(lambda: "sshda.study.trials" in sys.modules).values())
    assert result.table().to_csv() == run(problem, methods=methods).table().to_csv()
    assert result.times().to_csv() == run(problem, methods=methods, checkpoint=tmp_path).times().to_csv()


@pytest.mark.parametrize("name", METHODS)
def test_every_registered_name_makes_its_method(name):
    if name in ("jmea", "tnt", "stn", "ssan"):
        pytest.importorskip("torch")
    assert type(make_method(name.upper(), n_jobs=1)).__name__.lower() == name
    with pytest.raises(ValueError, match="has no parameter 'nope'"):
        make_method(name, nope=1)


def test_names_import_nothing_heavy_and_studies_import_no_plotting():
    script = (
        "import sys, sshda.methods; assert not {'numpy', 'sklearn'} & set(sys.modules);"
        "from sshda.study import *; assert not {'matplotlib', 'torch'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
