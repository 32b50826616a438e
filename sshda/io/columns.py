"""Which columns of a table are features, which is the label, and which only name the rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sshda.io.classes import clean, parse_labels
from sshda.io.dataset import Dataset, Request
from sshda.labels import listed

_ROW_NAMES = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.\d+")  # as R and pandas head them
_ID_NAME = re.compile(r"(?i:(.*[\W_])?id)|.*[a-z]I[dD]")
_INDEX_NAME = re.compile(r"(?i:index|idx|key|row(names?)?|level_0)|X(\.\d+)?")  # ids only if no value repeats
_ROWS_TO_JUDGE = 10  # distinct values fall in order by chance once in 10!/2 columns


@dataclass(frozen=True)
class Roles:
    """Positions in a table's `names`."""

    names: list[str]
    features: list[int]
    label: int | None
    id: int | None


def assign_roles(header: Sequence[str], request: Request, index: Sequence[str] = ()) -> Roles:
    """Give each column its role. `index` names the columns that the file itself declares to be row names."""
    names = [clean(name) for name in header]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise ValueError(f"Several columns are named {repeated[0]!r}. Give each column a name of its own.")
    row_names = [i for i, name in enumerate(names) if _ROW_NAMES.fullmatch(name) or name in index]

    label = find(names, request.label or "label")
    if label is None and request.label is not None:
        option = "--source-label" if request.domain == "source" else "--label"
        raise ValueError(
            f"No column is named {request.label!r}; the last are {names[-5:]}. Name the column of labels with "
            f"{option}, or add one with a label in at least one row of each class."
        )
    id = None if request.id is None else find(names, request.id)
    if id is None and request.id is not None and request.domain != "source":
        raise ValueError(f"No column is named {request.id!r}, which --id asks for; the first are {names[:5]}.")

    if request.columns is None or isinstance(request.columns, range):
        others = {label, id, *row_names, *(find(names, name) for name in request.ignore)}
        others |= {find(names, "id")} - {find(names, name) for name in request.keep}
        features = [i for i in range(len(names)) if i not in others]
    else:
        features = _match(names, request.columns)
    if not features:
        raise ValueError(f"No column is left as a feature: the columns are {listed(np.array(names))}.")

    if id is None:
        leading = [i for i in row_names if names[i] or i == 0]
        id = next((i for i in (find(names, "id"), *leading) if i not in {None, label, *features}), None)
    return Roles(names, features, None if request.label is None else label, id)


def find(names: Sequence[str], wanted: str) -> int | None:
    """The position of the column named `wanted`, or failing that of the only one so named in another case."""
    wanted = clean(wanted)
    if wanted in names:
        return names.index(wanted)
    alike = [i for i, name in enumerate(names) if name.casefold() == wanted.casefold()]
    return alike[0] if len(alike) == 1 else None


def assemble(X: NDArray[Any], labels: Any, ids: Any, roles: Roles, request: Request) -> Dataset:
    """The dataset of a table's parts. `labels` is an Arrow column and `ids` a sequence, where the table has them."""
    names = [roles.names[i] for i in roles.features]
    if request.columns is None or isinstance(request.columns, range):
        _refuse_forgotten_ids(X, names, request)
        _refuse_totals(X)
    y = None
    if labels is not None:
        plain = labels.cast(labels.type.value_type) if pa.types.is_dictionary(labels.type) else labels
        encoded = plain.dictionary_encode(null_encoding="encode").combine_chunks()
        y = parse_labels(encoded.dictionary.to_pylist(), request.unlabeled)[encoded.indices.to_numpy()]
    if roles.id is None:
        return Dataset(X, y, names)
    heading = roles.names[roles.id]
    return Dataset(X, y, names, np.asarray(ids, object), "id" if _ROW_NAMES.fullmatch(heading) else heading)


def _match(names: list[str], wanted: Sequence[str]) -> list[int]:
    """As `find`, for many names at once. Case is overlooked only if it tells no two columns apart."""
    differ_by_case = any(len(set(map(str.casefold, each))) < len(set(each)) for each in (names, wanted))
    key = clean if differ_by_case else lambda text: clean(text).casefold()
    position = {key(name): i for i, name in enumerate(names)}
    if lacking := [name for name in wanted if key(name) not in position]:
        raise ValueError(f"The model needs columns that are not here: {listed(np.array(lacking))}.")
    return [position[key(name)] for name in wanted]


def _refuse_forgotten_ids(X: NDArray[Any], names: list[str], request: Request) -> None:
    """In a file sorted by class, or collected class by class, an id gives the answer away."""
    kept = {find(names, name) for name in request.keep}
    head = X[:100]
    for j in np.flatnonzero((head == head.round()).all(axis=0)):
        if j not in kept and (_ID_NAME.fullmatch(names[j]) or _counts_rows(names[j], X[:, j])):
            raise ValueError(
                f"Column {names[j]!r} looks like ids or row numbers, which can give the classes away. "
                f"Pass --id {names[j]!r} or --ignore {names[j]!r}; or --keep {names[j]!r} if it is a feature."
            )


def _counts_rows(name: str, values: NDArray[Any]) -> bool:
    """Whether distinct whole numbers are in order, consecutive in some order, or headed like an index."""
    if len(values) < _ROWS_TO_JUDGE or len(set(values[:100].tolist())) < min(len(values), 100):
        return False
    steps, gaps = np.diff(values), np.diff(np.sort(values))
    is_ordered = (steps > 0).all() or (steps < 0).all()
    return bool(is_ordered or (gaps == 1).all() or (gaps.all() and _INDEX_NAME.fullmatch(name)))


def _refuse_totals(X: NDArray[Any]) -> None:
    columns = X[:, np.flatnonzero(X[-1])[:8]]
    if len(X) >= _ROWS_TO_JUDGE and columns.size and np.allclose(columns[:-1].sum(axis=0), columns[-1], 1e-3, 0):
        raise ValueError("The last row holds the totals of the others. Delete it.")
