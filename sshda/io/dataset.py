"""What a reader is asked for, and what it gives back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeAlias

from numpy.typing import NDArray

FilePath: TypeAlias = str | PathLike[str]


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of one file, in the file's order.

    Attributes
    ----------
    X : ndarray or csr_array of shape (n_rows, n_features)
        Finite numbers.
    y : ndarray of shape (n_rows,) or None
        Integers, with -1 where a row is unlabelled; or strings, with None there. None if no labels were asked for.
    columns : list of str, range or None
        The features' names in a table, or their indices in an svmlight file.
    ids : ndarray of shape (n_rows,) or None
    id_name : str or None
        The heading of the ids.
    truth : ndarray of shape (n_rows,) or None
        `y` together with the labels that the file holds out for testing, if it has any.
    """

    X: Any
    y: NDArray[Any] | None
    columns: list[str] | range | None = None
    ids: NDArray[Any] | None = None
    id_name: str | None = None
    truth: NDArray[Any] | None = None


@dataclass(frozen=True)
class Request:
    """The options of `sshda.io.read`, which describes them."""

    label: str | None
    id: str | None
    ignore: Collection[str]
    keep: Collection[str]
    unlabeled: Collection[str] | None
    decimal: str | None
    columns: Sequence[str] | range | None
    variables: str | None
    domain: str
    trial: int
    n_jobs: int | None
