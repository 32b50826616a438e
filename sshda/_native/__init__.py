"""The compiled core, in the widest instruction set that this processor has. SSHDA_ISA overrides the choice."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

if find_spec("sshda._native._cpu") is None:
    raise ImportError(
        "sshda's compiled core is missing. If this is a source checkout, leave its folder to use the installed "
        "package, or install it in place with `pip install -e .`"
    )

from sshda._native import _cpu

AVAILABLE = [isa for isa in ("baseline", "avx2", "avx512")[: _cpu.level() + 1] if find_spec(f"sshda._native._{isa}")]
ISA = os.environ.get("SSHDA_ISA") or AVAILABLE[-1]
if ISA not in AVAILABLE:
    raise ImportError(f"SSHDA_ISA is {ISA!r}, but this processor and build offer only {', '.join(AVAILABLE)}.")

if TYPE_CHECKING:
    from sshda._native import _baseline as core
else:
    core = import_module(f"sshda._native._{ISA}")

PADDING = 16
"""A whole number of vector registers, in every instruction set and type."""

DENSE_ABOVE = 1 / 8
"""The share of non-zero entries above which dense rows are faster, and at most four times the size."""


def typed(dtype: Any) -> "core.Typed":
    """The routines for float32 or for float64."""
    return core.float32 if dtype == np.float32 else core.float64


def fastest_form(X: Any) -> Any:
    """`X`, or a dense copy of a sparse `X` that is mostly filled."""
    return X.toarray() if sp.issparse(X) and X.nnz > DENSE_ABOVE * X.shape[0] * X.shape[1] else X


def padded_width(columns: int) -> int:
    return -(-columns // PADDING) * PADDING


def padded(matrix: Any, dtype: Any) -> Any:
    """A row-major copy with zero columns added up to a multiple of `PADDING`."""
    result = np.zeros((matrix.shape[0], padded_width(matrix.shape[1])), dtype)
    result[:, : matrix.shape[1]] = matrix
    return result
