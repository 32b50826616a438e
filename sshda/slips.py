"""Labels that are probably no class of their own: a marker for "unlabelled", or another spelling of a class."""

import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from sshda.labels import read_labels

_MARKERS = {
    "unknown",
    "unlabeled",
    "unlabelled",
    "unassigned",
    "unannotated",
    "unclassified",
    "n/a",
    "?",
    "tbd",
    "todo",
}
_FEWEST_ROWS = 10  # in fewer, any class may hold the majority

Tally = Counter[Any]
"""How many rows have each label. None counts the unlabelled."""


def tally(y: Any, name: str = "y") -> Tally:
    labels, labeled = read_labels(y, name)
    counts = Counter(labels.tolist())
    counts[None] = len(labeled) - len(labels)
    return counts


def classes_in(counts: Tally) -> set[Any]:
    return counts.keys() - {None}


def _mark_in_python(label: Any) -> str:
    return f"use sshda.mark_unlabeled(y, {label!r})"


def refuse_slips(
    name: str, target: Tally, sources: Mapping[str, Tally], advice: Callable[[Any], str] = _mark_in_python
) -> None:
    """Refuse a target's label that would spoil the fit. `advice` tells how to declare that a label is a marker."""
    known = set().union(*map(classes_in, sources.values()))
    spellings = {_loosely(label): label for label in known}
    for label in sorted(classes_in(target)):
        if label not in known and isinstance(label, str) and isinstance(spellings.get(_loosely(label)), str):
            other = spellings[_loosely(label)]
            raise ValueError(f"{name}: Its class {label!r} is {other!r} in the source. Spell them alike.")
        rows, is_named_so = target[label], _loosely(label) in _MARKERS
        is_most = 2 * rows > target.total() and rows >= _FEWEST_ROWS
        if label in known:
            is_marker = is_named_so and is_most
        elif known:
            is_marker = is_named_so or (is_most and not known.isdisjoint(target))
        else:
            is_marker = is_named_so and (rows > target[None] or 2 * rows > target.total() - target[None])
        if is_marker:
            lacking = ", which the source lacks" * bool(known and label not in known)
            remedy = "give it another name" if is_named_so else "the source needs rows of it"
            raise ValueError(
                f"{name}: {rows:,} of {target.total():,} rows have the label {label!r}{lacking}. "
                f"If that means no label, {advice(label)}. If it is a class, {remedy}."
            )


def warn_of_twins(domains: Mapping[str, Tally]) -> None:
    """Classes that differ only in case stay apart, since some data sets mean them so."""
    for name, counts in domains.items():
        seen: dict[str, str] = {}
        for label in sorted(each for each in counts if isinstance(each, str)):
            if (first := seen.setdefault(_loosely(label), label)) != label:
                message = f"{name} has both {first!r} and {label!r}, which count as two classes."
                warnings.warn(f"{message} If they are one, spell them alike.", stacklevel=4)
                return


def _loosely(label: Any) -> str:
    return unicodedata.normalize("NFKC", str(label)).casefold().strip(" .,;'\"")
