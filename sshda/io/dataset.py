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
    X : ndarray, csr_array or Frame of shape (n_rows, n_columns)
        Numbers, with NaN for gaps. If some column holds text or dates, it is `table`.
    y : ndarray of shape (n_rows,) or None
        Integers, with -1 where a row is unlabelled; or strings, with None there. None if no labels were asked for.
    columns : list of str, range or None
        The features' names in a table, or their indices in an svmlight file.
    ids : ndarray of shape (n_rows,) or None
    id_name : str or None
        The heading of the ids.
    truth : ndarray of shape (n_rows,) or None
        `y` together with the labels that the file holds out for testing, if it has any.
    table : Frame, ndarray or csr_array
        `X` with the names of its columns, if the file has any. Give this to `fit` and `predict`.
    header : sequence of str
        The names of all the file's columns, features or not.
    """

    X: Any
    y: NDArray[Any] | None
    columns: list[str] | range | None = None
    ids: NDArray[Any] | None = None
    id_name: str | None = None
    truth: NDArray[Any] | None = None
    table: Any = None
    header: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.table is None:
            object.__setattr__(self, "table", self.X)


@dataclass(frozen=True)
class Request:
    """The options of `sshda.io.read`, which describes them. With `columns=()`, no feature is read."""

    label: str | None = "label"
    id: str | None = None
    ignore: Collection[str] = ()
    keep: Collection[str] = ()
    unlabeled: Collection[str] | None = None
    decimal: str | None = None
    columns: Sequence[str] | range | None = None
    variables: str | None = None
    domain: str = "target"
    trial: int = 1
    n_jobs: int | None = None
    sheet: str | None = None
    n_labels: int | None = None  # in a second file

    @property
    def names_columns(self) -> bool:
        """Whether the features are those of an earlier file, and not to be found in this one."""
        return self.columns is not None and not isinstance(self.columns, range)


class NoLabels(ValueError):
    """The file lacks the labels that were asked for."""
