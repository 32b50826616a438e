"""An accuracy with a guarantee, from the true labels of a random sample."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_scalar

from sshda.auto.confidence import EstimatedAccuracy
from sshda.labels import as_values, read_labels


def audit_sample(y: Any, n: int, *, random_state: Any = 0) -> NDArray[np.intp]:
    """The positions of `n` unlabelled rows, each as likely as any other; or of all, if there are fewer.

    Have them labelled without showing the predictions, keep those labels out of the fit, and call `audit_accuracy`.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        The labels that the model is fitted on.
    n : int
        With 100 rows the interval reaches at most about 10 points either way, and with 400 about 5.
    random_state : int, RandomState or None, default=0

    Examples
    --------
    >>> sorted(audit_sample(["cat", None, "dog", None], 5).tolist())
    [1, 3]
    """
    check_scalar(n, "n", Integral, min_val=1)
    return check_random_state(random_state).permutation(np.flatnonzero(~read_labels(y)[1]))[:n]


def audit_accuracy(predicted: Any, answers: Any, *, confidence: float = 0.95) -> EstimatedAccuracy:
    """The accuracy on a random sample, with Clopper and Pearson's exact interval for all the rows it was drawn from.

    Parameters
    ----------
    predicted : array-like of shape (n,)
        The model's labels for the rows of `audit_sample`.
    answers : array-like of shape (n,)
        Their true labels. A row without one counts as wrong at the interval's low end, and as right at its high end,
        since hard rows are the likeliest to be skipped.
    confidence : float, default=0.95
        The interval holds the true accuracy in at least this share of samples.

    Returns
    -------
    EstimatedAccuracy
        `mean`, `low` and `high`.

    Examples
    --------
    >>> print(audit_accuracy(["cat"] * 20, ["cat"] * 15 + ["dog"] * 5))
    75% (from 51% to 91%)
    """
    check_scalar(confidence, "confidence", Real, min_val=0, max_val=1, include_boundaries="neither")
    guesses, (truth, is_answered) = as_values(predicted), read_labels(answers, "answers")
    if guesses.shape != is_answered.shape:
        raise ValueError(
            f"predicted has shape {guesses.shape} and answers {is_answered.shape}. Give the sample's rows."
        )
    if not len(truth):
        raise ValueError("answers has no label.")
    if len({isinstance(label, str) for label in (guesses[0], truth[0])}) > 1:
        raise ValueError("One of predicted and answers holds text and the other numbers. Name the classes alike.")
    right, skipped = int((guesses[is_answered].astype(object) == truth.astype(object)).sum()), len(guesses) - len(truth)
    worst, best = (binomtest(k, len(guesses)).proportion_ci(confidence, "exact") for k in (right, right + skipped))
    return EstimatedAccuracy(right / len(truth), float(worst.low), float(best.high))
