"""The files that a command names: reading both domains alike, and checking outputs before the work."""

import os
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from sshda.cli.classes import (
    as_spelt,
    check_classes,
    check_default_markers,
    labeled,
    of_one_type,
    refuse_labels_as_features,
    without_markers,
)
from sshda.cli.messages import as_flag, inform
from sshda.io.answers import Answer, read_answers, with_answers
from sshda.io.classes import parse_labels
from sshda.io.columns import find
from sshda.io.dataset import Dataset, NoLabels
from sshda.io.reading import read
from sshda.runtime.options import spelling_options
from sshda.source import Source

_FLAGS = {
    "target": {"variables": "target_variables"},
    "source": {name: f"source_{name}" for name in ("variables", "label", "label_file", "sheet")},
}
"""The keywords of `read` that have an option for each domain."""


def table_options(arguments: Namespace) -> dict[str, Any]:
    shared = {name: getattr(arguments, name) for name in ("id", "ignore", "keep", "decimal", "trial")}
    return shared | {"n_jobs": arguments.jobs}


def input_paths(arguments: Namespace) -> list[str]:
    label_files = [arguments.label_file, *arguments.source_label_file]
    return [*arguments.source, arguments.target, *arguments.answers, *filter(None, label_files)]


def read_domains(arguments: Namespace, need_labels: bool = True) -> tuple[Dataset, list[Dataset]]:
    """The target with its answers, and the sources, with labels of one type."""
    label_files = arguments.source_label_file or [None] * len(arguments.source)
    if len(label_files) != len(arguments.source):
        raise ValueError("Give one --source-label-file for each --source, or '' for a source that has its own labels.")
    options = {"label": arguments.source_label or arguments.label or "label", "sheet": arguments.source_sheet}
    sources = [
        _read(arguments, path, "source", variables=arguments.source_variables, label_file=labels or None, **options)
        for path, labels in zip(arguments.source, label_files, strict=True)
    ]
    target = _read_target(arguments, sources, need_labels and not arguments.answers)
    refuse_unknown(arguments, [target, *sources])
    if arguments.unlabeled is None:
        for path, source in zip(arguments.source, sources, strict=True):
            check_default_markers(path, source.y, target.y)
    if arguments.answers:
        own = without_markers(target.y, arguments.unlabeled)
        y = with_answers(own, answers_in(arguments, arguments.answers, target), target)
        target = replace(target, y=y, truth=None if target.truth is None else np.where(labeled(y), y, target.truth))
    target, *sources = of_one_type([target, *sources], arguments.unlabeled)

    for path, data in zip([arguments.target, *arguments.source], [target, *sources], strict=True):
        assert data.y is not None
        (rows, columns), labels = data.X.shape, data.y[labeled(data.y)].tolist()
        classes = f"{len(labels):,} labelled in {len(set(labels)):,} classes"
        inform(arguments, f"{path}: {rows:,} rows of {columns:,} features, {classes}")
    check_classes(arguments.target, target, dict(zip(arguments.source, sources, strict=True)), need_labels)
    return target, sources


def answers_in(arguments: Namespace, paths: list[str], target: Dataset) -> list[Answer]:
    answers = [answer for path in paths for answer in read_answers(path, target, arguments.label or "label")]
    labels = without_markers(as_spelt(np.array([answer.label for answer in answers], object)), arguments.unlabeled)
    return [answer._replace(label=label) for answer, label in zip(answers, labels, strict=True)]


def as_source(sources: list[Dataset], renames: Iterable[tuple[str, str]] = ()) -> Source | list[Source] | None:
    """Each source takes the new names of those columns that it has."""
    new_names = dict(renames)
    owned = [{old: new for old, new in new_names.items() if old in (each.columns or ())} for each in sources]
    if unknown := new_names.keys() - set().union(*owned):
        raise ValueError(f"--rename names {min(unknown)!r}, which is no source's feature. It reads SOURCE=TARGET.")
    several = [Source(each.table, each.y, each.ids, own or None) for each, own in zip(sources, owned, strict=True)]
    return several if len(several) > 1 else next(iter(several), None)


def refuse_unknown(arguments: Namespace, files: list[Dataset]) -> None:
    """A misspelt name would leave its column among the features."""
    for flag in ("ignore", "keep"):
        for name in getattr(arguments, flag):
            if all(find(file.header, name) is None for file in files):
                close = get_close_matches(name, [each for file in files for each in file.header], 1)
                hint = f" Did you mean {close[0]!r}?" if close else ""
                raise ValueError(f"--{flag} names {name!r}, but no file has such a column.{hint}")


def _read(arguments: Namespace, path: str, domain: Any, **options: Any) -> Any:
    """With labels as they are spelt, or None in an empty cell."""
    with spelling_options(lambda name, value: as_flag(_FLAGS[domain].get(name, name), value)):
        data = read(path, domain=domain, unlabeled=(), **table_options(arguments), **options)
    if data.ids is not None and set(map(type, data.ids)) - {str, int, type(None)}:  # such as an index of dates
        data = replace(data, ids=as_spelt(parse_labels(data.ids, ())))
    y = np.full(data.X.shape[0], None) if data.y is None else as_spelt(data.y)
    return replace(data, y=y, truth=None if data.truth is None else as_spelt(data.truth))


def _read_target(arguments: Namespace, sources: list[Dataset], need_labels: bool) -> Any:
    """It may lack the column of labels, unless --label can only have meant this file."""
    options = {"variables": arguments.target_variables, "sheet": arguments.sheet, "label_file": arguments.label_file}
    try:
        return _read(arguments, arguments.target, "target", label=arguments.label or "label", **options)
    except NoLabels:
        if need_labels or arguments.label_file or (arguments.label and (arguments.source_label or not sources)):
            raise
    target = _read(arguments, arguments.target, "target", label=None, **options)
    refuse_labels_as_features(arguments.target, target, sources)
    inform(arguments, f"{arguments.target} has no column of labels")
    return target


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
