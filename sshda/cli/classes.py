"""The labels of a command's files: which of them mean no label, and whether the files name their classes alike."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sshda.io.classes import MARKERS, MINUS_ONE, as_text, parse_labels
from sshda.io.dataset import Dataset
from sshda.labels import UNLABELED, listed
from sshda.runtime.options import option
from sshda.slips import classes_in, refuse_slips, tally
from sshda.tables.cells import Cells

_IF_A_CLASS = "If -1 or NA is one of your classes, pass --unlabeled '' so that only an empty cell means no label."


def labeled(y: Any) -> Any:
    return y != (None if y.dtype == object else UNLABELED)


def as_spelt(y: NDArray[Any]) -> NDArray[Any]:
    """Labels that were read with no markers, as text or None."""
    y = as_text(y)
    return np.where(y == MINUS_ONE, "-1", y)


def without_markers(y: NDArray[Any], markers: Collection[str] | None) -> NDArray[Any]:
    return as_spelt(parse_labels(y, markers))


def of_one_type(datasets: list[Dataset], markers: Collection[str] | None) -> list[Dataset]:
    """With labels as `fit` takes them: integers if those of all files are, and otherwise text."""
    parsed = [
        {name: parse_labels(y, markers) for name in ("y", "truth") if (y := getattr(data, name)) is not None}
        for data in datasets
    ]
    if any(y.dtype == object for each in parsed for y in each.values()):
        parsed = [{name: as_text(y) for name, y in each.items()} for each in parsed]
    return [replace(data, **labels) for data, labels in zip(datasets, parsed, strict=True)]  # type: ignore[arg-type]


def check_default_markers(path: str, source: NDArray[Any], target: NDArray[Any]) -> None:
    """A source seldom has unlabelled rows, so a marker in it may well be a class. The labels are as spelt."""
    theirs = set(target.tolist())
    for marker in sorted(MARKERS.intersection(source.tolist())):
        advice = f"{_IF_A_CLASS} Otherwise pass {option('unlabeled', marker)}."
        if marker in theirs and None in theirs:
            raise ValueError(f"{path} has the label {marker!r}, and the target has both that and empty cells. {advice}")
        if marker == "-1":
            warnings.warn(f"{path}: Its rows with the label -1 count as unlabelled. {advice}", stacklevel=1)


def refuse_labels_as_features(path: str, target: Dataset, sources: list[Dataset]) -> None:
    """A target without a column of labels may just have another name for it."""
    known = {str(label) for source in sources for label in classes_in(tally(source.y))}
    frame = target.table
    for position, column in getattr(frame, "others", {}).items():
        name = frame.columns[position]
        if any(name in (source.columns or ()) for source in sources) or column.type.num_fields:
            continue
        if len(known.intersection(texts := Cells.of(column).texts.to_pylist())) > max(1, len(texts) / 2):
            raise ValueError(
                f"{path}: It has no column of labels, but {name!r} holds the source's classes. "
                f"Pass {option('label', name)} and {option('source_label')}; or else {option('ignore', name)}."
            )


def check_classes(path: str, target: Dataset, sources: Mapping[str, Dataset], need_two: bool) -> None:
    """A class that no source has is allowed, but is more often a slip that would spoil every label."""
    ours, theirs = tally(target.y), {name: tally(source.y) for name, source in sources.items()}
    classes, known = classes_in(ours), set().union(*map(classes_in, theirs.values()))
    if need_two and len(classes) < 2:
        raise ValueError(
            f"{path}: {f'Only the class {min(classes)!r} is' if classes else 'No row is'} labelled. "
            f"Label at least one row of each class; sshda suggest chooses which. {_IF_A_CLASS}"
        )
    refuse_slips(path, ours, theirs, lambda label: f"pass {option('unlabeled', label)}")
    if classes and known and classes.isdisjoint(known):
        names, others = (listed(np.array(sorted(each))) for each in (classes, known))
        raise ValueError(f"{path}: Its classes {names} are not the source's, {others}. Name them alike.")
    if not known or not (strangers := sorted(classes - known)):
        return
    if isinstance(strangers[0], int) and known in ({n + 1 for n in classes}, {n - 1 for n in classes}):
        raise ValueError(
            f"{path}: Its classes count from {min(classes)}, the source's from {min(known)}. Number them alike."
        )
    warnings.warn(
        f"{path} has the classes {listed(np.array(strangers))}, which the source lacks. "
        "If one means no label, pass it to --unlabeled.",
        stacklevel=1,
    )
