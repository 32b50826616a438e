"""Turning what users pass into the checked `Domain`s that the methods work on."""

import warnings
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sshda.domain import Columns, Domain, Floats, Matrix, dense
from sshda.ids import read_ids
from sshda.labels import UNLABELED, encode, listed, read_labels
from sshda.slips import refuse_slips, tally, warn_of_twins
from sshda.source import Source
from sshda.tables.matrices import as_matrix, is_finite


def check_features(X: Any, name: str = "X") -> Matrix:
    """Numbers without gaps as a `Matrix`, copied only if they must be."""
    X = as_matrix(X, name)
    if not is_finite(X):
        raise ValueError(f"{name} contains NaN or infinity. Impute those values or drop their rows.")
    return X


def check_domain(
    X: Matrix, y: Any, ids: Any = None, columns: Columns | None = None, prefix: str = ""
) -> tuple[Domain, NDArray[Any]]:
    """A domain, and the classes of its labelled rows, however few. `prefix` goes before an argument's name."""
    labels, labeled = read_labels(y, f"{prefix}y")
    _check_lengths(X, labeled, f"{prefix}X", f"{prefix}y")
    if ids is not None:
        ids = read_ids(ids, f"{prefix}ids")
        _check_lengths(X, ids, f"{prefix}X", f"{prefix}ids")
    classes, codes = np.unique(labels, return_inverse=True)
    y = np.full(len(labeled), UNLABELED, np.int64)
    y[labeled] = codes
    return Domain(X, y, ids, columns), classes


def check_target(
    X: Matrix, y: Any, ids: Any = None, columns: Columns | None = None, *, linked: bool = False
) -> tuple[Domain, NDArray[Any]]:
    """The target and the classes of its labelled rows: at least two, unless it may be `linked` to a source's."""
    target, classes = check_domain(X, y, ids, columns)
    if not linked:
        require_two_classes(classes)
    _check_rows_differ(X, "X")
    return target, classes


def check_labels(y: Any, sources: dict[str, Source]) -> None:
    """Refuse a marker that would count as a class, and a class that the domains spell in two ways."""
    target, others = tally(y), {f"{name}.y": tally(source.y, f"{name}.y") for name, source in sources.items()}
    refuse_slips("y", target, others)
    warn_of_twins({"y": target} | others)


def require_two_classes(classes: NDArray[Any]) -> None:
    if len(classes) == 0:
        raise ValueError("y has no labelled row. Label at least one row of each class.")
    if len(classes) == 1:
        raise ValueError(
            f"y labels only one class, {listed(classes)}, and at least two are needed. -1 means unlabelled: "
            "if your classes are -1 and +1, rename them to 0 and 1."
        )


def all_classes(classes: NDArray[Any], sources: dict[str, Source], must_share: bool = True) -> NDArray[Any]:
    """The target's `classes` and those of the sources, sorted, and of the target's type where that can hold them."""
    union = classes
    for name, source in sources.items():
        own = np.unique(read_labels(source.y, f"{name}.y")[0])
        if len(own) == 0 or len(union) == 0:
            union = own if len(own) else union
            continue
        is_new = encode(own, union) == UNLABELED
        is_text = [each.dtype.kind in "UO" for each in (own, union)]
        if is_text[0] != is_text[1] or (must_share and len(classes) > 1 and (encode(own, classes) == UNLABELED).all()):
            raise _no_shared_class(name, own, classes if len(classes) else union)
        if is_new.any():
            union = np.union1d(union, own[is_new] if is_text[0] else own[is_new].astype(np.int64))
    require_two_classes(union)
    return union


