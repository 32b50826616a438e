"""What a fitted kernel method keeps."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from sshda._native import core, padded, typed
from sshda.domain import Floats, Matrix, dense


@dataclass(eq=False)
class KernelExpansion:
    """The functions x ↦ Σᵢ coefficients[i] exp(−‖x − rows[i]‖² / (2 bandwidth²)), evaluated in tiles.

    The first call packs a second copy of `rows`, which is not saved.
    """

    rows: Matrix
    bandwidth: float
    coefficients: Floats

    def __call__(self, X: Matrix, threads: int) -> Floats:
        """The values at `X`, of shape (len(X), coefficients.shape[1]), in the type of `rows`."""
        return self.padded(X, threads)[:, : self.coefficients.shape[1]]

    def padded(self, X: Matrix, threads: int) -> Floats:
        """The same, followed by the columns of zeros that the core's solvers expect."""
        basis, coefficients = self._packed
        if sp.issparse(X) == sp.issparse(self.rows):
            return basis.expand(X, self.bandwidth, coefficients, threads)
        convert = sp.csr_array if sp.issparse(self.rows) else dense
        step = max(threads * core.TILE, 2**22 // X.shape[1])
        parts = (convert(X[start : start + step]) for start in range(0, X.shape[0], step))
        return np.concatenate([basis.expand(part, self.bandwidth, coefficients, threads) for part in parts])

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _packed(self) -> tuple["core._Basis", Floats]:
        return typed(self.rows.dtype).Basis(self.rows, 1), padded(self.coefficients, self.rows.dtype)
