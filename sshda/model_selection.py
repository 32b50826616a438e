"""Cross-validation for a target that is mostly unlabelled."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator, cross_validate
from sklearn.utils import check_random_state

from sshda.labels import encode, read_labels
from sshda.source import take_given

__all__ = ["HeldOut", "LabeledKFold", "cross_val_proba"]


class LabeledKFold(BaseCrossValidator):
    """Stratified folds that test on labelled rows only, and train on all the other rows.

    scikit-learn's splitters put unlabelled rows in the test folds, where a named scorer such as "accuracy" counts each
    as a mistake. Here they always stay in training, and so does the only labelled row of a class.

    Parameters
    ----------
    n_splits : int, default=3
    shuffle : bool, default=False
        Whether each class's rows are dealt to the folds in random order.
    random_state : int, RandomState or None, default=0

    Examples
    --------
    >>> for train, test in LabeledKFold(2).split(None, [0, 0, 1, 1, -1, -1]):
    ...     print(train, test)
    [1 3 4 5] [0 2]
    [0 2 4 5] [1 3]
    """

    def __init__(self, n_splits: int = 3, *, shuffle: bool = False, random_state: Any = 0) -> None:
        if not isinstance(n_splits, int | np.integer) or n_splits < 2:
            raise ValueError(f"n_splits must be an integer of at least 2, not {n_splits!r}.")
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """The training and test rows of each fold."""
        labels, labeled = read_labels(y)
        _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        order = np.flatnonzero(sizes[codes] > 1)
        if len(order) < self.n_splits:
            raise ValueError(
                f"{self.n_splits} folds need as many labels in classes with more than one, and y has {len(order)}."
            )
        if self.shuffle:
            order = check_random_state(self.random_state).permutation(order)
        by_class = np.flatnonzero(labeled)[order[np.argsort(codes[order], kind="stable")]]
        for fold in range(self.n_splits):
            test = np.sort(by_class[fold :: self.n_splits])
            yield np.delete(np.arange(len(labeled)), test), test


class HeldOut(NamedTuple):
    """Class probabilities of labelled rows, each from a model that did not see that row.

    Attributes
    ----------
    rows : ndarray of shape (n,)
        Their positions in `X`, in order. The only labelled row of a class is not among them.
    classes : ndarray of shape (n_classes,)
    probabilities : ndarray of shape (n, n_classes)
    """

    rows: NDArray[np.intp]
    classes: NDArray[Any]
    probabilities: NDArray[np.float64]


def cross_val_proba(
    estimator: Any, X: Any, y: Any, *, cv: int | LabeledKFold = 3, n_jobs: int | None = None, **params: Any
) -> HeldOut:
    """Out-of-sample probabilities for the labelled rows, at the cost of one fit for each fold.

    It takes the place of scikit-learn's `cross_val_predict`, which makes a class of the unlabelled rows.

    Parameters
    ----------
    estimator : estimator or pipeline
    X, y
        The target, as `fit` takes it.
    cv : int or LabeledKFold, default=3
    n_jobs : int, optional
        Folds at a time. By default, one.
    **params
        The other arguments of `fit`, such as `source` and `ids`.

    Examples
    --------
    >>> from sshda import KHDA
    >>> X = [[0.0, 1.0], [0.1, 1.0], [0.2, 1.0], [1.0, 0.2], [1.0, 0.1], [1.0, 0.0]]
    >>> held_out = cross_val_proba(KHDA(), X, ["a", "a", None, None, "b", "b"], cv=2, source=None)
    >>> held_out.rows.tolist(), held_out.classes[held_out.probabilities.argmax(axis=1)].tolist()
    ([0, 1, 4, 5], ['a', 'a', 'b', 'b'])
    """
    folds = list((cv if isinstance(cv, LabeledKFold) else LabeledKFold(cv)).split(X, y))
    options = {"scoring": lambda *_: 0, "error_score": "raise", "return_estimator": True}
    models = cross_validate(estimator, X, y, cv=folds, n_jobs=n_jobs, params=params, **options)["estimator"]
    rows = np.sort(np.concatenate([test for _, test in folds]))
    classes = np.unique(np.concatenate([model.classes_ for model in models]))
    probabilities = np.zeros((len(rows), len(classes)))
    for model, (_, test) in zip(models, folds, strict=True):
        cells = np.ix_(rows.searchsorted(test), encode(model.classes_, classes))
        probabilities[cells] = model.predict_proba(take_given(X, test))
    return HeldOut(rows, classes, probabilities)
