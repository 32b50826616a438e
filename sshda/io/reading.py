"""One entry point for every file format."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from sshda.io.dataset import Dataset, FilePath, Request

_ARCHIVES = (".mat", ".npz")
_PARQUET = (".parquet", ".pq")
_SVMLIGHT = (".svm", ".svmlight", ".libsvm")
_UNREAD = {
    **dict.fromkeys((".xls", ".xlsx", ".ods"), "Spreadsheets are not read. Save the sheet as CSV UTF-8."),
    **dict.fromkeys((".pkl", ".pickle", ".joblib", ".pt"), "Pickles can run code and are not read. Use numpy.savez."),
    ".npy": "An .npy file holds no labels. Use numpy.savez(file, X=X, y=y).",
}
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
) -> Dataset:
    """Read features and labels from CSV, TSV, Parquet, npz, svmlight or MATLAB. Nothing is unpickled.

    Time is linear in the file's size, and a text table needs little more memory than its `X`. Messages name the
    command line's options, such as ``--ignore``, which are the keywords below.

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
    domain : {"source", "target"}
        Which to take from a file that holds both.
    trial : int
        Which split to take from an archive of splits, counted from 1.
    n_jobs : int, optional
        Threads that parse a text table. By default, all cores.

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
    request = Request(label, id, ignore, keep, unlabeled, decimal, columns, variables, domain, trial, n_jobs)
    with _naming(path) as file:
        return _read(file, request)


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
    with _naming(path) as file:
        return _read_arrays(file, None)


def _read(path: Path, request: Request) -> Dataset:
    """Each format's reader is imported when needed, since Arrow and scikit-learn are slow to import."""
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        raise ValueError(_UNREAD[suffix])
    if suffix in _ARCHIVES:
        from sshda.io.variables import roots, select

        wanted = None if request.variables is None or ":" not in request.variables else roots(request.variables)
        return select(_read_arrays(path, wanted and wanted | roots(request.id or "id")), request)
    if request.variables is not None:
        raise ValueError("Only .mat and .npz files have variables to name.")
    if suffix in _PARQUET:
        from sshda.io.parquet import read_parquet

        return read_parquet(path, request)
    if suffix in _SVMLIGHT or (suffix not in (".csv", ".tsv") and _starts_as_svmlight(path)):
        from sshda.io.svmlight import read_svmlight

        return read_svmlight(path, request)
    from sshda.io.delimited import read_delimited

    return read_delimited(path, request)


def _read_arrays(path: Path, wanted: Collection[str] | None) -> dict[str, Any]:
    from sshda.io.matlab import read_matlab
    from sshda.io.npz import read_npz

    is_npz = path.suffix.lower() == ".npz"
    try:
        return read_npz(path, wanted) if is_npz else read_matlab(path, wanted)
    except (ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:  # SciPy, h5py, zipfile and zlib each report damage in several ways
        raise ValueError(f"It cannot be read as {'an npz' if is_npz else 'a MATLAB'} file: {error}.") from error


def _starts_as_svmlight(path: Path) -> bool:
    """These files go by any name, and often have no suffix."""
    from sshda.io.dialect import open_text

    with open_text(path) as text:
        return any(map(_SVMLIGHT_LINE.match, islice(text, 10)))


def _several(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


@contextmanager
def _naming(path: FilePath) -> Iterator[Path]:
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
        raise ValueError(f"{file}: {error}") from error.__cause__
    except OSError as error:
        if error.errno is not None:
            raise
        raise ValueError(f"{file}: It is damaged: {error}") from error  # Arrow's word for a broken stream
