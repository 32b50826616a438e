"""Files that hold one matrix and nothing else: NumPy's .npy, and Matrix Market."""

import csv
import io
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from sshda.io.columns import name_columns
from sshda.io.dataset import Dataset, NoLabels, Request
from sshda.io.extras import reading_as
from sshda.io.matrices import AS_ARRAYS
from sshda.io.npz import read_array
from sshda.io.streams import COMPRESSIONS, format_of, open_bytes, open_text
from sshda.io.variables import select
from sshda.runtime.memory import require_memory
from sshda.runtime.options import option


def read_bare(path: Path, request: Request) -> Dataset:
    """Samples are rows, unless the number of labels, `variables="X.T"` or Cell Ranger's layout says otherwise."""
    if request.label is not None:
        raise NoLabels(f"A file of this kind holds no labels. Name a file of them with {option('label_file')}.")
    if format_of(path) == ".npy":
        return select({"X": read_npy(path)}, request)
    X, is_from_cell_ranger = _read_market(path)
    genes, cells = _beside(path, "features", "genes"), _beside(path, "barcodes")
    is_from_cell_ranger |= bool(genes and cells)
    if request.variables is None and is_from_cell_ranger and request.n_labels in (None, X.shape[1]):
        request = replace(request, variables="X.T")
    data = select({"X": X}, request)
    if genes and cells:
        if data.X.shape != (len(cells), len(genes)):
            raise ValueError(
                f"Its shape, {X.shape}, does not fit the {len(genes)} genes and {len(cells)} cells beside it."
            )
        data = replace(data, ids=np.array([row[0] for row in cells], object), id_name="id")
        return name_columns(data, [row[:2][-1] for row in genes], request)
    return data


def read_npy(path: Path) -> Any:
    with reading_as("an npy file"), open(path, "rb") as file:
        return read_array(file, path.stat().st_size, path.name)


def _read_market(path: Path) -> tuple[Any, bool]:
    with reading_as("a Matrix Market file"):
        with open_bytes(path) as stream:
            content = stream.read()
        rows, columns, entries, *_ = scipy.io.mminfo(io.BytesIO(content))
        require_memory(32 * entries + 8 * (rows + columns), f"Reading {path}", "Split the file.")
        X = scipy.io.mmread(io.BytesIO(content), **AS_ARRAYS)
    return sp.csr_array(X) if sp.issparse(X) else X, b"%metadata_json" in content[:200]


def _beside(path: Path, *kinds: str) -> list[list[str]]:
    """The rows of a list that Cell Ranger writes next to its matrix.mtx, under the same prefix."""
    prefix, is_so_named, _ = path.name.rpartition("matrix.mtx")
    for name in (f"{prefix}{kind}.tsv{suffix}" for kind in kinds for suffix in ("", *COMPRESSIONS) if is_so_named):
        if (file := path.with_name(name)).is_file():
            with open_text(partial(open_bytes, file)) as text:
                return [row for row in csv.reader(text, delimiter="\t") if row]
    return []
