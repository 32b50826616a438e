import numpy as np
import pytest

from sshda.numerics.sampling import sample_rows


@pytest.mark.parametrize("common", [5, 3000, 9997])
def test_a_rare_class_keeps_its_labels(common):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0, 1, -1], [common, 3, 9997 - common]))
    rows = sample_rows(y, 200, rng)
    assert len(rows) == 200
    assert np.all(np.diff(rows) > 0)
    assert np.sum(y[rows] == 1) == 3
    assert np.sum(y[rows] == 0) >= min(common, 97)
    assert np.sum(y[rows] == -1) >= min(9997 - common, 50)
