"""The file of rows that a person is asked to label, and the answers in it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sshda.ids import NO_ID, read_ids
from sshda.io.classes import as_text
from sshda.io.dataset import Dataset, FilePath, NoLabels
from sshda.io.output import Table, with_ids
from sshda.io.reading import read
from sshda.labels import listed
from sshda.runtime.output import spreadsheet_text

_ROW = "row"


class Answer(NamedTuple):
    """What one row of an answer file says of one row of the target."""

    row: int
    label: str | None
    place: str


def questions(target: Dataset, rows: NDArray[np.intp], hints: Table) -> Table:
    """A table with an empty label for each of `rows`. They are also numbered, from 1, unless ids tell them apart."""
    table = {**hints, "label": [None] * len(rows)}
    if target.ids is None or len(set(read_ids(target.ids)) - {NO_ID}) < len(target.ids):
        table = {_ROW: (rows + 1).tolist(), **table}
    return with_ids(table, None if target.ids is None else target.ids[rows], target.id_name)


def read_answers(path: FilePath, target: Dataset, label: str = "label") -> list[Answer]:
    """Every row that the file names, with its label as text, or None where the cell is still empty."""
    options: dict[str, Any] = {"columns": (), "domain": "source", "unlabeled": ()}
    try:
        file = read(path, id=target.id_name, **options)
    except NoLabels:
        options["label"] = label
        file = read(path, id=target.id_name, **options)
    assert file.y is not None
    labels = list(map(_unescaped, as_text(file.y)))
    if _ROW in map(str.casefold, file.header) and (file.id_name or "").casefold() != _ROW:
        names = read_ids(read(path, id=_ROW, **options).ids)
        found = [[int(name) - 1] if name.isdecimal() and 0 < int(name) <= target.X.shape[0] else [] for name in names]
        if file.ids is not None and target.ids is not None:
            allowed = _find(read_ids(file.ids), read_ids(target.ids), match_missing=True)
            found = [[row for row in rows if row in same] for rows, same in zip(found, allowed, strict=True)]
        what = "row numbers"
    elif file.ids is not None and target.ids is not None:
        names, what = read_ids(file.ids), "ids"
        found = _find(names, read_ids(target.ids))
    else:
        ids = "" if target.ids is None else f"{target.id_name!r} with the target's ids, or a column "
        raise ValueError(f"{path}: It needs a column {ids}{_ROW!r} that counts the target's rows from 1.")
    if unknown := [i for i, rows in enumerate(found) if not rows and (names[i] != NO_ID or labels[i] is not None)]:
        numbers = listed(np.array(unknown) + 1)
        raise ValueError(
            f"{path}: Its rows {numbers} have {what} that do not fit the target: {listed(names[unknown])}."
        )
    return [Answer(row, labels[i], f"row {i + 1} of {path}") for i, rows in enumerate(found) for row in rows]


def with_answers(y: NDArray[Any], answers: Sequence[Answer], target: Dataset) -> NDArray[Any]:
    """A copy of the labels `y`, which are text or None, with the answers filled in. None may contradict another."""
    y, places, conflicts = y.copy(), {}, []
    for row, label, place in (answer for answer in answers if answer.label is not None):
        if y[row] is None:
            y[row], places[row] = label, place
        elif y[row] != label:
            earlier = places.get(row, "the target")
            conflicts.append(f"{row_name(target, row)} is {y[row]!r} in {earlier}, but {label!r} in {place}")
    if conflicts:
        more = f"; and {len(conflicts) - 5} more" * (len(conflicts) > 5)
        raise ValueError(f"Some answers conflict: {'; '.join(conflicts[:5])}{more}. Keep one label for each.")
    return y


def row_name(data: Dataset, row: int) -> str:
    return f"row {row + 1}" + ("" if data.ids is None else f" ({data.ids[row]})")


def _find(ids: NDArray[Any], among: NDArray[Any], match_missing: bool = False) -> list[list[int]]:
    """All positions of each id. A spreadsheet may have turned 007 into 7, which will do if it can mean nothing else."""
    positions: dict[str, list[int]] = defaultdict(list)
    for position, name in enumerate(among.tolist()):
        if name != NO_ID or match_missing:
            positions[name].append(position)
    spellings = defaultdict(list)
    for name in filter(str.isdecimal, positions):
        spellings[name.lstrip("0")].append(name)

    def find(name: str) -> list[int]:
        alike = spellings.get(name.lstrip("0"), []) if name.isdecimal() else []
        return positions.get(name) or positions.get(alike[0] if len(alike) == 1 else _unescaped(name), [])

    return list(map(find, ids.tolist()))


def _unescaped(text: Any) -> Any:
    """Without the apostrophe that kept a spreadsheet from running it."""
    return text[1:] if text and text[0] == "'" and spreadsheet_text(text[1:]) == text else text
