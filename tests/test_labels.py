import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sshda.labels import encode, read_labels


@pytest.mark.parametrize(
    "y",
    [
        [5, None, 2, -1],
        np.array([5, np.nan, 2, -1]),
        pd.Series([5, None, 2, -1], dtype="Int8"),
        pd.Series([5, None, 2, -1], dtype="category"),
        np.ma.masked_equal([5, 9, 2, 9], 9),
        (5, pd.NA, 2, float("nan")),
    ],
)
def test_markers_of_unlabelled_rows(y):
    labels, labeled = read_labels(y)
    assert (labels.tolist(), labeled.tolist()) == ([5, 2], [True, False, True, False])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, "a"], "only integers or only strings"),
        ([0.5, 1.0], "continuous"),
        (np.array(["a", -1]), "the string '-1'"),
        (np.array(["a", np.nan]), "the string 'nan'"),
        (np.array([0, 1, -1]).astype(np.uint8), "what -1 becomes in uint8"),
        (np.eye(3), "1d array"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        read_labels(y)


def test_encode_matches_equal_numbers_and_marks_the_rest():
    assert encode(np.array([7.0, 3.0, 9.0]), np.array([3, 7])).tolist() == [1, 0, -1]


def test_integers_with_nulls_keep_their_type_in_every_library():
    values = [2**60 + 1, None, 3]
    for y in (pytest.importorskip("polars").Series(values), pa.array(values), pa.chunked_array([values])):
        labels, labeled = read_labels(y)
        assert (labels.dtype, labels.tolist(), labeled.tolist()) == (np.int64, values[::2], [True, False, True])


@pytest.mark.skipif(np.__version__ < "2", reason="new in NumPy 2")
def test_numpy_strings_of_any_length():
    labels, labeled = read_labels(np.array(["a", None, "b"], np.dtypes.StringDType(na_object=None)))
    assert (labels.tolist(), labeled.tolist()) == (["a", "b"], [True, False, True])
