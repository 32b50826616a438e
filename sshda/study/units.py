"""Standardising a table whose columns are in mixed units."""

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import StandardScaler

from sshda.domain import NUMBER, Domain, Matrix

_MIXED_UNITS = 0.6  # the standard deviation of the columns' log spreads, above which they do not share a unit
_WIDEST_SPREAD = 10  # in medians: a column beyond it is in a unit of its own


def has_mixed_units(domain: Domain) -> bool:
    """Whether the columns differ in size. Zeros do not count, so that counts and pixels share a unit."""
    variances = StandardScaler(with_mean=False).fit(domain.X).var_
    filled = (domain.X != 0).sum(axis=0) / domain.X.shape[0]
    spreads = np.sqrt(variances[variances > 0] / filled[variances > 0])
    return len(spreads) > 1 and bool(
        np.log(spreads).std() > _MIXED_UNITS or spreads.max() > _WIDEST_SPREAD * np.median(spreads)
    )


def standardized(domain: Domain) -> Matrix:
    """Categories and words keep their values, and a sparse matrix its zeros."""
    scaler = StandardScaler(with_mean=not sp.issparse(domain.X)).fit(domain.X)
    if domain.columns is not None:
        is_other = domain.columns.kinds != NUMBER
        scaler.mean_[is_other], scaler.scale_[is_other] = 0, 1
    return scaler.transform(domain.X)
