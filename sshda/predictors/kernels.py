"""What a fitted kernel method keeps."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from sshda._native import core, padded, typed
from sshda.domain import Floats, Matrix, dense
from sshda.numerics.blocks import BLOCK_VALUES, row_blocks
from sshda.predictors.composition import Form, require


@dataclass(eq=False)
class KernelExpansion(Form):
    """The functions x ↦ Σᵢ coefficients[i] exp(−‖x − rows[i]‖² / (2 bandwidth²)), evaluated in tiles.

    The first call packs a second copy of `rows`, which is not saved.
    """

    rows: Matrix
    bandwidth: float
    coefficients: Floats

    def __call__(self, X: Matrix, threads: int = 1) -> Floats:
        """The values at `X`, of shape (len(X), coefficients.shape[1]), in the type of `rows`."""
        return self.padded(X, threads)[:, : self.coefficients.shape[1]]

    def padded(self, X: Matrix, threads: int) -> Floats:
        """The same, followed by the columns of zeros that the core's solvers expect."""
        basis, coefficients = self._packed
        if sp.issparse(X) == sp.issparse(self.rows):
            return basis.expand(X, self.bandwidth, coefficients, threads)
        convert = sp.csr_array if sp.issparse(self.rows) else dense
        parts = map(convert, row_blocks(X, max(threads * core.TILE, BLOCK_VALUES // X.shape[1])))
        return np.concatenate([basis.expand(part, self.bandwidth, coefficients, threads) for part in parts])

    def check(self) -> None:
        rows, coefficients = self.rows, self.coefficients
        require(_is_float_matrix(rows) and _is_float_matrix(coefficients), "a kernel's values are not finite floats")
        require(not sp.issparse(rows) or rows.format == "csr", "a kernel's rows are not stored by row")
        require(rows.shape[0] == coefficients.shape[0], "a kernel's rows and coefficients differ in number")
        require(0 < self.bandwidth < np.inf, "a kernel's bandwidth is not positive")

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _packed(self) -> tuple["core._Basis", Floats]:
        return typed(self.rows.dtype).Basis(self.rows, 1), padded(self.coefficients, self.rows.dtype)


def _is_float_matrix(matrix: Matrix) -> bool:
    values = matrix.data if sp.issparse(matrix) else matrix
    return bool(matrix.ndim == 2 and matrix.dtype in (np.float32, np.float64) and np.isfinite(values).all())
