"""The labelled source domain, as `fit` takes it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """A labelled data set that shares its classes with the target, but not its features.

    It is deliberately not array-like: cross-validation slices any array-like fit parameter that
    happens to be as long as the target. Nothing is copied or checked until `fit`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_source_rows, n_source_features)
    y : array-like of shape (n_source_rows,)
        A class for every row, named as in the target.

    Examples
    --------
    >>> Source([[0.0, 1.0], [1.0, 0.0]], ["cat", "dog"])
    Source(2 rows)
    """

    X: Any
    y: Any

    def __repr__(self) -> str:
        return f"Source({len(self.y)} rows)" if hasattr(self.y, "__len__") else "Source(...)"
