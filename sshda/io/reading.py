"""One entry point for every file format."""

import csv
import lzma
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np

from sshda.ids import read_ids
from sshda.io.classes import clean, parse_labels
from sshda.io.dataset import Dataset, FilePath, NoLabels, Request
from sshda.io.extras import reading_as
from sshda.io.streams import COMPRESSIONS, format_of, open_bytes, open_text, refuse_binary
from sshda.runtime.options import option

_ARCHIVES = (".mat", ".npz")
_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_READERS = {
    **dict.fromkeys((".parquet", ".pq"), ("parquet", "read_parquet")),
    **dict.fromkeys(_SPREADSHEETS, ("spreadsheets", "read_spreadsheet")),
    **dict.fromkeys((".npy", ".mtx"), ("bare", "read_bare")),
    **dict.fromkeys((".svm", ".svmlight", ".libsvm"), ("svmlight", "read_svmlight")),
    ".h5ad": ("h5ad", "read_h5ad"),
    ".arff": ("weka", "read_arff"),
}
"""The module and function of each format. Each is imported when needed, since their libraries are slow to import."""

_BINARY = (*_ARCHIVES, *_SPREADSHEETS, ".parquet", ".pq", ".npy", ".h5ad")
_PICKLES = (".pkl", ".pickle", ".joblib", ".pt")
_SVMLIGHT_LINE = re.compile(r"[-+.\de]+\s+(qid|\d+):[-+.\de]+\s")


def read(
    path: FilePath,
    *,
    label: str | None = "label",
    id: str | None = None,
    ignore: Collection[str] = (),
    keep: Collection[str] = (),
    unlabeled: Collection[str] | None = None,
    decimal: Literal[".", ","] | None = None,
    columns: Sequence[str] | range | None = None,
    variables: str | None = None,
    domain: Literal["source", "target"] = "target",
    trial: int = 1,
    n_jobs: int | None = None,
    sheet: str | None = None,
    label_file: FilePath | None = None,
) -> Dataset:
    """Read features and labels from a file, in the format that its name gives. Nothing is unpickled.

    The formats are CSV, TSV, Parquet, Excel, OpenDocument, ARFF, h5ad, svmlight, Matrix Market, npy, npz and MATLAB.
    Time is linear in the file's size, and a text table of numbers needs little more memory than its `X`.

    Parameters
    ----------
    path : str or path
    label : str or None
        The column of labels. None reads no labels.
    id : str, optional
        The column or variable that names the rows; a source need not have it. By default a column named "id", or
        else the unnamed one that R and pandas write.
    ignore : collection of str
        Columns to leave out, where the file has them.
    keep : collection of str
        Columns that are features although they look like ids.
    unlabeled : collection of str, optional
        The labels that mean "no label", besides an empty one. By default -1, "?", NULL and the spellings of NA.
    decimal : {".", ","}, optional
        The decimal mark of a text table. By default the numbers show it.
    columns : sequence of str or range, optional
        The `columns` of the dataset that a model was fitted on: exactly these are read, in this order.
    variables : str, optional
        In a MATLAB or npz file, "FEATURES:LABELS" or "FEATURES:LABELS/TEST_FEATURES:TEST_LABELS". Test rows come back
        unlabelled, with their labels in `truth`. "X{2}" is an entry of a cell, "s.X" a field and "X.T" a transpose.
        In an h5ad file, "X", "raw.X", "layers.NAME" or "obsm.NAME".
    domain : {"source", "target"}
        Which to take from a file that holds both.
    trial : int
        Which split to take from an archive of splits, counted from 1.
    n_jobs : int, optional
        Threads that parse a text table. By default, all cores.
    sheet : str, optional
        A workbook's sheet. By default the only one that has the column of labels.
    label_file : str or path, optional
        A second file with a label for each row, in order: one on each line, an npy vector, or a table's column `label`.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "pets.csv")
    ...     _ = file.write_text("id;weight;label\\nTom;4,5;cat\\nRex;30;\\n")
    ...     pets = read(file)
    >>> pets.X.tolist(), pets.y.tolist(), pets.ids.tolist()
    ([[4.5], [30.0]], ['cat', None], ['Tom', 'Rex'])
    """
    if domain not in ("source", "target") or decimal not in (None, ".", ","):
        raise ValueError("domain must be 'source' or 'target', and decimal must be '.', ',' or None.")
    ignore, keep, unlabeled = _several(ignore), _several(keep), _several(unlabeled)
    request = Request(label, id, ignore, keep, unlabeled, decimal, columns, variables, domain, trial, n_jobs, sheet)
    if label_file is None:
        with naming(path) as file:
            return _read(file, request)

    with naming(label_file) as file:
        y, named = _read_labels(file, Request(label or "label", id, unlabeled=unlabeled, columns=(), domain="source"))
    with naming(path) as file:
        data = _read(file, replace(request, label=None, ignore=[*ignore, label or "label"], n_labels=len(y)))
    if len(y) != data.X.shape[0]:
        advice = f" If its first line is a heading, name it with {option('label')}." * (len(y) == data.X.shape[0] + 1)
        raise ValueError(f"{label_file}: It has {len(y):,} labels for the {data.X.shape[0]:,} rows of {path}.{advice}")
    if named is not None and data.ids is not None and not np.array_equal(read_ids(named), read_ids(data.ids)):
        raise ValueError(f"{label_file}: Its ids are not those of {path}, in the same order.")
    return replace(data, y=y, truth=None)


