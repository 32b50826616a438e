"""The sparse text format of SVMlight and LIBSVM."""

import io
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file

from sshda.io.classes import parse_labels
from sshda.io.dataset import Dataset, Request
from sshda.io.matrices import refuse_infinity
from sshda.io.streams import open_bytes


def read_svmlight(path: Path, request: Request) -> Dataset:
    """Indices start at 1 unless the file, or the one that the model was fitted on, holds an index 0."""
    try:
        with open_bytes(path) as stream:
            X, y = load_svmlight_file(io.BytesIO(stream.read()), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"Each line must read 'label index:value index:value ...', indices rising: {error}") from None
    X = sp.csr_array(X)
    refuse_infinity(X, range(X.shape[1]))
    columns = range(int(not (X.indices == 0).any()), X.shape[1])
    if isinstance(request.columns, range):
        columns = request.columns
    elif request.columns is not None:
        columns = range(columns.start, columns.start + len(request.columns))
    if not X.nnz or not columns:
        raise ValueError("The file holds no feature value.")
    known = (X.indices >= columns.start) & (X.indices < columns.stop)
    if not known.all():
        found = f"has the index {X.indices[known.argmin()]}, but the model knows {columns.start} to {columns.stop - 1}"
        if not isinstance(request.columns, range):
            raise ValueError(f"It {found}.")
        warnings.warn(f"{path} {found}. Features that the fit never saw are left out.", stacklevel=4)
    indptr = np.concatenate([[0], known.cumsum()])[X.indptr]
    X = sp.csr_array((X.data[known], X.indices[known] - columns.start, indptr), shape=(X.shape[0], len(columns)))
    return Dataset(X, None if request.label is None else parse_labels(y, request.unlabeled), columns)
