"""Whether a domain's graph joins rows by direction, as the paper's does, or by distance."""

import numpy as np
from sklearn.utils.extmath import row_norms

from sshda.domain import Domain, dense
from sshda.numerics.sampling import sample_rows

FEWEST_COLUMNS_FOR_COSINE = 4  # with fewer, a row's length is at least a third of all that it says
MOST_LABELS = 300
SIGNIFICANT = 1.64  # standard errors: one-sided, 5 %


def choose_metric(domain: Domain) -> str:
    """The cosine, unless the rows have very few columns, or the labels show that it discards what tells the class.

    Each labelled row is given the class of its nearest labelled row by direction, by distance and by length alone. A
    sign test then asks whether either of the last two is right more often than the first.
    """
    if domain.X.shape[1] < FEWEST_COLUMNS_FOR_COSINE:
        return "euclidean"
    rows = np.flatnonzero(domain.labeled)
    rows = rows[sample_rows(domain.y[rows], MOST_LABELS, np.random.default_rng(0))]
    X, y = domain.X[rows].astype(np.float64), domain.y[rows]
    X /= max(X.max(), -X.min()) or 1.0
    squares = row_norms(X, squared=True)
    lengths = np.sqrt(squares).clip(1e-150)
    if np.ptp(lengths) <= 1e-5 * lengths.max():  # both metrics give the same neighbours
        return "cosine"

    products = dense(X @ X.T)
    gaps = np.array([-products / lengths, squares - 2 * products, abs(lengths - lengths[:, None])])
    gaps[:, np.arange(len(y)), np.arange(len(y))] = np.inf
    by_direction, *by_others = y[gaps.argmin(axis=2)] == y
    for right in by_others:
        wins, losses = np.count_nonzero(right > by_direction), np.count_nonzero(right < by_direction)
        if wins - losses > SIGNIFICANT * (wins + losses) ** 0.5:
            return "euclidean"
    return "cosine"
