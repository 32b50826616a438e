"""Finding the features and the labels among the named arrays of a MATLAB or NumPy file."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sshda.io.classes import parse_labels
from sshda.io.dataset import Dataset, NoLabels, Request
from sshda.io.matrices import refuse_infinity
from sshda.runtime.options import option

_LAYOUTS = {
    "source": ["source_features:source_labels", "S:S_Label", "Xs:Ys"],
    "target": [
        "training_features:training_labels/testing_features:testing_labels",
        "T:T_Label/Ttest:Ttest_Label",
        "Xt:Yt",
    ],
}
"""The names under which the field's benchmarks are passed around."""

_SELECTION = re.compile(r"([^:/]+)(?::([^:/]+))?(?:/([^:/]+)(?::([^:/]+))?)?")


def roots(selection: str) -> set[str]:
    """The file's own variables that a selection draws on."""
    names = [name for name in _parse(selection) if name]
    return {*names, *(re.split(r"[.{]", name)[0] for name in names)}


def select(arrays: Mapping[str, Any], request: Request) -> Dataset:
    selection = request.variables or _known_layout(arrays, request.domain)
    features, labels, test_features, test_labels = _parse(selection or _only_matrix(arrays))
    X = _get(arrays, features, request)
    if X.ndim != 2:
        raise ValueError(f"{features} has the shape {X.shape}, but features need two dimensions.")
    labels = labels or _only_vector(arrays, features, X.shape, request)
    y = None if labels is None else _vector(arrays, labels, request)

    if selection is None and X.shape[0] == X.shape[1]:
        raise ValueError(
            f"{features} is square, so its samples may be rows or columns. "
            f"Pass {option('variables', features)} if they are rows, or {features}.T if they are columns."
        )
    is_transposed = (request.n_labels if y is None else len(y)) == X.shape[1] != X.shape[0]
    X = _features(features, X.T if is_transposed else X, labels, y)
    truth = None
    if test_features is not None:
        X_test = _get(arrays, test_features, request)
        y_test = None if test_labels is None else _vector(arrays, test_labels, request)
        X_test = _features(test_features, X_test.T if is_transposed else X_test, test_labels, y_test)
        if X_test.shape[1] != X.shape[1]:
            raise ValueError(f"{features} has {X.shape[1]} features, but {test_features} has {X_test.shape[1]}.")
        X = sp.csr_array(sp.vstack([X, X_test])) if sp.issparse(X) or sp.issparse(X_test) else np.vstack([X, X_test])
        if y is not None:
            truth = None if y_test is None else parse_labels([*y, *y_test], request.unlabeled)
            y = [*y, *[None] * X_test.shape[0]]

    ids = None
    if request.id is not None and (request.domain != "source" or request.id in arrays):
        ids = np.array(_vector(arrays, request.id, request), object)
        if len(ids) != X.shape[0]:
            raise ValueError(f"{request.id} holds {len(ids)} ids for {X.shape[0]} rows.")
    parsed = None if y is None or request.label is None else parse_labels(y, request.unlabeled)
    return Dataset(X, parsed, None, ids, None if ids is None else request.id, truth)


def _parse(selection: str) -> tuple[Any, ...]:
    if not (match := _SELECTION.fullmatch(selection)):
        raise ValueError(f"{selection!r} must read FEATURES:LABELS, or FEATURES:LABELS/TEST_FEATURES:TEST_LABELS.")
    return match.groups()


def _known_layout(arrays: Mapping[str, Any], domain: str) -> str | None:
    """A layout of this domain; or of the other, if that is all that the file holds."""
    present = {name.split("{")[0] for name in arrays}
    layouts = [*_LAYOUTS[domain], *_LAYOUTS["source" if domain == "target" else "target"]]
    for layout in layouts:
        matrices = {name.split("{")[0] for name, array in arrays.items() if _is_matrix(array)}
        if roots(layout) <= present and (layout in _LAYOUTS[domain] or matrices <= roots(layout)):
            return layout
    return None


def _only_matrix(arrays: Mapping[str, Any]) -> str:
    matrices = [name for name, array in arrays.items() if _is_matrix(array)]
    if len(matrices) != 1:
        problem = "Several variables could be the features" if matrices else "No variable is a matrix of features"
        raise _choose(problem, arrays)
    return matrices[0]


def _only_vector(arrays: Mapping[str, Any], features: str, shape: tuple[int, ...], request: Request) -> str | None:
    vectors = [name for name, array in arrays.items() if _is_vector(array) and max(array.shape) in shape]
    vectors = [name for name in vectors if name not in (features, request.id)]
    named = [name for name in vectors if name == request.label] or [
        name for name in vectors if name.lower() in ("y", "label", "labels")
    ]
    if len(named or vectors) == 1:
        return (named or vectors)[0]
    if request.label is None:
        return None
    problem = (
        "Several variables could be the labels" if vectors else f"No variable has a label for each row of {features}"
    )
    raise _choose(problem, arrays, ValueError if vectors else NoLabels)


def _get(arrays: Mapping[str, Any], name: str, request: Request) -> Any:
    """The variable of this name. A cell stands for its entry of the chosen trial."""
    if name in arrays:
        return arrays[name]
    if name.endswith(".T"):
        return _get(arrays, name.removesuffix(".T"), request).T
    if f"{name}{{{request.trial}}}" in arrays:
        return arrays[f"{name}{{{request.trial}}}"]
    if trials := sum(other.startswith(name + "{") for other in arrays):
        raise ValueError(f"{name} holds trials 1 to {trials}, so {option('trial', request.trial)} is none of them.")
    raise _choose(f"No variable that can be read is named {name!r}", arrays)


def _vector(arrays: Mapping[str, Any], name: str, request: Request) -> list[Any]:
    array = _get(arrays, name, request)
    if not _is_vector(array):
        raise ValueError(f"{name} has the shape {array.shape}, but must hold one value for each row.")
    return (array.toarray() if sp.issparse(array) else array).ravel().tolist()


def _features(name: str, X: Any, labels: str | None, y: list[Any] | None) -> Any:
    if X.ndim != 2 or X.dtype.kind not in "biuf" or 0 in X.shape:
        raise ValueError(f"{name} must be a matrix of real numbers, but holds {X.dtype} in the shape {X.shape}.")
    if y is not None and len(y) != X.shape[0]:
        raise ValueError(f"{name} has {X.shape[0]} rows, but {labels} has {len(y)} labels.")
    X = sp.csr_array(X) if sp.issparse(X) else np.ascontiguousarray(X)
    refuse_infinity(X)
    return X


def _is_matrix(array: NDArray[Any]) -> bool:
    return array.ndim == 2 and min(array.shape) > 1 and array.dtype.kind in "biuf"


def _is_vector(array: NDArray[Any]) -> bool:
    return array.ndim == 1 or (array.ndim == 2 and min(array.shape) == 1)


def _choose(problem: str, arrays: Mapping[str, Any], kind: type[ValueError] = ValueError) -> ValueError:
    found = [f"{name} ({'x'.join(map(str, array.shape))})" for name, array in arrays.items()]
    more = f" and {len(found) - 12} more" if len(found) > 12 else ""
    listing = f" Found: {', '.join(found[:12])}{more}." if found else ""
    return kind(f"{problem}.{listing} Name them with {option('variables', 'FEATURES:LABELS')}.")
