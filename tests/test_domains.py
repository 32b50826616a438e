"""What reaches a method's `_fit`: ids, columns, and the classes and rows of each source."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline

from sshda import Source
from sshda.base import HDAClassifier
from sshda.domain import dense
from sshda.ids import find_ids, read_ids
from sshda.model_selection import LabeledKFold
from sshda.source import take_given

X = np.arange(12.0).reshape(6, 2)
FRAME, OTHER = pd.DataFrame(X, columns=["age", "mass"]), pd.DataFrame(X, columns=["years", "size"])
Y = ["b", "d", None, None, "b", "d"]


class Spy(HDAClassifier):
    _fits_several_sources, _needs_every_class_in_source, n_jobs = True, False, 1

    def _fit(self, target, sources):
        self.target_, self.sources_ = target, sources
        return self._scores(target.X)

    def _scores(self, X):
        return np.tile(-np.arange(len(self.classes_), dtype=float), (len(X), 1))


class Linking(Spy):
    _uses_links = True

    def __init__(self, dropped=()):
        self.dropped = dropped

    def _fit(self, target, sources):
        kept = np.array([each not in self.dropped for each in self.classes_])
        target, *sources = self._keep_classes(kept, target, *sources)
        return super()._fit(target, sources)


@pytest.mark.parametrize(
    "ids",
    [
        [7, None, -1],
        np.array([7, np.nan, -1], np.float32),
        [" 7", "", "-1.0"],
        np.array([b"7", b" ", b"-1"]),
        pd.Series([7, pd.NA, -1], dtype="Int64"),
        pd.Categorical(["7", None, "-1"]),
        pd.DataFrame({"id": [7, None, -1]}),
        np.ma.masked_equal([7, 0, -1], 0),
        pa.array([7, None, -1]),
    ],
)
def test_ids_of_any_type_can_be_compared(ids):
    assert find_ids(read_ids(ids), read_ids(["", "07", -1, 7, 7])).tolist() == [3, -1, 2]


def test_large_ids_keep_their_digits_or_are_refused():
    assert read_ids(pd.Series([2**60 + 1, None], dtype="Int64"))[0] == str(2**60 + 1)
    for ids, message in [
        ([2.0**60], "lost"),
        (np.float32([2**25]), "lost"),
        ([0.5], "integers or"),
        ("id", "each row"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_ids(ids)


@pytest.mark.parametrize("routing", [False, True])
def test_cross_validation_slices_the_ids_with_the_rows(routing):
    arguments = {"source": Source(X, Y, ids=range(6)), "ids": X[:, 0]}
    with sklearn.config_context(enable_metadata_routing=routing):
        model = make_pipeline(Linking()) if routing else Linking()
        folds = cross_validate(model, X, np.array(Y), cv=LabeledKFold(2), params=arguments, return_estimator=True)
    for fitted in (each[-1] if routing else each for each in folds["estimator"]):
        assert_array_equal(fitted.target_.ids.astype(int), fitted.target_.X[:, 0])
        assert (len(fitted.target_.ids), len(fitted.sources_[0].ids)) == (4, 6)


def test_columns_come_under_the_targets_names():
    model = Spy().fit(FRAME, Y, source=[Source(OTHER, Y, rename={"years": "age"}), Source(pd.DataFrame(X), Y)])
    assert model.target_.columns.names.tolist() == ["age", "mass"]
    assert model.sources_[0].columns.names.tolist() == ["age", "size"]
    assert model.sources_[1].columns is None


@pytest.mark.parametrize(
    ("target", "rename", "message"),
    [
        (FRAME, {"age": "years"}, "'age', which is not among the columns of source.X"),
        (FRAME, {"years": "Age"}, "'Age', which is not among the columns of X"),
        (FRAME, {"years": "age", "size": "age"}, "2 columns named 'age'"),
        (X, {"years": "age"}, "X has none"),
    ],
)
def test_a_wrong_rename_is_explained(target, rename, message):
    with pytest.raises(ValueError, match=message):
        Spy().fit(target, Y, source=Source(OTHER, Y, rename=rename))


def test_only_a_method_that_uses_links_gets_the_whole_source():
    source = Source(X, ["a", "b", None, "c", "d", "d"], ids=list("uvwxyz"))
    with pytest.warns(UserWarning, match=r"labelled \['a', 'c'\]") as caught:
        (part,) = Spy().fit(X, Y, source=source).sources_
    assert (part.y.tolist(), part.ids.tolist(), caught[0].filename) == ([0, 1, 1], list("vyz"), __file__)
    assert Linking().fit(X, Y, source=source).sources_[0].y.tolist() == [0, 1, -1, 2, 3, 3]

    model = Linking(dropped=("a", "b")).fit(X, Y, source=source)
    assert (model.classes_.tolist(), model.transduction_.tolist()) == (list("bcd"), list("bdbbbd"))
    assert model.sources_[0].y.tolist() == [-1, 0, -1, 1, 2, 2]


def test_links_need_no_target_label_but_two_classes_in_the_end():
    source = Source(X, np.array([3, 3, 5, 5, np.nan, 9]))
    assert Linking().fit(X, [-1] * 6, source=source).classes_.tolist() == [3, 5, 9]
    assert repr(Linking().fit(X, [4] + [-1] * 5, source=source).classes_.tolist()) == "[3, 4, 5, 9]"
    assert Linking().fit(X, Y, source=Source(X, [None] * 6)).classes_.tolist() == ["b", "d"]
    with pytest.raises(ValueError, match="y has no labelled row"):
        Linking(dropped=(3, 5, 9)).fit(X, [-1] * 6, source=source)
    with pytest.raises(ValueError, match="share no class"):
        Linking().fit(X, ["3"] + [None] * 5, source=source)
    with pytest.raises(ValueError, match=r"source\.y has no labelled row"):
        Spy().fit(X, Y, source=Source(X, [None] * 6))


@pytest.mark.parametrize("rows", [X, X.tolist(), FRAME.set_axis(range(6)[::-1]), sp.coo_matrix(X), pa.table(FRAME)])
def test_a_source_is_sliced_by_position(rows):
    part = Source(rows, pd.Series(Y), ids=range(6), rename={"a": "b"}).take(np.array([4, 1]))
    assert_array_equal(np.asarray(dense(part.X)), X[[4, 1]])
    assert (part.y.tolist(), part.ids, part.rename) == (["b", "d"], [4, 1], {"a": "b"})
    assert take_given(None, [0]) is None