def check_source(
    source: Source,
    X: Matrix,
    classes: NDArray[Any],
    name: str = "source",
    columns: Columns | None = None,
    *,
    whole: bool = False,
) -> Domain:
    """`source`, whose checked rows are `X`, in codes of `classes`. Unless `whole`, only its rows of those classes."""
    columns = _renamed(columns, source, name)
    domain, own = check_domain(X, source.y, source.ids, columns, f"{name}.")
    domain = domain.recoded(own, classes)
    if not whole:
        if len(own) == 0:
            raise ValueError(f"{name}.y has no labelled row, and this method learns only from those of a source.")
        if not domain.labeled.any():
            raise _no_shared_class(name, own, classes)
        if len(others := own[encode(own, classes) == UNLABELED]):
            warnings.warn(
                f"No row of y is labelled {listed(others)}, so these classes of {name}.y cannot be "
                "predicted and their rows are left out. If they occur in the target, label a row of each.",
                stacklevel=5,
            )
        domain = domain.labeled_part()
    _check_rows_differ(domain.X, f"{name}.X")
    return domain


def check_new_names(source: Source, target: Columns | None, name: str) -> None:
    """Each name that `source.rename` gives must be that of a `target` column."""
    if source.rename:
        _require_columns(list(source.rename.values()), target, name, "X")


def check_class_prior(class_prior: Any, classes: NDArray[Any]) -> Floats:
    """Class proportions that sum to 1, from a mapping by class name or a sequence in the order of `classes`."""
    if hasattr(class_prior, "keys"):
        if set(class_prior.keys()) != set(classes.tolist()):
            raise ValueError(f"class_prior must name exactly the classes {listed(classes)}.")
        class_prior = [class_prior[label] for label in classes.tolist()]
    prior = np.asarray(class_prior, dtype=np.float64)
    if prior.shape != classes.shape or not (np.isfinite(prior) & (prior > 0)).all():
        raise ValueError(f"class_prior must hold one positive number for each of the classes {listed(classes)}.")
    return prior / prior.sum()


def _renamed(columns: Columns | None, source: Source, name: str) -> Columns | None:
    if source.rename is not None and not hasattr(source.rename, "keys"):
        raise TypeError(f"{name}.rename must be a dict from the source's column names to the target's.")
    if not source.rename:
        return columns
    _require_columns(list(source.rename), columns, name, f"{name}.X")
    assert columns is not None
    new_names = {old: source.rename.get(old, old) for old in columns.names.tolist()}
    ((commonest, count),) = Counter(new_names.values()).most_common(1)
    if count > 1:
        raise ValueError(f"{name}.rename would leave {name}.X with {count} columns named {commonest!r}.")
    return replace(columns, names=np.array([new_names[old] for old in columns.names.tolist()], object))


def _require_columns(names: list[Any], columns: Columns | None, source_name: str, table: str) -> None:
    if columns is None or not any(columns.names):
        raise ValueError(f"{source_name}.rename needs named columns, and {table} has none. Use a Frame.")
    known = dict.fromkeys(columns.names.tolist())
    if unknown := [each for each in names if each not in known]:
        raise ValueError(
            f"{source_name}.rename names {unknown[0]!r}, which is not among the columns of {table}: "
            f"{listed(np.array(list(known)))}. It maps the source's names to the target's."
        )


def _no_shared_class(name: str, own: NDArray[Any], classes: NDArray[Any]) -> ValueError:
    return ValueError(
        f"{name}.y and y share no class: {name}.y has {listed(own)} and y has {listed(classes)}. "
        "Name the classes alike in both."
    )


def _check_lengths(X: Matrix, y: NDArray[Any], X_name: str, y_name: str) -> None:
    if X.shape[0] != len(y):
        raise ValueError(f"{X_name} has {X.shape[0]} rows but {y_name} has {len(y)}: their lengths must be equal.")


def _check_rows_differ(X: Matrix, name: str) -> None:
    if not hasattr(X, "dtype"):  # a data set of raw items, which only its encoder can read
        return
    if (dense(X[:1]) == dense(X[-1:])).all() and (dense(X.min(axis=0)) == dense(X.max(axis=0))).all():
        problem = f"All rows of {name} are equal" if X.shape[0] > 1 else f"{name} holds only one sample"
        raise ValueError(f"{problem}, so nothing tells its classes apart.")
