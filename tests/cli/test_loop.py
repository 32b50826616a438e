"""From no labels to a checked result, on the command line."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from sshda import AutoHDA, Source, load, suggest


def table(name):
    return pd.read_csv(name, dtype={"id": str})


def test_two_rounds_from_a_target_without_labels(sshda, tables):
    _, target, truth = tables
    X, y, answers = target.iloc[:, 1:-1], np.full(60, None), ""
    target.drop(columns="label").to_csv("target.csv", index=False)
    for name in ("first.csv", "second.csv"):
        sshda(f"suggest --target target.csv {answers} -n 4 --out {name}")
        asked, rows = table(name), suggest(X, y, 4)
        assert list(asked) == ["id", "guess", "confidence", "label"]
        assert (asked.id.tolist(), asked.label.count()) == (target.id[rows].tolist(), 0)
        if answers:
            assert asked.guess.tolist() == AutoHDA().fit(X, y, source=None).transduction_[rows].tolist()
        else:
            assert asked.guess.count() == 0
        y[rows] = truth[rows]
        asked.assign(label=y[rows]).to_csv(name, index=False)
        answers += f" --answers {name}"
    printed = sshda(f"fit --no-source --target target.csv {answers} --out labels.csv --save model").err
    assert np.mean(table("labels.csv").label == truth) > 0.9
    assert f"Estimated accuracy on the unlabelled rows: {100 * load('model').estimated_accuracy_.mean:.1f} %" in printed


def test_rows_without_ids_are_numbered(sshda, tables):
    source, target, _ = tables
    target.drop(columns="id").to_csv("target.csv", index=False)
    sshda("suggest --source source.csv --target target.csv -n 3 --out next.csv")
    rows = suggest(target.iloc[:, 1:-1], target.label, 3, source=Source(source.iloc[:, :-1], source.label))
    assert table("next.csv").row.tolist() == (rows + 1).tolist()


def test_shared_columns_label_a_target_without_labels(sshda, tables):
    _, target, truth = tables
    target.drop(columns="id").assign(label=truth)[::2].to_csv("source.csv", index=False)
    target.drop(columns="label")[1::2].to_csv("target.csv", index=False)
    printed = sshda("fit --source source.csv --target target.csv --out labels.csv --save model").err
    assert np.mean(table("labels.csv").label == truth[1::2]) > 0.9
    (links,) = load("model").links_
    assert links
    assert all(f"source.csv: {link}\n" in printed for link in links)


def test_a_novel_row_is_left_empty(sshda, tables):
    new = tables[1].iloc[:5, 1:-1].copy()
    new.iloc[0] = 50 * (-1) ** np.arange(10)
    new.to_csv("new.csv", index=False)
    sshda("fit --no-source --target target.csv --out labels.csv --save model")
    novelty = load("model").novelty(new)
    sshda(f"predict model new.csv --max-novelty {(novelty[0] + novelty[1:].max()) / 2} --out labels.csv")
    assert_allclose(table("labels.csv").novelty, novelty, atol=1e-4)
    assert table("labels.csv").label.isna().tolist() == [True] + [False] * 4


def test_a_wrong_label_is_named(sshda, tables):
    _, target, truth = tables
    labels = np.where(np.arange(60) < 40, truth, None)
    labels[7] = "ash" if truth[7] != "ash" else "elm"
    target.assign(label=labels).to_csv("target.csv", index=False)
    printed = sshda("fit --no-source --target target.csv --out labels.csv").err
    assert f"probably wrong: {labels[7]} in row 8 (053)" in printed
