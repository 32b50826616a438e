import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from sshda import KHDA
from sshda.model_selection import LabeledKFold

from problems import make_problem


@pytest.mark.parametrize("seed", range(10))
def test_each_labelled_row_is_tested_once_and_every_class_stays_in_training(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.r_[np.repeat(np.arange(6), rng.integers(2, 6, 6)), 6, np.full(20, -1)])
    folds = list(LabeledKFold(rng.integers(2, 6), shuffle=True, random_state=seed).split(None, y))
    assert sorted(np.concatenate([test for _, test in folds])) == np.flatnonzero((y >= 0) & (y != 6)).tolist()
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(len(y)))
        assert set(y[train]) == set(y)


@pytest.mark.parametrize("names", [[0, 1, 2, -1], ["a", "b", "c", None]])
def test_named_scorers_see_only_labelled_rows(names):
    X, y, source, _ = make_problem()
    source = type(source)(source.X, [names[code] for code in source.y])
    y = np.array([names[code] for code in y])
    assert cross_val_score(KHDA(), X, y, cv=LabeledKFold(), scoring="accuracy", params={"source": source}).mean() > 0.85


def test_too_few_labels():
    with pytest.raises(ValueError, match="3 folds need"):
        next(LabeledKFold().split(None, [0, 1, -1, -1]))
