import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_allclose
from sklearn.datasets import dump_svmlight_file

from sshda import KHDA, Source, load

from problems import make_problem

FIT = "fit --source source.csv --target target.csv --method khda --out labels.csv"


def output(name="labels.csv"):
    return pd.read_csv(name, dtype={"id": str, "label": str}, keep_default_na=False)


def relabel(tables, source_names, target_names, marker=""):
    for frame, names, file in zip(tables, (source_names, target_names), ("source.csv", "target.csv"), strict=False):
        labels = frame.label.map(dict(zip(("ash", "elm", "oak"), names, strict=True))).fillna(marker)
        frame.assign(label=labels).to_csv(file, index=False)


def test_fit_gives_what_python_gives(sshda, tables):
    source, target, _ = tables
    sshda(f"{FIT} --set rho=2 --set solver=cg --save model")
    model = KHDA(rho=2, solver="cg").fit(
        target.iloc[:, 1:-1], target.label, source=Source(source.iloc[:, :-1], source.label)
    )
    assert list(output()) == ["id", "label", "confidence"]
    assert (output().id.tolist(), output().label.tolist()) == (target.id.tolist(), model.transduction_.tolist())
    assert_allclose(output().confidence, model.label_distributions_.max(axis=1), atol=1e-4)
    assert_allclose(
        load("model").predict_proba(target.iloc[:, 1:-1]), model.predict_proba(target.iloc[:, 1:-1]), atol=1e-4
    )


def test_the_default_method_with_two_sources(sshda, tables):
    printed = sshda("fit --source source.csv --source source.csv --target target.csv --out labels.csv")
    assert "AutoHDA labelled 51 rows" in printed.err
    assert np.mean(output().label == tables[2]) > 0.9


def test_predict_matches_columns_by_name_and_remembers_the_ids(sshda, tables):
    target = tables[1].rename(columns={"id": "name"})
    target.to_csv("target.csv", index=False)
    sshda(f"{FIT} --id name --save model")
    target.iloc[::-1, ::-1].drop(columns="label").assign(note="new").to_parquet("new.parquet")
    sshda("predict model new.parquet --out new.csv")
    unlabeled = target.label.isna().to_numpy()
    assert output("new.csv")[::-1][unlabeled].to_numpy().tolist() == output()[unlabeled].to_numpy().tolist()

    target.iloc[:1, 1:].to_csv("one.csv", index=False)
    header, row = sshda("predict model one.csv --out -").out.splitlines()
    assert (header, row.split(",")[0]) == ("label,confidence", tables[2][0])
    target.drop(columns="t3").to_csv("new.csv")
    sshda("predict model new.csv --out -", "not here: ['t3']")


@pytest.mark.parametrize(
    ("source", "target", "marker", "options", "names"),
    [
        (["1.0", "2.0", "3.0"], ["1", "2", "3"], "-1", [], ["1", "2", "3"]),
        (["01", "1", "=x"], ["01", "1", "=x"], "NA", [], ["01", "1", "'=x"]),
        (["-1", "0", "1"], ["-1", "0", "1"], "", ["--unlabeled", ""], ["-1", "0", "1"]),
        (["1", "2", "3"], ["1", "2", "3"], "0", ["--unlabeled", "0"], ["1", "2", "3"]),
    ],
)
def test_spellings_of_labels(sshda, tables, source, target, marker, options, names):
    relabel(tables, source, target, marker)
    sshda([*FIT.split(), *options])
    assert (
        np.mean(output().label == pd.Series(tables[2]).map(dict(zip(("ash", "elm", "oak"), names, strict=True)))) > 0.9
    )


@pytest.mark.parametrize(
    ("source", "target", "marker", "message"),
    [
        ("abc", "abc", "unknown", "--unlabeled unknown"),
        ("123", "123", "0", "--unlabeled 0"),
        ("abc", "aBc", "", "'B' is 'b' in the source"),
        ("012", "123", "", "count from 1, the source's from 0"),
        ("abc", "123", "", "are not the source's"),
        ("abc", ["", "", ""], "", "No row is labelled"),
        (["-1", "0", "1"], ["-1", "0", "1"], "", "If -1 or NA is one of your classes"),
    ],
)
def test_slips_in_labels_stop_the_fit(sshda, tables, source, target, marker, message):
    relabel(tables, source, target, marker)
    sshda(FIT, message)
    assert not Path("labels.csv").exists()


