"""AnnData's files: labels and ids from `obs`, and the names of the columns from `var`."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from sshda.io.classes import parse_labels
from sshda.io.columns import find, name_columns
from sshda.io.dataset import Dataset, NoLabels, Request
from sshda.io.extras import reading_as, require
from sshda.io.matrices import compressed, refuse_infinity
from sshda.runtime.memory import require_memory
from sshda.runtime.options import option


def read_h5ad(path: Path, request: Request) -> Dataset:
    """Only the matrix that is asked for is read: X, raw.X, layers.NAME or obsm.NAME."""
    anndata, h5py = require("anndata", "h5ad"), require("h5py", "h5ad")
    place = (request.variables or "X").replace(".", "/", 1)
    with reading_as("an h5ad file"), warnings.catch_warnings(), h5py.File(path, "r") as file:
        warnings.simplefilter("ignore")  # of older layouts, and names that repeat
        found = [name for name in ("X", "raw/X") if name in file]
        found += [
            f"{group}/{name}"
            for group in ("layers", "obsm")
            if isinstance(file.get(group), h5py.Group)
            for name in file[group]
        ]
        if place in found:
            parts = file[place].values() if isinstance(file[place], h5py.Group) else [file[place]]
            require_memory(sum(part.nbytes for part in parts), f"Reading {path}", "Choose fewer cells or genes.")
            X = _checked(anndata.io.read_elem(file[place]))
            obs, var = _annotations(anndata, file, path, place)
    if place not in found:
        choices = [name.replace("/", ".", 1) for name in found]
        raise ValueError(
            f"It has no matrix {request.variables or 'X'!r}. Choose from {choices} with {option('variables')}."
        )
    if X.shape != (len(obs), X.shape[1] if var is None else len(var)):
        raise ValueError(f"Its matrix of shape {X.shape} does not fit its obs and var.")
    refuse_infinity(X, None if var is None else var.index)

    header = list(map(str, obs.columns))
    label, id = (None if name is None else find(header, name) for name in (request.label, request.id))
    if request.label is not None and label is None:
        raise NoLabels(
            f"No column of obs is named {request.label!r}; there are {header}. Name one with {option('label')}."
        )
    if request.id is not None and id is None and request.domain != "source":
        raise ValueError(f"No column of obs is named {request.id!r}, which is to hold the ids; there are {header}.")
    y = None if label is None else parse_labels(_values(obs.iloc[:, label]), request.unlabeled)
    ids, id_name = (obs.index, "id") if id is None else (obs.iloc[:, id], header[id])
    data = Dataset(X, y, None, _values(ids), id_name)
    data = data if var is None else name_columns(data, list(map(str, var.index)), request)
    return replace(data, header=[*header, *data.header])


def _annotations(anndata: Any, file: Any, path: Path, place: str) -> tuple[Any, Any]:
    """`obs`, and the `var` of the matrix at `place` if it has one."""
    if "encoding-type" in file["obs"].attrs:
        obs, var = (anndata.io.read_elem(file[name]) for name in ("obs", "raw/var" if place == "raw/X" else "var"))
    else:  # an old file keeps the names of its categories elsewhere
        whole = anndata.read_h5ad(path)
        obs, var = whole.obs, whole.var
    return obs, None if place.startswith("obsm/") else var


def _checked(X: Any) -> Any:
    if sp.issparse(X):
        layout = sp.csr_array if X.format == "csr" else sp.csc_array
        return sp.csr_array(compressed(layout, X.data, X.indices, X.indptr, X.shape))
    X = np.asarray(X)
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise ValueError(f"its matrix holds {X.dtype} in the shape {X.shape}")
    return X


def _values(column: Any) -> Any:
    return column.astype(object).to_numpy(na_value=None)
