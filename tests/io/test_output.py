import csv

import pytest

from sshda.io import write_labels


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