def read_variables(path: FilePath) -> dict[str, Any]:
    """Every array of a MATLAB or npz file, by the name that `read` knows it by, in the shape that MATLAB shows.

    Examples
    --------
    >>> import numpy as np, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.savez(f"{folder}/split.npz", rows=[3, 1])
    ...     read_variables(f"{folder}/split.npz")
    {'rows': array([3, 1])}
    """
    with naming(path) as file:
        return _read_arrays(file, None)


def _read(path: Path, request: Request) -> Dataset:
    kind = format_of(path)
    if kind in _PICKLES:
        raise ValueError("Pickles can run code and are not read. Use numpy.savez.")
    if kind in _BINARY and path.suffix.lower() in COMPRESSIONS:
        raise ValueError(f"A {kind} file is not read compressed. Unpack it first.")
    if request.variables is not None and kind not in (*_ARCHIVES, ".h5ad", ".npy", ".mtx"):
        raise ValueError(f"A table has no variables for {option('variables')} to name.")
    if request.sheet is not None and kind not in _SPREADSHEETS:
        raise ValueError(f"Only a workbook has sheets for {option('sheet')} to name.")
    if kind in _ARCHIVES:
        from sshda.io.variables import roots, select

        wanted = None if request.variables is None or ":" not in request.variables else roots(request.variables)
        return select(_read_arrays(path, wanted and wanted | roots(request.id or "id")), request)
    if kind not in _BINARY:
        refuse_binary(path)
    if kind not in (*_READERS, ".csv", ".tsv") and _starts_as_svmlight(path):
        kind = ".svm"
    if kind in _READERS:
        module, function = _READERS[kind]
        return getattr(import_module(f"sshda.io.{module}"), function)(path, request)
    from sshda.io.delimited import read_delimited

    return read_delimited(partial(open_bytes, path), path.stat().st_size, request)


def _read_labels(path: Path, request: Request) -> tuple[Any, Any]:
    """The labels of a file that holds nothing else, and their ids if it is a table that has some."""
    if format_of(path) == ".npy":
        from sshda.io.bare import read_npy

        if (labels := read_npy(path).squeeze()).ndim != 1:
            raise ValueError(f"It has the shape {labels.shape}, but must hold one label for each row.")
        return parse_labels(labels, request.unlabeled), None
    if format_of(path) not in (*_BINARY, *_READERS):
        refuse_binary(path)
        with open_text(partial(open_bytes, path)) as text:
            lines = [line.rstrip("\r\n") for line in text]
        heading = [clean(cell.strip('" ')).casefold() for cell in re.split("[,;\t]", lines[0] if lines else "")]
        has_heading = clean(request.label or "").casefold() in heading
        if not has_heading or len(heading) == 1:  # an empty line is an unlabelled row, which a table would pass over
            rows = list(csv.reader(lines[has_heading:], delimiter="\t", strict=True))
            if all(len(row) < 2 for row in rows):
                return parse_labels(map("".join, rows), request.unlabeled), None
    table = _read(path, request)
    return table.y, table.ids


def _read_arrays(path: Path, wanted: Collection[str] | None) -> dict[str, Any]:
    from sshda.io.matlab import read_matlab
    from sshda.io.npz import read_npz

    is_npz = path.suffix.lower() == ".npz"
    with reading_as("an npz file" if is_npz else "a MATLAB file"):
        return read_npz(path, wanted) if is_npz else read_matlab(path, wanted)


def _starts_as_svmlight(path: Path) -> bool:
    """These files go by any name, and often have no suffix."""
    with open_text(partial(open_bytes, path)) as text:
        return any(map(_SVMLIGHT_LINE.match, islice(text, 10)))


def _several(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


@contextmanager
def naming(path: FilePath) -> Iterator[Path]:
    """Put the file's name before every complaint about it."""
    file = Path(path)
    file.stat()
    try:
        if not file.is_file():
            raise ValueError("It is a folder or a pipe, not a file.")
        yield file
    except UnicodeDecodeError:
        raise ValueError(f"{file}: It is not UTF-8 text. Save it as CSV UTF-8.") from None
    except (ValueError, csv.Error) as error:
        raise (NoLabels if isinstance(error, NoLabels) else ValueError)(f"{file}: {error}") from error.__cause__
    except (OSError, EOFError, lzma.LZMAError) as error:
        if getattr(error, "errno", None) is not None:
            raise
        raise ValueError(f"{file}: It is damaged: {error}") from error  # as the decompressors report it
