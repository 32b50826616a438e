"""A checked task, and its rows in each form in which a method may receive them."""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sshda.datasets.task import Task
from sshda.domain import Domain
from sshda.labels import UNLABELED, encode, listed
from sshda.runtime.options import option
from sshda.source import Source, named_sources
from sshda.study.pairing import Pairing, Rows
from sshda.study.units import has_mixed_units, standardized
from sshda.tables.fitting import encode_table
from sshda.tables.frame import as_frame
from sshda.validation import all_classes, check_labels, check_new_names, check_source, check_target

Form = Literal["given", "numbers", "scaled"]
"""The user's own table; the encoder's features; or those, standardised if the task calls for it."""

REQUIRED: Any = object()
"""The default of a `source` that may be None, but not forgotten."""


class Split(NamedTuple):
    """Row numbers in the user's data, each in ascending order. `target` holds `labeled`, `test` and all unlabelled."""

    target: Rows
    labeled: Rows
    test: Rows
    sources: list[Rows]


@dataclass(frozen=True, eq=False)
class Sample:
    """What one fit may see: the labels of the test rows are not here. Labels are positions in `classes`."""

    target: Source
    sources: list[Source]
    classes: NDArray[Any]
    test: Rows

    def __sizeof__(self) -> int:
        """By this Dask decides to send a sample to a worker once, and not with every fit."""
        sizes = (each.X.nnz if sp.issparse(each.X) else np.prod(each.X.shape) for each in (self.target, *self.sources))
        return 8 * int(sum(sizes))


class Pool:
    """The domains of a task, coded over `classes`: first the `n_classes` that the target labels, then the sources'."""

    def __init__(self, task: Task, scale: Any = "auto", pairing: Pairing | None = None) -> None:
        if not isinstance(scale, bool) and scale != "auto":
            raise ValueError(f"scale must be 'auto', True or False, not {scale!r}.")
        self.task, self.scale, named = task, scale, named_sources(task.source)
        (X, columns, *_), y = encode_table(task.X), task.y if task.truth is None else task.truth
        check_labels(y, named)
        self.target, own = check_target(X, y, task.ids, columns)
        union = all_classes(own, named)
        others = union[encode(union, own) == UNLABELED]
        self.classes, self.n_classes = np.append(own, others) if len(others) else own, len(own)

        sources = {}
        for name, source in named.items():
            X, columns, *_ = encode_table(source.X, f"{name}.X")
            sources[name] = check_source(source, X, self.classes, name, columns, whole=True)
            check_new_names(source, self.target.columns, name)
        self.sources = list(sources.values())
        self.pairing = pairing or Pairing(task.paired, self.target, sources, self.n_classes)

        domains, given = {"the target": self.target, **sources}, [Source(task.X, None), *named.values()]
        has_ids = [any(self.pairing.linked), *self.pairing.linked]
        numbers = [
            Source(each.X, each.y, each.ids if is_linked else None)
            for each, is_linked in zip(domains.values(), has_ids, strict=True)
        ]
        scaled = [name for name, each in domains.items() if _is_scaled(each, scale)]
        self.is_scaled = bool(scaled)
        self.forms: dict[Form, list[Source]] = {
            "given": list(map(_as_given, numbers, given, domains.values())),
            "numbers": numbers,
            "scaled": [
                replace(each, X=standardized(domain)) if name in scaled else each
                for each, (name, domain) in zip(numbers, domains.items(), strict=True)
            ],
        }
        self.notes = list(self.pairing.notes)
        if len(others):
            self.notes.append(f"The target labels no row {listed(others)}, so these classes are not scored.")
        if scaled:
            self.notes.append(
                f"The numeric columns of {' and '.join(scaled)} were standardised for the methods that do not scale "
                f"them by themselves. Set {option('scale', False)} to leave them as they are."
            )

    def sample(self, split: Split, form: Form, whole: bool, gathered: dict[Any, tuple[Rows, Source]]) -> Sample:
        """The rows of a split. A domain is not copied if it is used whole, or if its rows are those last `gathered`.

        Unless `whole`, there are no ids, and a source has only its rows of the classes that the split labels.
        """
        shown, domains = self.target.y[split.labeled], []
        for index, (domain, rows) in enumerate(zip(self.forms[form], [split.target, *split.sources], strict=True)):
            if index and not whole:
                rows = rows[np.isin(domain.y[rows], shown)]
            if len(rows) < len(domain.y):
                if (key := (id(domain.X), index)) not in gathered or not np.array_equal(gathered[key][0], rows):
                    gathered[key] = rows, domain.take(rows)
                domain = gathered[key][1]
            domains.append(domain if whole else replace(domain, ids=None))
        visible = np.full(len(split.target), UNLABELED)
        visible[np.searchsorted(split.target, split.labeled)] = shown
        test = np.searchsorted(split.target, split.test)
        return Sample(replace(domains[0], y=visible), domains[1:], self.classes, test)

    def with_sources(self, sources: list[Source]) -> "Pool":
        """The same target and pairs, with other sources whose labels are codes."""
        names = with_marker(self.classes)
        task = replace(self.task, source=[replace(each, y=names[each.y]) for each in sources])
        return Pool(task, self.scale, self.pairing)

    def describe(self) -> str:
        """The task in a sentence or two."""
        task, given = self.task, self.forms["given"]
        (rows, columns), *sources = (each.X.shape for each in given)
        text = f"The target has {rows:,} rows of {columns:,} columns, with {self.target.labeled.sum():,} labelled in "
        text += f"{self.n_classes:,} classes."
        if sources:
            sizes = "; ".join(f"{rows:,} rows of {columns:,} columns" for rows, columns in sources)
            text += f" The source{'s have' if len(sources) > 1 else ' has'} {sizes}."
        return " ".join(filter(None, [task.about and f"{task.about}.", text, task.credit and f"Data: {task.credit}."]))


