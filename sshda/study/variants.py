"""The contestants of a study: an estimator, its parameters and the source that it is given."""

from collections import Counter
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from sshda.base import HDAClassifier
from sshda.labels import UNLABELED, Codes, encode
from sshda.methods import make_method
from sshda.source import Source
from sshda.study.controls import Control, NoSource
from sshda.study.splits import Sample


@dataclass(frozen=True)
class TargetOnly:
    """Among the `methods` of `sshda.compare`: this method, a name or an estimator, fitted with `source=None`."""

    method: Any


class Setting(NamedTuple):
    """A point of a sweep."""

    method: str
    parameter: str
    value: Any


@dataclass(frozen=True)
class Variant:
    estimator: Any
    control: Control = field(default_factory=Control)
    setting: Setting | None = None

    def label_test_rows(self, sample: Sample) -> tuple[Codes, float]:
        """Fit a new copy of the estimator; the classes it gives the test rows, and the seconds that took."""
        model, X, codes = deepcopy(self.estimator), sample.target.X, sample.target.y
        core, keyword = innermost(model)
        names = _with_marker(sample.classes)
        rows, y, arguments = X, names[codes], {}
        if model is not core:  # a pipeline's steps may work in place, on rows that are the user's and every fit's
            rows = X.copy()
        if takes_source(core):
            sources = self.control(sample.sources, len(sample.classes))
            given = [Source(each.X, sample.classes[each.y]) for each in sources]
            arguments[keyword] = given[0] if len(given) == 1 else given or None
        elif type(core).__module__.startswith("sklearn.semi_supervised"):
            y, names = codes, np.arange(len(names))
        else:
            labeled = np.flatnonzero(codes != UNLABELED)
            rows, y = X[labeled], sample.classes[codes[labeled]]

        start = perf_counter()
        model.fit(rows, y, **arguments)
        is_transductive = hasattr(core, "transduction_")
        predicted = core.transduction_[sample.test] if is_transductive else model.predict(X[sample.test])
        seconds = perf_counter() - start
        return encode(np.asarray(predicted), names[:-1]), seconds


def innermost(estimator: Any) -> tuple[Any, str]:
    """The classifier inside any pipelines and searches, and the keyword by which a source reaches it."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        core, keyword = innermost(last)
        return core, keyword if get_config()["enable_metadata_routing"] else f"{step}__{keyword}"
    if hasattr(estimator, "estimator") and takes_source((inner := innermost(estimator.estimator))[0]):
        return inner
    return estimator, "source"


def takes_source(estimator: Any) -> bool:
    return isinstance(estimator, HDAClassifier) or has_fit_parameter(estimator, "source")


def make_variant(method: Any) -> Variant:
    if isinstance(method, TargetOnly):
        return replace(make_variant(method.method), control=NoSource())
    if isinstance(method, str):
        return Variant(make_method(method))
    if isinstance(method, type) or not hasattr(method, "fit"):
        raise TypeError(f"A method is a name such as 'khda' or an estimator such as KHDA(), not {method!r}.")
    return Variant(clone(method))


def default_name(variant: Variant, with_parameters: bool = False) -> str:
    estimator = variant.estimator
    name = " ".join(repr(estimator).split()) if with_parameters else type(innermost(estimator)[0]).__name__
    return f"{name}, no source" if isinstance(variant.control, NoSource) else name


def named_variants(methods: Any) -> dict[str, Variant]:
    """Variants by the name that tables show: the user's own, else the class's, with its parameters if it recurs."""
    if isinstance(methods, Mapping):
        names, variants = list(map(str, methods)), list(map(make_variant, methods.values()))
    else:
        is_one = isinstance(methods, str | Pipeline) or not isinstance(methods, Iterable)
        variants = list(map(make_variant, [methods] if is_one else methods))
        uses = Counter(map(default_name, variants))
        names = [default_name(each, with_parameters=uses[default_name(each)] > 1) for each in variants]
    if not names:
        raise ValueError("methods is empty: name at least one.")
    if (most := Counter(names).most_common(1)[0])[1] > 1:
        raise ValueError(f"methods holds {most[0]} more than once. Drop one, or name each in a dict.")
    return dict(zip(names, variants, strict=True))


def swept(variants: dict[str, Variant], sweep: Mapping[str, Any]) -> dict[str, Variant]:
    """A variant for each value of each parameter, one parameter at a time, for the methods that have it."""
    added = {}
    for key, values in sweep.items():
        if isinstance(values, str) or not isinstance(values, Iterable) or not (values := list(values)):
            raise ValueError(f"sweep[{key!r}] must be a list of values to try, not {values!r}.")
        method, _, parameter = key.rpartition(".")
        chosen = [
            name
            for name, variant in variants.items()
            if method.lower() in ("", name.lower()) and parameter in variant.estimator.get_params()
        ]
        if not chosen:
            raise ValueError(f"sweep names {key!r}, but none of {', '.join(variants)} has such a parameter.")
        for name in chosen:
            for value in (each.item() if isinstance(each, np.generic) else each for each in values):
                estimator = clone(variants[name].estimator).set_params(**{parameter: value})
                setting = Setting(name, parameter, value)
                added[f"{name}, {parameter}={value}"] = Variant(estimator, variants[name].control, setting)
    return added


def _with_marker(classes: NDArray[Any]) -> NDArray[Any]:
    """The classes and then the mark of an unlabelled row, so that the code -1 selects it."""
    if classes.dtype.kind in "if":
        return np.append(classes, UNLABELED)
    return np.array([*classes.tolist(), None], dtype=object)
