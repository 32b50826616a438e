"""A small real task that needs no download."""

import numpy as np

from sshda.datasets.task import Task
from sshda.labels import UNLABELED
from sshda.source import Source


def load_digit_views(shots: int = 3, random_state: int = 0) -> Task:
    """Handwritten digits, described by 64 pixels in the source and by 46 projections in the target.

    The images are scikit-learn's copy of Alpaydin and Kaynak's optical digits. A random third of them is the source.
    The target holds the *other* images, each described by its total ink along every row, column and diagonal, as a
    scanner without a camera would see it. `shots` of each digit are labelled in `y`, and all in `truth`.

    Examples
    --------
    >>> X, y, source, truth = load_digit_views()
    >>> X.shape, source.X.shape, int((y != -1).sum())
    ((1198, 46), (599, 64), 30)
    """
    from sklearn.datasets import load_digits

    digits = load_digits()
    order = np.random.default_rng(random_state).permutation(len(digits.target))
    source, target = np.split(order, [len(order) // 3])
    images, truth = digits.images[target], digits.target[target]
    diagonals = [np.trace(view, offset, 1, 2) for view in (images, images[:, ::-1]) for offset in range(-7, 8)]
    X = np.column_stack([images.sum(axis=1), images.sum(axis=2), *diagonals])

    y = np.full(len(truth), UNLABELED)
    for digit in range(10):
        y[np.flatnonzero(truth == digit)[:shots]] = digit
    return Task(X, y, Source(digits.data[source], digits.target[source]), truth=truth, credit="Alpaydin and Kaynak")