def test_a_class_that_one_file_lacks_is_a_warning(sshda, tables):
    relabel(tables, ["1", "2", "other"], "124")
    printed = sshda(f"{FIT} --quiet").err.splitlines()
    assert [line.split(": ")[1] for line in printed] == ["warning", "warning"]
    assert set(output().label) == set("124")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out ./target.csv", "also an input"),
        ("--out hard.csv", "also an input"),
        ("--save source.csv", "also an input"),
        ("--save labels.csv", "also another output"),
        ("--save nowhere/model", "does not exist"),
        ("--out .", "is a folder"),
        ("--target absent.csv", "absent.csv: No such file"),
        ("--label class", "No column is named 'class'"),
        ("--ignore t11", "no file has such a column. Did you mean 't1'?"),
        ("--source-label class", "Name the column of labels with --source-label"),
        ("--rename s9=t0", "'s9', which is no source's feature"),
        ("--rename s0=t10", "'t10', which is not among the columns"),
        ("--out labels.json", "That format is not written"),
        ("--novelty", "KHDA does not score novelty"),
        ("--set rh=2", "no parameter 'rh'"),
        ("--set rho=-2", "'rho' parameter"),
    ],
)
def test_errors_change_no_file(sshda, tables, options, message):
    os.link("target.csv", "hard.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    sshda(f"{FIT} {options}", message)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_full_disk_leaves_the_old_labels(sshda, tables, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    Path("labels.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    sshda(FIT, "No space left on device")
    assert (Path("labels.csv").read_text(), len(os.listdir())) == ("old", 3)


@pytest.mark.skipif(sys.platform == "win32", reason="no such device")
def test_only_a_model_is_wanted(sshda, tables):
    sshda(f"{FIT} --out {os.devnull} --save model")
    assert load("model").classes_.tolist() == ["ash", "elm", "oak"]


def test_a_whole_task_in_one_matlab_file(sshda, tables):
    X, y, source, truth = make_problem()
    variables = {"S": source.X, "S_Label": source.y, "T": X[y >= 0], "T_Label": y[y >= 0]}
    scipy.io.savemat("task.mat", variables | {"Ttest": X[y < 0], "Ttest_Label": (truth[y < 0] + 1) % 3})
    printed = sshda("fit --source task.mat --target task.mat --method khda --out labels.csv --save model")
    assert "51 held-out labels: 0.0 %" in printed.err  # the wrong labels never reached the fit
    sshda("predict model task.mat --variables Ttest --out new.csv")
    assert output("new.csv").label.tolist() == output().label[9:].tolist()
    sshda("predict model task.mat --variables S --out new.csv", "7 features, not the model's 10")


def test_svmlight_indices_do_not_shift_between_files(sshda, tables):
    X, y, source, _ = make_problem()
    new = X * (np.arange(10) % 9 > 0)  # neither the first index nor the last occurs
    for name, rows, labels in [("s.svm", source.X, source.y), ("t.svm", X, y), ("new.svm", new, y)]:
        dump_svmlight_file(rows, labels, name, zero_based=True)
    sshda("fit --source s.svm --target t.svm --method khda --out labels.csv --save model")
    sshda("predict model new.svm --out new.csv")
    assert_allclose(output("new.csv").confidence, load("model").predict_proba(new).max(axis=1), atol=1e-4)


def test_an_index_of_dates_and_a_column_of_nulls(sshda, tables):
    target = tables[1].drop(columns="id").set_index(pd.date_range("2024-01-01", periods=60))
    target.assign(label=None).to_parquet("target.parquet")
    target.reset_index(drop=True).assign(row=range(1, 61))[["row", "label"]].to_csv("answers.csv", index=False)
    sshda(f"{FIT} --target target.parquet --answers answers.csv")
    assert output().id[1].startswith("2024-01-02")
