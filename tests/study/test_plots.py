import io

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.manifold import trustworthiness
from study.toys import Trusting, make_world

from sshda import KHDA, compare, study, transfer_report
from sshda.baselines import NN1
from sshda.datasets import make_task
from sshda.study.spaces import CommonSpace

Figure = pytest.importorskip("matplotlib.figure").Figure


@pytest.fixture
def ax():
    """Axes that must render when the test ends."""
    figure = Figure()
    yield figure.add_subplot()
    figure.savefig(io.BytesIO(), format="svg")


@pytest.fixture(scope="module")
def result(problem):
    methods = {r"_$\broken$": "khda", "SVMt": "svmt"}
    sweep = {"rho": [10, 0.1, -1], "C": [100, 0.01, 1], "solver": ["cg", "cholesky"]}
    return compare(
        problem.X, problem.truth, source=problem.source, methods=methods, shots=[1, 3], trials=2, sweep=sweep
    )


def legend(ax):
    return [text.get_text().strip() for text in ax.get_legend().get_texts()]


def test_accuracy_has_a_curve_and_error_bars_for_each_method(result, ax):
    assert study.AccuracyDisplay(result).plot(ax).figure_ is ax.figure
    line, _, (bars,) = ax.containers[1]
    expected = [result.accuracy("svmt", shots) for shots in (1, 3)]
    np.testing.assert_allclose(list(line.get_ydata()), [each.mean for each in expected])
    np.testing.assert_allclose(
        [np.ptp(bar[:, 1]) / 2 for bar in bars.get_segments()], [e.standard_error for e in expected]
    )
    assert legend(ax) == [r"_\$\broken\$", "SVMt"]


def test_a_wide_sweep_is_sorted_on_a_log_axis(result, ax):
    study.SensitivityDisplay(result, "C").plot(ax)
    assert ax.get_xscale() == "log"
    assert list(ax.containers[1][0].get_ydata()) == [result.accuracy(f"SVMt, C={C}", 3).mean for C in (0.01, 1, 100)]
    with pytest.raises(ValueError, match="not 'gamma'"):
        study.SensitivityDisplay(result, "gamma")


@pytest.mark.parametrize(("parameter", "ticks"), [("solver", ["cg", "cholesky"]), ("rho", ["-1", "0.1", "10"])])
def test_other_sweeps_and_failed_points_are_drawn_by_name(result, ax, parameter, ticks):
    study.SensitivityDisplay(result, parameter).plot(ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == ticks


def test_the_report_shows_each_control(ax):
    X, y, source = make_world(0, True)
    report = transfer_report(X, y, source=source, method=Trusting(), trials=2)
    study.TransferDisplay(report).plot(ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == list(report.gains)
    assert [each[0].get_xdata()[0] for each in ax.containers] == [gain.mean for gain in report.gains.values()]


def test_convergence_draws_the_history(problem, ax):
    model = problem.fit(KHDA())
    study.ConvergenceDisplay.from_estimator(model, ax=ax)
    assert [list(line.get_ydata()) for line in ax.lines] == [model.history_["changed"]]
    with pytest.raises(ValueError, match="not 'loss'"):
        study.ConvergenceDisplay.from_estimator(model, "loss")
    with pytest.raises(ValueError, match="no history_"):
        study.ConvergenceDisplay.from_estimator(KHDA())


def test_the_common_space_shows_every_row(problem, ax):
    study.CommonSpaceDisplay.from_estimator(problem.fit(KHDA()), problem.X, problem.y, source=problem.source, ax=ax)
    assert [len(each.get_offsets()) for each in ax.collections[:6:2]] == [48, 68, 12]


def test_a_line_with_many_classes_and_no_unlabelled_row_is_drawn(ax):
    Z, codes = np.arange(3000.0)[:, None], np.arange(3000) % 30
    study.CommonSpaceDisplay(CommonSpace(Z, Z, codes, codes, codes >= 0, np.arange(30))).plot(ax)
    assert len(ax.collections[0].get_offsets()) == 2000
    assert len(legend(ax)) == 3


def test_twelve_methods_get_a_row_each(problem, ax):
    methods = {f"m{index}": "nn1" for index in range(12)}
    result = compare(problem.X, problem.truth, source=None, methods=methods, shots=[1, 3], trials=2)
    study.AccuracyDisplay(result).plot(ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == list(methods)
    assert list(ax.containers[1][0].get_xdata()) == [result.accuracy("m0", 3).mean] * 12
    assert legend(ax) == ["1 per class", "3 per class"]


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
def test_the_map_tells_four_kinds_of_row_apart(problem, ax, convert):
    model = problem.fit(KHDA())
    confidence, unlabeled = model.label_distributions_.max(axis=1), np.flatnonzero(problem.y < 0)
    cut, suggested = np.median(confidence[unlabeled]), unlabeled[[9, 2]]
    display = study.LabelMapDisplay.from_estimator(
        model, convert(problem.X), problem.y, suggested, min_confidence=cut, ax=ax
    )
    others = np.setdiff1d(unlabeled, suggested)
    expected = {
        "predicted": others[confidence[others] >= cut],
        "doubtful": others[confidence[others] < cut],
        "labelled": np.flatnonzero(problem.y >= 0),
        "suggested": np.sort(suggested),
    }
    drawn = {each.get_label(): each.get_offsets() for each in ax.collections}
    for kind, rows in expected.items():
        np.testing.assert_array_equal(drawn[kind], display.coordinates[rows])
    assert legend(ax)[2:5] == ["labelled (12)", "suggested (2)", "class 0"]
    assert trustworthiness(problem.X, display.coordinates) > 0.85


def test_a_large_map_keeps_its_labelled_and_suggested_rows(ax):
    X, y, _, _ = make_task(4000, 10, 4, 2)
    model = NN1().fit(X, y, source=None)
    display = study.LabelMapDisplay.from_estimator(model, X, y, [3999, 77], coordinates=X[:, :2], ax=ax)
    assert {*range(6), 77, 3999} < set(display.rows)
    assert len(display.rows) <= 1502
    np.testing.assert_array_equal(display.coordinates, X[display.rows, :2])
    for arguments, message in [
        ((X, y, [4000]), "from 0 to 3999"),
        ((X, y[::-1] * 0), "fitted on"),
        ((X[:9], y[:9]), "fitted on"),
    ]:
        with pytest.raises(ValueError, match=message):
            study.LabelMapDisplay.from_estimator(model, *arguments)
    with pytest.raises(ValueError, match="not fitted"):
        study.LabelMapDisplay.from_estimator(NN1(), X, y)
