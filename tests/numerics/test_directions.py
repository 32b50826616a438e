import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from sshda.domain import dense
from sshda.numerics.directions import unit_rows


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("dtype", "extreme"), [(np.float32, 1e30), (np.float64, 1e300)])
def test_rows_of_any_length_become_unit_and_zero_rows_stay(form, dtype, extreme):
    X = np.outer([1, extreme, 1 / extreme, 0], [3, 0, -4]).astype(dtype)
    result = unit_rows(form(X))
    assert result.dtype == dtype
    assert_allclose(dense(result), np.outer([1, 1, 1, 0], [0.6, 0, -0.8]), rtol=1e-6)