def named_tasks(X: Any, y: Any, source: Any, ids: Any, paired: Any) -> dict[str, Task]:
    """The tasks in a study's first arguments, by the names that its tables show. A single one has the name ""."""
    is_list = isinstance(X, list | tuple) and any(isinstance(each, Task) for each in X)
    if not is_list and not isinstance(X, Task) and not (isinstance(X, dict) and not hasattr(X, "shape")):
        if source is REQUIRED:
            raise TypeError("A study needs source=Source(X_source, y_source), or source=None for the target alone.")
        return {"": Task(X, y, source, paired, ids=ids)}
    tasks = {"": X} if isinstance(X, Task) else X
    if is_list:
        tasks = {getattr(each, "name", "") or f"task {index + 1}": each for index, each in enumerate(X)}
        if len(tasks) < len(X):
            raise ValueError("Two tasks have the same name. Pass a dict that names each.")
    if not tasks or not all(isinstance(task, Task) for task in tasks.values()):
        raise TypeError("Several data sets must each be a sshda.study.Task(X, y, source), in a list or a dict.")
    if y is not None or ids is not None or source is not REQUIRED or not (isinstance(paired, str) and paired == "auto"):
        raise ValueError("With tasks, y, source, ids and paired belong in each Task.")
    return {str(name): task for name, task in tasks.items()}


def with_marker(classes: NDArray[Any]) -> NDArray[Any]:
    """The classes and then the mark of an unlabelled row, so that the code -1 selects it."""
    if classes.dtype.kind in "if":
        return np.append(classes, UNLABELED)
    return np.array([*classes.tolist(), None], dtype=object)


def _is_scaled(domain: Domain, scale: Any) -> bool:
    return domain.columns is not None and has_mixed_units(domain) if scale == "auto" else scale


def _as_given(numbers: Source, given: Source, domain: Domain) -> Source:
    """A data frame stays what it is. Any other matrix of plain numbers is the checked one."""
    if hasattr(given.X, "columns"):
        return replace(numbers, X=given.X, rename=given.rename)
    if domain.columns is None:
        return numbers
    return replace(numbers, X=given.X if isinstance(given.X, np.ndarray) else as_frame(given.X), rename=given.rename)
