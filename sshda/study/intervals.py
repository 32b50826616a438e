"""Standard errors for results on overlapping splits of one data set."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from sshda.study.splits import Split


@dataclass(frozen=True)
class Estimate:
    """An accuracy in percent, or a difference of two in points. What cannot be estimated is NaN.

    Attributes
    ----------
    mean : float
    standard_error : float
        Allows for the finite number of trials and of rows.
    low, high : float
        The 95 % interval.
    trial_error : float
        The standard deviation over trials divided by √trials, which papers report. More trials take it to zero, so it
        describes these rows only.
    trials : int
        The trials that it rests on: those in which no fit involved failed.
    """

    mean: float = np.nan
    standard_error: float = np.nan
    low: float = np.nan
    high: float = np.nan
    trial_error: float = np.nan
    trials: int = 0


def estimate(values: Sequence[NDArray[np.float64]], splits: Sequence[Split]) -> Estimate:
    """The mean over trials of the mean over test rows of `values`, which are 0 or 1, or differences of such.

    The variance has three parts. With s² the variance of the T trials' means, k labelled rows in a trial, N rows that
    were ever labelled or tested, and rᵢ the part of the mean's residual that falls on test row i:

    - s²/T, for having drawn only T splits;
    - s² k/N, because all trials draw their labelled rows from the same N (after Nadeau and Bengio, 2003);
    - Σ rᵢ², because all trials test on the same rows. One more disagreement on one row is added, so that a few rows
      that all agree do not give an interval of no width.

    The degrees of freedom are Satterthwaite's.
    """
    trials = len(values)
    if trials == 0:
        return Estimate()
    means = np.array([each.mean() for each in values])
    mean = float(means.mean())
    if trials == 1:
        return Estimate(100 * mean, trials=1)

    tested = np.concatenate([split.test for split in splits])
    residuals = np.bincount(tested, np.concatenate([(each - mean) / (trials * len(each)) for each in values]))
    labeled = np.concatenate([split.labeled for split in splits])
    n_tested, n_known = (np.count_nonzero(np.bincount(rows)) for rows in (tested, np.append(tested, labeled)))

    spread = float(means.var(ddof=1))
    of_trials = spread * (1 + len(labeled) / n_known) / trials
    of_rows = float(residuals @ residuals + 1 / n_tested**2)
    freedom = (of_trials + of_rows) ** 2 / (of_trials**2 / (trials - 1) + of_rows**2 / max(1, n_tested - 1))
    return _interval(100 * mean, 100 * (of_trials + of_rows) ** 0.5, freedom, 100 * (spread / trials) ** 0.5, trials)


def allow_for_luck(gain: Estimate, gains: Sequence[float]) -> Estimate:
    """Widen the `gain` of one source over the mean of K controls, given its `gains` over each, if they scatter more.

    A source that is no better than the controls is one more draw from them, so it differs from their mean with
    variance s² (1 + 1/K), however many rows and trials there are.
    """
    if (count := len(gains)) < 2:
        return gain
    error = float(np.std(gains, ddof=1)) * (1 + 1 / count) ** 0.5
    lucky = _interval(gain.mean, error, count - 1, gain.trial_error, gain.trials)
    return lucky if lucky.high > gain.high else gain


def _interval(mean: float, error: float, freedom: float, trial_error: float, trials: int) -> Estimate:
    reach = float(stdtrit(freedom, 0.975)) * error
    return Estimate(mean, error, mean - reach, mean + reach, trial_error, trials)
