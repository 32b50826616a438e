"""Checked rows, with all that travels with them."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sshda.labels import UNLABELED, Codes, encode

Floats: TypeAlias = NDArray[np.floating[Any]]
Matrix: TypeAlias = Any
"""Rows of finite float32 or float64 features: an array in any layout, perhaps read-only, or a canonical CSR array."""

NUMBER, CATEGORY, GAP, DERIVED = range(4)


@dataclass(frozen=True, eq=False)
class Columns:
    """Where each feature of a `Matrix` comes from. Every field has one entry for each feature.

    `names` holds the user's column, as text, or "" throughout if the columns have no names. By its entry in `kinds`,
    a feature is:

    - `NUMBER`: that column in its own unit, with any gaps filled;
    - `CATEGORY`: 1 where the column holds the text in `levels`, which is "" for its rare values together;
    - `GAP`: 1 where the column was empty;
    - `DERIVED`: anything else that was made from it, such as a word's weight, which `levels` tells apart.
    """

    names: NDArray[Any]
    kinds: NDArray[np.int8]
    levels: NDArray[Any]


@dataclass(frozen=True, eq=False)
class Domain:
    """Checked rows and their class codes. `X` may be the user's own array: never write to it.

    `ids` names the object in each row, as `read_ids` gives them, and `columns` describes each feature, under the
    target's names. Either is None if the user gave none.
    """

    X: Matrix
    y: Codes
    ids: NDArray[Any] | None = None
    columns: Columns | None = None

    @property
    def labeled(self) -> NDArray[np.bool_]:
        return self.y != UNLABELED

    def take(self, rows: NDArray[np.integer[Any]]) -> "Domain":
        """The rows at these positions, in that order."""
        ids = None if self.ids is None else self.ids[rows]
        return Domain(take_rows(self.X, rows), self.y[rows], ids, self.columns)

    def labeled_part(self) -> "Domain":
        return self.take(np.flatnonzero(self.labeled))

    def recoded(self, classes: NDArray[Any], new_classes: NDArray[Any]) -> "Domain":
        """With codes into `new_classes` instead of `classes`. A row whose class is not among them is unlabelled."""
        return replace(self, y=np.append(encode(classes, new_classes), UNLABELED)[self.y])


def take_rows(X: Matrix, rows: NDArray[np.integer[Any]]) -> Matrix:
    """`X[rows]`, which is `X` itself if that is all of its rows in order."""
    return X if len(rows) == X.shape[0] and (np.diff(rows) > 0).all() else X[rows]


def dense(X: Matrix) -> Floats:
    return X.toarray() if sp.issparse(X) else X
