"""A target with its source."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sshda.source import Source


@dataclass(frozen=True, eq=False, repr=False)
class Task:
    """A target and its source, as the studies take them. It unpacks as `X, y, source, truth`.

    Parameters
    ----------
    X, y, source, ids
        As `fit` takes them.
    paired : "auto", bool or (target_ids, source_ids), default="auto"
        As in `sshda.compare`.
    truth : array-like of shape (n_rows,), optional
        The labels for scoring, if `y` hides some. A study draws its splits from these.
    splits : list of (labeled, test, source_rows), optional
        Published splits, as row positions, for `compare(..., splits="published")`.
    name, about, credit : str, optional
        What a study's results say of the task.
    """

    X: Any
    y: Any
    source: Source | list[Source] | None
    paired: Any = "auto"
    _: KW_ONLY
    ids: Any = None
    truth: Any = None
    splits: Sequence[Sequence[Any]] = ()
    name: str = ""
    about: str = ""
    credit: str = ""

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y, self.source, self.truth))

    def __getitem__(self, index: int | slice) -> Any:
        return tuple(self)[index]

    def __repr__(self) -> str:
        return f"Task({', '.join(filter(None, [self.name, f'{len(self.y)} rows', repr(self.source)]))})"
