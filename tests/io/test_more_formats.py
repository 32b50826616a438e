"""Workbooks, ARFF, h5ad, and bare matrices with their labels in a second file."""

import gzip
from datetime import datetime

import anndata
import numpy as np
import odswriter
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
import xlsxwriter
from numpy.testing import assert_array_equal

from sshda.domain import dense
from sshda.io import read
from sshda.tables.fitting import encode_table

X = np.array([[0, 1.5, 0], [2, 0, 0], [0, 0, 3], [4, 5, 0]])
LABELS = ["B cell", None, "T, naive", None]


def write_workbook(path, **sheets):
    if path.suffix == ".ods":
        with open(path, "wb") as file, odswriter.writer(file) as book:
            for name, rows in sheets.items():
                book.new_sheet(name).writerows(rows)
        return path
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


@pytest.mark.parametrize("name", ["book.xlsx", "book.ods"])
def test_workbooks(tmp_path, name):
    rows = [
        ["Doses, by visit"],
        [None],
        ["id", "dose", "day", "ok", "label"],
        ["007", 1.234, datetime(1970, 1, 2), True, 1],
        [8, "n/a", datetime(1970, 2, 1), False, None],
        [9, "0,766", datetime(1970, 1, 1, 12), True, 2],
    ]
    data = read(write_workbook(tmp_path / name, notes=[["Read me"]], visits=rows))
    assert encode_table(data.table).X.tolist() == [[1.234, 1, 1, 0], [1, 31, 0, 1], [0.766, 0.5, 1, 0]]
    assert (data.y.tolist(), data.ids.tolist()) == ([1, -1, 2], ["007", "8", "9"])

    path = write_workbook(tmp_path / name, first=rows, second=rows[:5])
    assert len(read(path, sheet="second").y) == 2
    with pytest.raises(ValueError, match=r"sheets \['first', 'second'\]. Choose one with `sheet`"):
        read(path)
    with pytest.raises(ValueError, match="No sheet is named 'third'"):
        read(path, sheet="third")


@pytest.mark.parametrize(
    "rows", ["1.5,'a b',1970-01-02,2,é\n?,c,?,1,?", "{0 1.5,1 'a b',2 1970-01-02,3 2,4 é}\n{0 ?,1 c,2 ?,4 ?}"]
)
def test_arff(tmp_path, rows):
    header = "% by hand\n@relation r\n@attribute 'x y' real\n@attribute note string\n"
    header += "@attribute day date 'yyyy-MM-dd'\n@attribute grade {1,2}\n@attribute kind {d,é}\n@data\n"
    (tmp_path / "t.arff").write_text(header + rows, "utf-8")
    data = read(tmp_path / "t.arff")
    expected = {"x y": [1.5, None], "note": ["a b", "c"], "day": ["1970-01-02", None], "grade": ["2", "1"]}
    assert (data.X.to_arrow().to_pydict(), data.y.tolist()) == (expected, ["é", None])
    assert encode_table(data.table).notes["grade"] == "categories"


@pytest.mark.parametrize("layout", [np.array, sp.csr_matrix, sp.csc_matrix])
def test_h5ad(tmp_path, layout):
    obs = pd.DataFrame({"type": pd.Categorical(LABELS), "donor": [7, 7, 8, 8]}, index=list("abcd"))
    parts = {"var": pd.DataFrame(index=["INS", "GCG", "SST"]), "layers": {"twice": 2 * X}, "obsm": {"X_pca": X[:, :2]}}
    anndata.AnnData(layout(X), obs, **parts).write_h5ad(path := tmp_path / "cells.h5ad")
    data = read(path, label="type")
    assert sp.issparse(data.X) == (layout is not np.array)
    assert_array_equal(dense(data.X), X)
    assert (data.y.tolist(), data.ids.tolist(), data.table.columns.tolist()) == (
        LABELS,
        list("abcd"),
        ["INS", "GCG", "SST"],
    )
    assert_array_equal(dense(read(path, label=None, columns=["SST", "INS"]).X), X[:, [2, 0]])
    assert_array_equal(read(path, label=None, variables="layers.twice", ignore="INS").X, 2 * X[:, 1:])
    assert read(path, label=None, variables="obsm.X_pca", id="donor").ids.tolist() == [7, 7, 8, 8]
    with pytest.raises(ValueError, match=r"No column of obs is named 'label'; there are \['type', 'donor'\]"):
        read(path)
    with pytest.raises(ValueError, match=r"Choose from \['X', 'layers.twice', 'obsm.X_pca'\]"):
        read(path, variables="counts")


@pytest.mark.parametrize("matrix", ["X.npy", "X.mtx", "columns.npy", "X.csv"])
@pytest.mark.parametrize(
    "text",
    [
        "B cell\n\nT, naive\n\n",
        'Label\r\n"B cell"\r\nNA\r\n"T, naive"\r\nNA',
        'n,label\n1,B cell\n2,\n3,"T, naive"\n4,\n',
    ],
)
def test_labels_from_a_second_file(tmp_path, matrix, text):
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "columns.npy", X.T)
    scipy.io.mmwrite(tmp_path / "X.mtx", sp.coo_array(X))
    pd.DataFrame(X, columns=list("abc")).to_csv(tmp_path / "X.csv", index=False)
    (tmp_path / "labels.txt").write_bytes(text.encode())
    data = read(tmp_path / matrix, label_file=tmp_path / "labels.txt")
    assert (dense(data.X).tolist(), data.y.tolist()) == (X.tolist(), LABELS)


def test_labels_that_do_not_fit(tmp_path):
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "y.npy", np.arange(5))
    with pytest.raises(ValueError, match=r"holds no labels.*`label_file`"):
        read(tmp_path / "X.npy")
    with pytest.raises(ValueError, match="It has 5 labels for the 4 rows"):
        read(tmp_path / "X.npy", label_file=tmp_path / "y.npy")
    (tmp_path / "X.csv").write_text("id,a\np,1\nq,2\n")
    (tmp_path / "y.csv").write_text("id,label\nq,1\np,2\n")
    with pytest.raises(ValueError, match="Its ids are not those of"):
        read(tmp_path / "X.csv", label_file=tmp_path / "y.csv")


def test_a_folder_from_cell_ranger(tmp_path):
    with gzip.open(tmp_path / "s1_matrix.mtx.gz", "wb") as file:
        scipy.io.mmwrite(file, sp.coo_array(X.T))
    (tmp_path / "s1_features.tsv.gz").write_bytes(gzip.compress(b"E1\tINS\tGene\nE2\tGCG\tGene\nE3\tSST\tGene\n"))
    (tmp_path / "s1_barcodes.tsv").write_text("a\nb\nc\nd\n")
    data = read(tmp_path / "s1_matrix.mtx.gz", label=None)
    assert (data.X.toarray().tolist(), data.columns, data.ids.tolist()) == (
        X.tolist(),
        ["INS", "GCG", "SST"],
        list("abcd"),
    )
