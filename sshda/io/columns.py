"""Which columns of a table are features, which is the label, and which only name the rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from sshda.io.classes import clean, parse_labels
from sshda.io.dataset import Dataset, NoLabels, Request
from sshda.io.matrices import refuse_infinity
from sshda.io.oddities import refuse_forgotten_ids, refuse_totals
from sshda.labels import listed
from sshda.runtime.options import option
from sshda.tables.frame import Frame, Parts, split_arrow

_ROW_NAMES = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.\d+")  # as R and pandas head them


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
        raise NoLabels(
            f"No column is named {request.label!r}; the last are {names[-5:]}. "
            f"Name the column of labels with {option('label')}."
        )
    id = None if request.id is None else find(names, request.id)
    if id is None and request.id is not None and request.domain != "source":
        raise ValueError(f"No column is named {request.id!r}, which is to hold the ids; the first are {names[:5]}.")

    others = {label, id, *row_names, *({find(names, "id")} - {find(names, name) for name in request.keep})}
    features = choose_features(names, request, others)
    if id is None:
        leading = [i for i in row_names if names[i] or i == 0]
        id = next((i for i in (find(names, "id"), *leading) if i not in {None, label, *features}), None)
    return Roles(names, features, None if request.label is None else label, id)


def choose_features(names: list[str], request: Request, others: set[int | None]) -> list[int]:
    """The columns that were asked for, or else all but `others` and those to ignore."""
    if request.names_columns:
        return _match(names, request.columns)
    others = others | {find(names, name) for name in request.ignore}
    if not (features := [i for i in range(len(names)) if i not in others]):
        raise ValueError(f"No column is left as a feature: the columns are {listed(np.array(names))}.")
    return features


def find(names: Sequence[str], wanted: str) -> int | None:
    """The position of the column named `wanted`, or failing that of the only one so named in another case."""
    wanted = clean(wanted)
    if wanted in names:
        return names.index(wanted)
    alike = [i for i, name in enumerate(names) if name.casefold() == wanted.casefold()]
    return alike[0] if len(alike) == 1 else None


def assemble(features: Parts, labels: Any, ids: Any, roles: Roles, request: Request) -> Dataset:
    """The dataset of a table's parts. `labels` is an Arrow column and `ids` a sequence, where the table has them."""
    names = [roles.names[i] for i in roles.features]
    frame = Frame(features, names)
    if not len(frame):
        raise ValueError("The table has no row.")
    refuse_infinity(frame.numbers, frame.columns[frame.numeric])
    if not request.names_columns:
        refuse_totals(frame.numbers)
        refuse_forgotten_ids(frame, {find(names, name) for name in request.keep})
    y = None
    if labels is not None:
        plain = labels.cast(labels.type.value_type) if pa.types.is_dictionary(labels.type) else labels
        encoded = plain.dictionary_encode(null_encoding="encode").combine_chunks()
        y = parse_labels(encoded.dictionary.to_pylist(), request.unlabeled)[encoded.indices.to_numpy()]
    heading = (
        None if roles.id is None else "id" if _ROW_NAMES.fullmatch(roles.names[roles.id]) else roles.names[roles.id]
    )
    ids = None if roles.id is None else np.asarray(ids, object)
    return Dataset(frame if frame.others else frame.numbers, y, names, ids, heading, None, frame, roles.names)


def from_arrow(table: pa.Table, roles: Roles, request: Request) -> Dataset:
    """The dataset of a typed table that has a column for each of `roles.names`."""
    labels, ids = (None if i is None else table.column(i) for i in (roles.label, roles.id))
    features = split_arrow(table.replace_schema_metadata().select(roles.features))
    return assemble(features, labels, None if ids is None else ids.to_pylist(), roles, request)


def name_columns(data: Dataset, names: list[str], request: Request) -> Dataset:
    """A dataset of one matrix, narrowed to the features that `request` wants of the columns with these `names`."""
    features = choose_features(names, request, set())
    X = data.X if features == list(range(len(names))) else data.X[:, features]
    columns = [names[i] for i in features]
    return replace(data, X=X, columns=columns, table=Frame(X, columns), header=names)


def _match(names: list[str], wanted: Any) -> list[int]:
    """As `find`, for many names at once. Case is overlooked only if it tells no two columns apart."""
    if names == list(wanted):
        return list(range(len(names)))
    differ_by_case = any(len(set(map(str.casefold, each))) < len(set(each)) for each in (names, wanted))
    key = clean if differ_by_case else lambda text: clean(text).casefold()
    position, counts = {key(name): i for i, name in enumerate(names)}, Counter(map(key, names))
    if lacking := [name for name in wanted if key(name) not in position]:
        raise ValueError(f"The model needs columns that are not here: {listed(np.array(lacking))}.")
    if repeated := [name for name in wanted if counts[key(name)] > 1]:
        raise ValueError(f"Several columns are named {repeated[0]!r}, so the file must have them all as in fitting.")
    return [position[key(name)] for name in wanted]
