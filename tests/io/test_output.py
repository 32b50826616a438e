import csv
from random import Random

import numpy as np
import pandas as pd
import pytest

from sshda.io import output, write_labels
from sshda.io.output import check_format

pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")  # as pandas calls calamine


def test_text_stays_text(tmp_path):
    texts = ["=1+1", "+a", "-a", "@a", "-2", "01", 'a,"b"', "a\r=1"]
    write_labels(tmp_path / "out.csv", texts, [1] * 8, texts, "=id")
    with open(tmp_path / "out.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=id", "label", "confidence"]
    assert rows == [[text, text, "1.0000"] for text in ["'=1+1", "'+a", "'-a", "'@a", "-2", "01", 'a,"b"', "a\n=1"]]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.tsv"
    write_labels(path, ["a"], [0.5])
    with pytest.raises(ValueError, match="shorter"):
        write_labels(path, ["b", "c"], [0.5])
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "label\tconfidence\na\t0.5000\n")


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.csv.bz2", "a.csv.xz", "a.parquet", "a.xlsx", "a.ods"])
def test_the_name_gives_the_format(tmp_path, name):
    path, labels, ids = tmp_path / name, ["ü", None, "01"], ["007", "a b", "9007199254740993"]
    write_labels(path, labels, [0.5, 0.25, 1], ids)
    options = {"dtype": {"id": str, "label": str}}
    if "sv" in name:
        table = pd.read_csv(path, sep="\t" if "tsv" in name else ",", **options)
    else:
        table = pd.read_parquet(path) if "parquet" in name else pd.read_excel(path, engine="calamine", **options)
    assert table.replace({np.nan: None}).to_dict("list") == {"id": ids, "label": labels, "confidence": [0.5, 0.25, 1]}


@pytest.mark.parametrize("name", ["a.xlsx", "a.ods"])
def test_a_sheet_holds_no_formula_and_no_more_than_it_can(tmp_path, name):
    write_labels(tmp_path / name, ["=1+1", "{=1}", "a\x01"], [1] * 3)
    assert pd.read_excel(tmp_path / name, engine="calamine").label.tolist() == ["=1+1", "{=1}", "a\ufffd"]
    with pytest.raises(ValueError, match="A sheet cannot hold 1,048,576 rows"):
        check_format(tmp_path / name, 2**20)


@pytest.mark.parametrize("seed", range(5))
def test_a_column_is_written_as_its_cells_would_be(seed):
    random = Random(seed)
    for _ in range(300):
        column = [
            "".join(random.choices('ab1 \t\r\n=-@",', [20] * 3 + [1] * 9, k=random.randrange(4))) or None
            for _ in range(3)
        ]
        assert [cell or "" for cell in output._text_column(column)] == list(map(output._text_cell, column))
