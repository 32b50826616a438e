"""The files that a command names: reading both domains alike, and checking outputs before the work."""

import os
import unicodedata
import warnings
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sshda.cli.messages import inform
from sshda.io.classes import as_text
from sshda.io.dataset import Dataset
from sshda.io.reading import read
from sshda.labels import UNLABELED, listed
from sshda.source import Source


def table_options(arguments: Namespace) -> dict[str, Any]:
    shared = {name: getattr(arguments, name) for name in ("id", "ignore", "keep", "decimal", "trial")}
    return shared | {"n_jobs": arguments.jobs}


def read_domains(arguments: Namespace) -> tuple[Dataset, list[Dataset]]:
    """The target and the sources, with labels of one type."""
    options = table_options(arguments) | {"unlabeled": arguments.unlabeled}
    target = read(arguments.target, label=arguments.label, variables=arguments.target_variables, **options)
    options |= {"label": arguments.source_label or arguments.label, "variables": arguments.source_variables}
    sources = [read(path, domain="source", **options) for path in arguments.source]
    if any(y is not None and y.dtype == object for each in (target, *sources) for y in (each.y, each.truth)):
        target, *sources = map(_with_text_labels, (target, *sources))

    for path, data in zip([arguments.target, *arguments.source], [target, *sources], strict=True):
        rows, features = data.X.shape
        labels = f"{labeled(data.y).sum():,} labelled in {len(_classes(data)):,} classes"
        inform(arguments, f"{path}: {rows:,} rows of {features:,} features, {labels}")
    for path, source in zip(arguments.source, sources, strict=True):
        if not (has_label := labeled(source.y)).all():
            raise ValueError(
                f"{path}: Row {has_label.argmin() + 1} has no label, and every source row needs one. Delete such rows. "
                "If -1 or NA is one of your classes, pass --unlabeled '' so that only an empty cell means no label."
            )
    _check_classes(arguments.target, target, set().union(*map(_classes, sources)))
    return target, sources


def as_source(sources: list[Dataset]) -> Source | list[Source]:
    several = [Source(each.X, each.y) for each in sources]
    return several if len(several) > 1 else several[0]


def labeled(y: Any) -> Any:
    return y != (None if y.dtype == object else UNLABELED)


def check_outputs(outputs: Iterable[str | Path], inputs: Iterable[str]) -> None:
    """Refuse an output that would replace an input or another output, or that cannot be written."""
    taken = {Path(path): "an input" for path in inputs}
    for output in map(Path, outputs):
        if output.is_dir():
            raise ValueError(f"{output} is a folder. Name a file in it.")
        if output.exists() and not output.is_file():
            continue
        for other, role in taken.items():
            if output.resolve() == other.resolve() or (output.exists() and other.exists() and output.samefile(other)):
                raise ValueError(f"{output} is also {role}, and would be overwritten. Choose another name.")
        if not (folder := output.resolve().parent).is_dir():
            raise ValueError(f"{output} cannot be written: the folder {folder} does not exist.")
        if not os.access(folder, os.W_OK) or (output.exists() and not os.access(output, os.W_OK)):
            raise ValueError(f"{output} cannot be written: it or its folder is read-only.")
        taken[output] = "another output"


def _with_text_labels(data: Any) -> Dataset:
    return replace(data, **{name: as_text(y) for name in ("y", "truth") if (y := getattr(data, name)) is not None})


def _classes(data: Any) -> set[Any]:
    return set(data.y[labeled(data.y)].tolist())


def _check_classes(path: str, target: Dataset, known: set[Any]) -> None:
    """A class that no source has is allowed, but is more often a slip that would spoil every label."""
    classes = _classes(target)
    if len(classes) < 2:
        raise ValueError(
            f"{path}: {f'Only the class {min(classes)!r} is' if classes else 'No row is'} labelled. "
            "Label at least one row of each class. If -1 or NA is one of your classes, pass --unlabeled ''."
        )
    strangers = sorted(classes - known)
    if not strangers:
        return
    spellings = {_loosely(name): name for name in known}
    for name in strangers:
        if _loosely(name) in spellings:
            raise ValueError(
                f"{path}: Its class {name!r} is {spellings[_loosely(name)]!r} in the source. Spell them alike."
            )
    names, others = listed(np.array(strangers)), listed(np.array(sorted(known)))
    if classes.isdisjoint(known):
        raise ValueError(f"{path}: Its classes {names} are not the source's, {others}. Name them alike.")
    if isinstance(strangers[0], int) and known in ({n + 1 for n in classes}, {n - 1 for n in classes}):
        raise ValueError(
            f"{path}: Its classes count from {min(classes)}, the source's from {min(known)}. Number them alike."
        )
    counts = {name: np.count_nonzero(target.y == name) for name in strangers}
    commonest = max(counts, key=counts.__getitem__)
    if labeled(target.y).all() and 2 * counts[commonest] > target.X.shape[0]:
        raise ValueError(
            f"{path}: No row is unlabelled, and most have the label {commonest!r}, which the source lacks. "
            f"If that means no label, pass --unlabeled={str(commonest)!r}."
        )
    warnings.warn(
        f"{path} has the classes {names}, which the source lacks. If one means no label, pass it to --unlabeled.",
        stacklevel=1,
    )


def _loosely(name: Any) -> str:
    return unicodedata.normalize("NFKC", str(name)).casefold().strip(".,;'\"")
