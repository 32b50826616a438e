"""MATLAB files, as flat names: the cell `X` gives `X{1}`, `X{2}` …, and the structure `s` gives `s.field`."""

import math
import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from sshda.io.extras import require
from sshda.io.matrices import AS_ARRAYS, compressed
from sshda.runtime.memory import require_memory

_ADVICE = "Save the variables that you need in a file of their own."


def read_matlab(path: Path, wanted: Collection[str] | None) -> dict[str, Any]:
    read = _read_hdf5 if scipy.io.matlab.matfile_version(str(path), appendmat=False)[0] == 2 else _read_classic
    return dict(pair for name, value in read(path, wanted).items() for pair in _flatten(name, value))


def _read_classic(path: Path, wanted: Collection[str] | None) -> dict[str, Any]:
    with suppress(TypeError):  # whosmat cannot list a file that holds a string, a table or a date
        listing = [entry for entry in scipy.io.whosmat(str(path), appendmat=False) if not wanted or entry[0] in wanted]
        values = sum(math.prod(shape) for _, shape, kind in listing if kind != "sparse")
        require_memory(values, f"Reading {path}", _ADVICE)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", scipy.io.matlab.MatReadWarning)  # SciPy gives all of those one name
        variables = scipy.io.loadmat(str(path), appendmat=False, variable_names=wanted and list(wanted), **AS_ARRAYS)
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _read_hdf5(path: Path, wanted: Collection[str] | None) -> dict[str, Any]:
    h5py = require("h5py", "matlab")

    def values(node: Any) -> Any:
        require_memory(node.size * node.dtype.itemsize, f"Reading {node.name} of {path}", _ADVICE)
        return np.asarray(node[()])

    def convert(node: Any) -> Any:
        if "MATLAB_sparse" in node.attrs:
            data, rows = (values(node[part]) if part in node else np.empty(0, int) for part in ("data", "ir"))
            shape = int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
            return compressed(sp.csc_array, data, rows.astype(np.int64), values(node["jc"]).astype(np.int64), shape)
        if isinstance(node, h5py.Group):
            return {name: convert(child) for name, child in node.items()}
        is_text = node.attrs.get("MATLAB_class") == b"char"
        if node.attrs.get("MATLAB_empty"):
            return np.empty(0, str if is_text else float)
        if "MATLAB_object_decode" in node.attrs:  # a table, a string or a categorical, in an undocumented form
            return None
        array = values(node).T  # MATLAB stores columns first
        if h5py.check_dtype(ref=node.dtype):
            cells = np.empty(array.shape, object)
            for place, reference in np.ndenumerate(array):
                cells[place] = convert(node.file[reference])
            return cells
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in array]) if is_text else array

    with h5py.File(path, "r") as file:
        return {name: convert(file[name]) for name in file if name[0] != "#" and (wanted is None or name in wanted)}


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, scipy.io.matlab.MatlabOpaque):
        return
    if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
        value = {field: value[field].item() for field in value.dtype.names}
    if isinstance(value, dict):
        for field, item in value.items():
            yield from _flatten(f"{name}.{field}", item)
    elif sp.issparse(value):
        value = value.tocsc()
        yield name, compressed(sp.csc_array, value.data, value.indices, value.indptr, value.shape)
    elif isinstance(value, np.ndarray) and value.dtype == object:
        cells = value.ravel(order="F")
        if all(isinstance(cell, np.ndarray) and cell.size <= 1 for cell in cells):  # a list of labels
            yield name, np.array([cell.item() if cell.size else None for cell in cells], object)
        else:
            for number, cell in enumerate(cells, 1):
                yield from _flatten(f"{name}{{{number}}}", cell)
    elif isinstance(value, np.ndarray) and not value.dtype.names:
        yield name, value
