"""Cross-validation for a target that is mostly unlabelled."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from sshda.labels import read_labels

__all__ = ["LabeledKFold"]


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
