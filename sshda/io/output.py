"""Tables of results, in the format that a file's name asks for."""

import csv
import io
import lzma
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, Any, TypeAlias

from sshda.io.classes import MINUS_ONE
from sshda.io.dataset import FilePath
from sshda.io.extras import require
from sshda.io.streams import COMPRESSIONS, format_of
from sshda.runtime.output import FORMULA, atomic_write, spreadsheet_text

Table: TypeAlias = Mapping[str, Sequence[Any]]
"""Columns of text, integers, floats and None, by their headings."""

_SHEET_LIBRARIES = {".xlsx": "xlsxwriter", ".ods": "odswriter"}
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 2**20, 2**14, 2**15 - 1
_PARQUET = (".parquet", ".pq")
_UNWRITTEN = re.compile(r"\.(xls[mb]?|jsonl?|html|xml|h5(ad)?|mat|np[yz]|mtx|arff|svm|feather|arrow|pkl|zip)")
_NEEDS_CARE = re.compile(f"\0(?:{FORMULA.pattern})")  # among cells that each follow a NUL
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_labels(
    path: FilePath, labels: Iterable[Any], confidence: Iterable[float], ids: Any = None, id_name: str | None = None
) -> None:
    """Write the columns `label` and `confidence`, after the ids if there are any.

    The name gives the format: .parquet, .xlsx, .ods, .tsv, or else CSV. Text may also end in .gz, .bz2, .xz or .zst.
    The write is atomic. In CSV and TSV, text that a spreadsheet would run as a formula gets a leading apostrophe.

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
    write_table(path, with_ids({"label": as_written(labels), "confidence": list(map(float, confidence))}, ids, id_name))


def as_written(labels: Iterable[Any]) -> list[Any]:
    """Classes as files spell them."""
    return [
        "-1" if label == MINUS_ONE else int(label) if isinstance(label, float) else label for label in _plain(labels)
    ]


def with_ids(table: Table, ids: Any, id_name: str | None) -> Table:
    return table if ids is None else {"id" if id_name is None or id_name in table else id_name: _plain(ids), **table}


def check_format(path: FilePath, rows: int = 0, columns: int = 0) -> None:
    """Refuse a name whose format is not written, lacks its library, or cannot hold a table of this size."""
    kind, is_compressed = format_of(Path(path)), Path(path).suffix.lower() in COMPRESSIONS
    if _UNWRITTEN.fullmatch(kind) or (is_compressed and kind in (*_PARQUET, *_SHEET_LIBRARIES)):
        raise ValueError(f"{path}: That format is not written. Use .csv, .tsv, .csv.gz, .parquet, .xlsx or .ods.")
    if kind in _SHEET_LIBRARIES:
        require(_SHEET_LIBRARIES[kind], "spreadsheets")
        if rows >= _SHEET_ROWS or columns > _SHEET_COLUMNS:
            raise ValueError(f"{path}: A sheet cannot hold {rows:,} rows of {columns:,} columns. Use .csv or .parquet.")


def write_table(path: FilePath, table: Table) -> None:
    if len(lengths := {len(column) for column in table.values()}) > 1:
        raise ValueError(f"{path}: Some columns are shorter than others.")
    check_format(path, max(lengths), len(table))
    kind, compression = format_of(Path(path)), COMPRESSIONS.get(Path(path).suffix.lower())
    with atomic_write(path, binary=True) as file:
        if kind in _PARQUET:
            import pyarrow.parquet

            pyarrow.parquet.write_table(pyarrow.table(dict(table)), file)
        elif kind in _SHEET_LIBRARIES:
            rows = ([*map(_sheet_cell, row)] for row in chain([table], zip(*table.values(), strict=True)))
            (_write_xlsx if kind == ".xlsx" else _write_ods)(file, rows)
        else:
            text = io.StringIO()
            write_rows(text, table, "\t" if kind == ".tsv" else ",")
            file.write(_compressed(text.getvalue().encode(), compression))


def write_rows(file: IO[str], table: Table, delimiter: str = ",") -> None:
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    writer.writerow(map(_text_cell, table))
    writer.writerows(zip(*map(_text_column, table.values()), strict=True))


def _plain(values: Any) -> list[Any]:
    values = values.tolist() if hasattr(values, "tolist") else list(values)
    if not any(hasattr(kind, "item") for kind in set(map(type, values))):
        return values
    return [value.item() if hasattr(value, "item") else value for value in values]


def _text_column(column: Sequence[Any]) -> Iterable[Any]:
    """The column's `_text_cell`s. Most columns hold nothing that this would change."""
    kinds = set(map(type, column))
    if kinds <= {str, type(None)}:
        text = "\0".join(["", *filter(None, column)])
        if "\r" not in text and not _NEEDS_CARE.search(text):
            return column
    return column if kinds == {int} else map(_text_cell, column)


def _text_cell(value: Any) -> str:
    """A lone carriage return may go unquoted, and would then start a new row."""
    if type(value) is float:
        return f"{value:.4f}"
    return "" if value is None else spreadsheet_text(str(value).replace("\r\n", "\n").replace("\r", "\n"))


def _sheet_cell(value: Any) -> Any:
    """A spreadsheet keeps only 15 digits of a number, so longer ones are text."""
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):
        return value
    if len(text := _NOT_IN_XML.sub("\ufffd", str(value))) > _CELL_CHARACTERS:
        raise ValueError(f"A sheet's cell cannot hold the text that begins {text[:40]!r}. Use .csv or .parquet.")
    return text


def _compressed(content: bytes, compression: str | None) -> Any:
    if compression in (None, "xz"):
        return lzma.compress(content) if compression else content
    import pyarrow as pa

    with pa.CompressedOutputStream(buffer := pa.BufferOutputStream(), compression) as stream:
        stream.write(content)
    return buffer.getvalue()


def _write_xlsx(file: IO[bytes], rows: Iterable[list[Any]]) -> None:
    """Text is written as text, which is never run. Empty cells are formatted as text, so that 01 can be typed in."""
    with require("xlsxwriter", "spreadsheets").Workbook(file, {"in_memory": True}) as book:
        sheet, as_text = book.add_worksheet(), book.add_format({"num_format": "@"})
        sheet.freeze_panes(1, 0)
        for i, row in enumerate(rows):
            for j, cell in enumerate(row):
                write = sheet.write_string if isinstance(cell, str) else sheet.write
                write(i, j, cell, as_text if cell is None else None)


def _write_ods(file: IO[bytes], rows: Iterable[list[Any]]) -> None:
    with require("odswriter", "spreadsheets").writer(file) as book:
        book.new_sheet("Sheet1").writerows(rows)
