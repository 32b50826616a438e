"""Real tables and files go through `fit --save` and `predict`, and get the labels that Python gives."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.io

from sshda import AutoHDA, Source

TABLES = "covertype defects dry_bean gas_drift heart income mice_protein nsl_kdd pancreas penguins satimage student"


def hidden(labels):
    labels = pd.Series(np.asarray(labels).astype(str))
    return labels.where(labels.groupby(labels).cumcount() < 3).to_numpy()


def check(sshda, fit, new, model, X):
    """`model` was fitted in Python on what the options `fit` name."""
    for line, expected in [
        (f"fit {fit} --save model", model.transduction_),
        (f"predict model {new}", model.predict(X)),
    ]:
        sshda(f"{line} --out out.parquet")
        assert pd.read_parquet("out.parquet").label.astype(str).tolist() == list(expected)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("ignore:No row of y is labelled")
@pytest.mark.parametrize("name", TABLES.split())
@pytest.mark.parametrize("order", [1, -1])
def test_tables(sshda, data, name, order):
    files = sorted((data / "tables" / name).iterdir())[::order]
    text = pd.read_csv(files[0], dtype=str, keep_default_na=False)
    y = hidden(text.label)
    text.assign(label=y).to_csv("target.csv", index=False)
    X, source = (
        pd.read_csv(file, dtype={"label": str}, float_precision="round_trip") for file in (files[0], files[-1])
    )
    X, source = X.drop(columns="label"), Source(source.drop(columns="label"), source.label)
    check(sshda, f"--source {files[-1]} --target target.csv", files[0], AutoHDA().fit(X, y, source=source), X)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "csv.xz"])
def test_a_table_in_other_formats(sshda, data, suffix):
    X = pd.read_csv(data / "tables" / "penguins" / "male.csv.gz")
    y = hidden(X.pop("label"))
    table = X.assign(label=y)
    {"xlsx": table.to_excel, "parquet": table.to_parquet, "csv.xz": table.to_csv}[suffix](f"t.{suffix}", index=False)
    check(sshda, f"--no-source --target t.{suffix}", f"t.{suffix}", AutoHDA().fit(X, y, source=None), X)


@pytest.mark.filterwarnings("ignore")  # AnnData's, of the file's older layout
@pytest.mark.parametrize("name", ["pbmc68k.h5ad", "glass.arff", "SNAREseq_atac_feat.npy", "matrix.mtx.gz"])
def test_other_files(sshda, data, name):
    path = data / "files" / name
    if name.endswith("h5ad"):
        X = anndata.read_h5ad(path)
        X.obs["label"] = y = hidden(X.obs.bulk_labels)
        X.write_h5ad("cells.h5ad")
        target = "cells.h5ad"
    elif name.endswith("arff"):
        head, body = path.read_text().split("@data\n")
        rows, labels = zip(*(line.rsplit(",", 1) for line in body.splitlines() if line[:1].isdigit()), strict=True)
        y, target = hidden([label.strip("'") for label in labels]), "glass.arff"
        X = pd.DataFrame([row.split(",") for row in rows], dtype=float).add_prefix("x")
        with open(target, "w") as file:
            cells = ["?" if pd.isna(label) else repr(label) for label in y]
            file.write(f"{head}@data\n" + "\n".join(map(",".join, zip(rows, cells, strict=True))))
    else:
        with_types = name.endswith("npy")
        X = np.load(path) if with_types else scipy.io.mmread(path).T.tocsr()
        y = hidden(
            (data / "files" / "SNAREseq_atac_types.txt").read_text().split() if with_types else np.arange(1107) % 3
        )
        pd.Series(y).fillna("NA").to_csv("labels.txt", index=False, header=False)
        target = f"{path} --label-file labels.txt"
    check(sshda, f"--no-source --target {target}", path, AutoHDA().fit(X, y, source=None), X)
