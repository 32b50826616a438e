"""`sshda suggest`, the answers to it, and what `fit` says and writes beside the labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import beta

from sshda import KHDA, load
from sshda.io.output import write_table

pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")  # as pandas calls calamine

FIT = "fit --source source.csv --target target.csv --method khda --out labels.csv"


def table(name):
    options = {"dtype": {"id": str}}
    return pd.read_csv(name, **options) if name.endswith("csv") else pd.read_excel(name, engine="calamine", **options)


@pytest.mark.parametrize("name", ["answers.csv", "answers.xlsx", "answers.ods", "answers.parquet"])
@pytest.mark.parametrize("key", ["id", "row", "id without zeros"])
def test_answers_stand_for_the_target_s_own_labels(sshda, tables, name, key):
    target = tables[1]
    sshda(FIT)
    expected = Path("labels.csv").read_text()
    target.drop(columns="label").to_csv("target.csv", index=False)
    keys = {"id": target.id, "row": target.index + 1, "id without zeros": target.id.astype(int)}[key]
    answers = {key.split()[0]: keys.tolist()[::-1], "label": target.label.replace({np.nan: None}).tolist()[::-1]}
    write_table(name, answers)
    sshda(f"{FIT} --answers {name} --answers {name}")
    assert Path("labels.csv").read_text() == expected


def test_answers_that_do_not_fit_are_named(sshda, tables):
    target = tables[1]
    given, free = target[target.label == "ash"].id.iloc[0], target[target.label.isna()].id.iloc[0]
    for text, message in [
        (f"id,label\n{given},elm\n", f"({given}) is 'ash' in the target, but 'elm' in row 1 of a.csv"),
        (f"id,label\n{free},elm\n{free},oak\n", "is 'elm' in row 1 of a.csv, but 'oak' in row 2 of a.csv"),
        (f"id,label\n{free},elm\nx9,oak\n", "rows [2] have ids that do not fit the target: ['x9']"),
        ("row,label\n61,elm\n", "rows [1] have row numbers that do not fit"),
        ("id,row,label\n001,1,elm\n", "rows [1] have row numbers that do not fit"),
        ("name,label\nx,elm\n", "needs a column 'id' with the target's ids, or a column 'row'"),
        (f"id,label\n{free},Elm\n", "'Elm' is 'elm' in the source"),
    ]:
        Path("a.csv").write_text(text)
        sshda(f"{FIT} --answers a.csv", message)
    sshda(f"{FIT} --answers a.csv --out a.csv", "also an input")


def test_an_audit_is_random_held_out_and_exact(sshda, tables):
    target = tables[1]
    sshda("suggest --target target.csv --audit -n 20 --out audit.xlsx")
    audit = table("audit.xlsx")
    rows = pd.Index(target.id).get_indexer(audit.id)
    assert (list(audit), len(set(rows)), target.label[rows].count()) == (["id", "label"], 20, 0)

    sshda(FIT)
    guesses = table("labels.csv").label
    labels = [*guesses[rows[:15]], *["other"] * 5]
    audit.assign(label=labels).to_csv("audit.csv", index=False)
    low, high = 100 * beta.ppf([0.025, 0.975], [15, 16], [6, 5])
    assert f"75.0 % ({low:.1f} to {high:.1f})" in sshda(f"{FIT} --audit audit.csv").err
    assert table("labels.csv").label.equals(guesses)
    sshda("suggest --target target.csv --audit --out audit.csv", "may hold answers")


def test_probabilities_and_doubtful_rows(sshda, tables):
    sshda(f"{FIT} --save model --probabilities")
    full = table("labels.csv")
    assert list(full)[3:] == ["probability_ash", "probability_elm", "probability_oak"]
    assert_allclose(full.iloc[:, 3:], load("model").label_distributions_, atol=1e-4)
    sshda(f"{FIT} --min-confidence 1")
    cautious = table("labels.csv")
    assert cautious.label.isna().tolist() == (load("model").label_distributions_.max(axis=1) < 1).tolist()
    assert cautious.label.isna().any()
    assert cautious.guess.equals(full.label)


def test_names_ids_and_unlabelled_source_rows_reach_the_fit(sshda, tables, monkeypatch):
    source, target, _ = tables
    source.assign(id=range(36), label=source.label.mask(source.index == 0), size="big").to_csv(
        "source.csv", index=False
    )
    seen, fit = {}, KHDA.fit

    def spy(self, X, y, **options):
        seen.update(options, X=X)
        fit(self, X, y, **options).links_ = [["a first link", "a second"]]

    monkeypatch.setattr(KHDA, "fit", spy)
    printed = sshda(f"{FIT} --rename s0=t1").err
    assert (seen["X"].columns[0], seen["ids"].tolist()) == ("t0", target.id.tolist())
    assert (seen["source"].rename, seen["source"].ids[35], seen["source"].y[0]) == ({"s0": "t1"}, "35", None)
    assert "source.csv: size: categories\nsource.csv: a first link\nsource.csv: a second\n" in printed


def test_labels_under_another_heading_do_not_become_a_feature(sshda, tables):
    tables[1].rename(columns={"label": "tree"}).to_csv("target.csv", index=False)
    sshda("suggest --source source.csv --target target.csv --out next.csv", "'tree' holds the source's classes")
