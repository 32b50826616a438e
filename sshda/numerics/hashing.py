"""Recognising the same data again."""

import hashlib
from typing import Any

import numpy as np
import scipy.sparse as sp

from sshda.numerics.blocks import row_blocks


def data_hash(*values: Any) -> str:
    """The SHA-256 of arrays and CSR matrices, whatever their layout in memory, and of the `repr` of other values."""
    state = hashlib.sha256()
    for value in values:
        is_array = isinstance(value, np.ndarray) or sp.issparse(value)
        state.update(repr((value.shape, value.dtype.str) if is_array else value).encode() + b"\0")
        if sp.issparse(value):
            state.update(data_hash(value.data, value.indices.astype(np.int64), value.indptr.astype(np.int64)).encode())
        elif is_array:
            for block in row_blocks(value):
                state.update(repr(block.tolist()).encode() if value.dtype == object else block.tobytes())
    return state.hexdigest()
