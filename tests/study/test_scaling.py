import os
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

from sshda import Source, scaling_study
from sshda.study import Point, Task
from sshda.study.scaling import sweeping
from sshda.study.scaling.sizes import Sampled, Synthetic
from sshda.study.variants import make_variant


@pytest.fixture
def fits(monkeypatch):
    """Stands in for the fresh process: a fit of n rows takes (n / 1000)² s, and is killed from 8,000 rows."""
    made = []

    def fit_apart(variant, recipe, threads, seconds, memory):
        made.append(rows := recipe.args[0]["target_rows"])
        return (Point("killed", message="Gone.") if rows >= 8000 else Point("done", (rows / 1000) ** 2, rows, 50)), None

    monkeypatch.setattr(sweeping, "fit_apart", fit_apart)
    return made


def test_whatever_a_fit_does_is_a_recorded_result():
    class Unruly(BaseEstimator):
        """Defined here, as in a notebook, where no other process can import it."""

        def __init__(self, action):
            self.action = action

        def fit(self, X, y, *, source):
            if self.action == "die":
                os._exit(1)
            if self.action == "raise":
                raise ArithmeticError("no")
            held = np.ones({"hold": 100, "grow": 900, "sleep": 0}[self.action] * 2**20, np.uint8)
            time.sleep(0.1 if self.action == "hold" else 600)
            self.transduction_ = np.arange(len(y)) % 10 * held[0]
            return self

    methods = {action: Unruly(action) for action in ("hold", "die", "raise", "grow")}
    study = scaling_study(methods, sweeps={"target_rows": [100]}, max_memory="800MiB")
    held, *others = (curve[100] for curve in study.points["target_rows"].values())
    assert (held.status, held.accuracy, held.mib) == ("done", 100, pytest.approx(100, abs=15))
    assert held.seconds >= 0.1
    assert [each.status for each in others] == ["killed", "failed", "out of memory"]
    assert study.failures == ["raise at 100 target rows: failed. ArithmeticError: no"]
    slow = scaling_study(Unruly("sleep"), sweeps={"target_rows": [100, 200]}, seconds=0.2)
    assert slow.to_frame()["status"].tolist() == ["out of time", "skipped"]


def test_an_input_that_is_large_and_slow_to_make_is_still_fitted():
    tasks, variant = Synthetic(3, 0), make_variant("nn1")
    make = tasks.recipe(tasks.base | {"target_rows": 100}, variant)

    def recipe():
        np.ballast = np.ones(400 * 2**20, np.uint8)
        time.sleep(1.5)
        return make()

    point, predicted = sweeping.fit_apart(variant, recipe, 1, 60, np.inf)
    assert (point.status, len(predicted)) == ("done", 70)
    assert point.mib < 100


def test_a_curve_ends_at_its_budget_and_resumes(fits, tmp_path):
    options = {"sweeps": {"target_rows": [4000, 1000, 2000, 8000, 9000]}, "checkpoint": tmp_path}
    study = scaling_study("nn1", seconds=10, **options)
    assert (fits, study.exponent("nn1"), study.exponent("NN1", "mib")) == (
        [1000, 2000],
        pytest.approx(2),
        pytest.approx(1),
    )
    for _ in range(2):
        study = scaling_study("nn1", seconds=100, **options)
    assert fits == [1000, 2000, 4000, 8000]
    assert [cell.text for cell in study.table().cells[0]] == ["1.00", "4.00", "16.0", "killed", "skipped", "2.0"]
    scaling_study("nn1", seconds=100, max_memory="9GiB", **options)
    scaling_study("nn1", seconds=1, shots=2, **options)
    assert fits[4:] == [8000, 1000, 2000]


def test_the_study_is_written_with_two_plots(fits, tmp_path):
    pytest.importorskip("matplotlib")
    methods = {"a": "nn1", "b": "svmt"}
    for name, rows in {"ended": [1000, 2000, 8000], "none done": [8000]}.items():
        page = scaling_study(methods, sweeps={"target_rows": rows}, seconds=99).write(tmp_path / name)
        assert "a at 8,000 target rows: killed" in page.read_text(encoding="utf-8")
        assert len(list((tmp_path / name / "scaling_plots").glob("*.pdf"))) == 2


@pytest.fixture(scope="module")
def task():
    rows, y = pd.DataFrame(np.arange(300.0)[:, None] + np.arange(6) / 10).add_prefix("f"), np.arange(300) % 5
    return Task(rows, np.where(np.arange(300) < 250, y, -1), Source(rows[:100], y[:100]))


@pytest.mark.parametrize("change", [{}, {"target_rows": 20}, {"source_rows": 5}, {"features": 2}, {"classes": 2}])
def test_samples_of_a_task_have_the_sizes_asked_for(task, change):
    tasks = Sampled(task, False, 3, 0)
    sizes = tasks.base | change
    sample, truth = tasks.recipe(sizes, make_variant("khda"))()
    X, y, source = sample.target.X, sample.target.y, sample.sources[0]
    share = sizes["classes"] / 5
    assert X.shape == (sizes["target_rows"] if share == 1 else 250 * share, sizes["features"])
    assert (len(source.y), len(set(source.y))) == (sizes["source_rows"] * share, sizes["classes"])
    assert np.bincount(y[y >= 0]).tolist() == [3] * sizes["classes"]
    assert (y[sample.test] == -1).all()
    assert truth.tolist() == (X[sample.test, 0].astype(int) % 5).tolist() != []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sweeps": "rows"}, "No size is named"),
        ({"sweeps": {"features": 3}}, "list of values"),
        ({"sweeps": {"target_rows": [100, 301]}}, "has 300 target_rows"),
        ({"sweeps": {"target_rows": [15]}}, "will not do"),
        ({"base": {"classes": 0}}, "at least 1"),
        ({"seconds": 0}, "positive"),
        ({"max_memory": "much"}, "max_memory must be"),
    ],
)
def test_bad_sizes_are_refused_before_any_fit(fits, task, options, message):
    with pytest.raises(ValueError, match=message):
        scaling_study("nn1", task, **options)
    assert not fits
