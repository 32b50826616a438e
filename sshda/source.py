"""The source domain, as `fit` takes it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """A labelled data set that shares its classes with the target, but need not share its features.

    It is deliberately not array-like: cross-validation slices any array-like fit parameter that
    happens to be as long as the target. Nothing is copied or checked until `fit`.

    Parameters
    ----------
    X : array-like, sparse matrix, data frame, AnnData or Frame of shape (n_source_rows, n_source_columns)
    y : array-like of shape (n_source_rows,)
        Each row's class, named as in the target; -1, None, NaN or `pd.NA` where a row is unlabelled.
    ids : array-like of shape (n_source_rows,), optional
        Integers or text that name the object in each row, as the `ids` of `fit` do for the target.
    rename : mapping, optional
        From the name of a source column to that of the target column that means the same.

    Examples
    --------
    >>> Source([[0.0, 1.0], [1.0, 0.0]], ["cat", "dog"])
    Source(2 rows)
    """

    X: Any
    y: Any
    ids: Any = None
    rename: Mapping[str, str] | None = None

    def __repr__(self) -> str:
        return f"Source({len(self.y)} rows)" if hasattr(self.y, "__len__") else "Source(...)"

    def take(self, rows: Any) -> "Source":
        """The rows at these positions, in that order, with their labels and ids."""
        return replace(self, X=take_given(self.X, rows), y=take_given(self.y, rows), ids=take_given(self.ids, rows))


def take_given(values: Any, rows: Any) -> Any:
    """The rows at these positions of a user's X, y or ids, in the same kind of container. None stays None."""
    if values is None:
        return None
    if hasattr(values, "iloc"):
        return values.iloc[rows]
    if type(values).__module__.startswith("pyarrow"):
        return values.take(rows)
    if hasattr(values, "shape"):
        return (values.tocsr() if hasattr(values, "tocsr") else values)[rows]
    return [values[row] for row in rows]


def named_sources(source: Any) -> dict[str, Source]:
    """The sources in a `source` argument, under the names that messages give them."""
    if source is None:
        return {}
    if isinstance(source, Source):
        return {"source": source}
    if isinstance(source, list | tuple) and source and all(isinstance(each, Source) for each in source):
        return {f"source[{i}]": each for i, each in enumerate(source)}
    raise TypeError(f"source must be sshda.Source(X_source, y_source) or None, not {type(source).__name__}.")
