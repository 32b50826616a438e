"""What a fit found, in a few lines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import sshda
from sshda.cli.classes import labeled
from sshda.io.answers import Answer, row_name
from sshda.io.dataset import Dataset
from sshda.io.output import as_written
from sshda.labels import UNLABELED

_MOST_NAMES = 8


def summary(model: Any, target: Dataset, target_path: str, source_paths: list[str]) -> Iterator[str]:
    """A method has only some of these attributes."""
    tables = ["source.X"] if len(source_paths) == 1 else [f"source[{i}].X" for i in range(len(source_paths))]
    for table, path in zip(["X", *tables], [target_path, *source_paths], strict=True):
        columns = defaultdict(list)
        for name, note in model.column_notes_.get(table, {}).items():
            columns[note].append(name if isinstance(name, str) else f"column {name + 1}")
        yield from (f"{path}: {_some(names)}: {note}" for note, names in columns.items())
    for path, links in zip(source_paths, getattr(model, "links_", ()), strict=False):
        yield from (f"{path}: {link}" for link in links)

    unlabeled = ~labeled(target.y)
    if (estimate := getattr(model, "estimated_accuracy_", None)) is not None and unlabeled.any():
        yield f"Estimated accuracy on the unlabelled rows: {_percent(estimate.mean, estimate.low, estimate.high)}"
    if target.truth is not None and (held_out := unlabeled & labeled(target.truth)).any():
        accuracy = np.mean(model.transduction_[held_out] == target.truth[held_out])
        yield f"Accuracy on the file's {held_out.sum():,} held-out labels: {100 * accuracy:.1f} %"
    if len(suspects := getattr(model, "suspect_labels_", ())):
        rows = [f"{model.transduction_[row]} in {row_name(target, row)}" for row in suspects]
        yield f"Check these given labels, which are probably wrong: {_some(rows, 20)}"


def audit(model: Any, target: Dataset, answers: Sequence[Answer]) -> str:
    unlabeled = ~labeled(target.y)
    truth = {row: label for row, label, _ in sorted(answers, key=lambda each: each.label is not None) if unlabeled[row]}
    skipped = sum(label is None for label in truth.values())
    if skipped == len(truth):
        return "The audit says nothing: it answers no row that the fit saw as unlabelled."
    guesses = list(map(str, as_written(model.transduction_[list(truth)])))
    # Each class is numbered, so that one that a file spells -1 is not taken for no answer.
    codes = {name: code for code, name in enumerate({*guesses, *truth.values()})} | {None: UNLABELED}
    accuracy = sshda.audit_accuracy([codes[name] for name in guesses], [codes[name] for name in truth.values()])
    sample = f"{len(truth):,} rows" + f", {skipped:,} of them unanswered" * bool(skipped)
    return f"Audit of {sample}. Accuracy, with an exact 95 % interval: {_percent(*accuracy)}"


def _percent(mean: float, low: float, high: float) -> str:
    return f"{100 * mean:.1f} % ({100 * low:.1f} to {100 * high:.1f})"


def _some(names: list[str], most: int = _MOST_NAMES) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
