"""The file of predicted labels."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from sshda.io.classes import MINUS_ONE
from sshda.io.dataset import FilePath
from sshda.runtime.output import atomic_write, spreadsheet_text


def write_labels(
    path: FilePath, labels: Iterable[Any], confidence: Iterable[float], ids: Any = None, id_name: str | None = None
) -> None:
    """Write a CSV file with the columns `label` and `confidence`, after the ids if there are any.

    The write is atomic. Text that a spreadsheet would run as a formula gets a leading apostrophe. A name that ends in
    .tsv gets tabs.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "labels.csv")
    ...     write_labels(file, ["cat", "=1+1"], [0.75, 1.0], ids=[7, 8])
    ...     print(file.read_text(), end="")
    id,label,confidence
    7,cat,0.7500
    8,'=1+1,1.0000
    """
    with atomic_write(path) as file:
        write_rows(file, labels, confidence, ids, id_name, "\t" if Path(path).suffix.lower() == ".tsv" else ",")


def write_rows(
    file: IO[str], labels: Iterable[Any], confidence: Iterable[float], ids: Any, id_name: str | None, delimiter: str
) -> None:
    header = ["label", "confidence"]
    columns: list[Iterable[str]] = [
        ("-1" if label == MINUS_ONE else _cell(label) for label in labels),
        (f"{value:.4f}" for value in confidence),
    ]
    if ids is not None:
        header.insert(0, "id" if id_name is None or id_name in header else _cell(id_name))
        columns.insert(0, map(_cell, ids))
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(zip(*columns, strict=True))


def _cell(value: Any) -> str:
    """A lone carriage return may go unquoted, and would then start a new row."""
    return "" if value is None else spreadsheet_text(str(value).replace("\r\n", "\n").replace("\r", "\n"))
