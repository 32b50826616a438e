"""Standard errors for results on overlapping splits of one data set."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from sshda.study.pool import Split


@dataclass(frozen=True)
class Estimate:
    """A score, or a difference of two. Accuracies and recalls are in percent. What cannot be estimated is NaN.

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


def estimate(
    values: Sequence[NDArray[np.float64]],
    splits: Sequence[Split],
    unit: float = 100,
    miss: float = 1,
    groups: float = np.inf,
) -> Estimate:
    """`unit` times the mean over trials of the mean over test rows of `values`, such as 0 for wrong and 1 for right.

    All T trials reuse the same N rows of known class, so the variance has four parts:

    - s²/T, with s² the variance of the trials' means, for having drawn only T splits;
    - Σ rᵢ², with rᵢ the share of the mean's residual that falls on row i, for testing on these rows. One more `miss` on
      one row is added, so that a few rows that all agree do not give an interval of no width;
    - k/N of the part of s² that the choice of test rows does not explain, for drawing k labelled rows from these rows;
    - 3v/M, with v the variance of a row's lasting value, for fitting on the same M rows. No split can show this effect,
      so each row is taken to sway the others as much as it counts itself: doubling its effect adds three variances.

    The degrees of freedom are Satterthwaite's. The rows give fewer if their values were found in `groups`.
    """
    trials = len(values)
    if trials == 0:
        return Estimate()
    means = np.array([each.mean() for each in values])
    mean = float(means.mean())
    if trials == 1:
        return Estimate(unit * mean, trials=1)

    tested = np.concatenate([split.test for split in splits])
    labeled = np.concatenate([split.labeled for split in splits])
    tests = np.bincount(tested)
    n_tested, n_known = int(np.count_nonzero(tests)), int(np.count_nonzero(np.bincount(np.append(tested, labeled))))
    n_test, n_fitted = len(tested) / trials, sum(len(split.target) for split in splits) / trials

    residuals = np.concatenate(values) - mean
    of_testing = float(np.square(np.bincount(tested, residuals)).sum())
    total, spread = float(residuals @ residuals), float(means.var(ddof=1))
    lasting = max(0.0, of_testing - total) / max(1, int(tests @ (tests - 1)))  # covariance of two tests of one row
    within = max(0.0, total - n_test * (trials - 1) * spread) / (len(tested) - trials) if n_test > 1 else 0.0
    of_labels = max(0.0, spread - max(0.0, within / n_test - lasting / n_known))

    of_trials = (spread + of_labels * len(labeled) / n_known) / trials
    of_rows = of_testing / len(tested) ** 2 + (miss / n_tested) ** 2 + 3 * lasting / n_fitted
    freedom = (of_trials + of_rows) ** 2 / (
        of_trials**2 / (trials - 1) + of_rows**2 / max(1, min(n_tested, groups) - 1)
    )
    return _interval(unit * mean, unit * (of_trials + of_rows) ** 0.5, freedom, unit * (spread / trials) ** 0.5, trials)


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
