"""The contestants of a study: an estimator, its parameters and the source that it is given."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from sshda.base import HDAClassifier
from sshda.domain import Floats
from sshda.labels import UNLABELED, encode
from sshda.methods import make_method
from sshda.runtime.options import option
from sshda.source import take_given
from sshda.study.controls import Control, NoSource
from sshda.study.pairing import Rows
from sshda.study.pool import Form, Sample, with_marker
from sshda.study.scores import Answers
from sshda.tables.frame import Frame


@dataclass(frozen=True)
class TargetOnly:
    """Among the `methods` of `sshda.compare`: this method, a name or an estimator, fitted with `source=None`."""

    method: Any


class Setting(NamedTuple):
    """A point of a sweep."""

    method: str
    parameter: str
    value: Any


class Fit(NamedTuple):
    """What one fit answered, or why it failed. `links` holds the kind, the trust and the words of each one found."""

    answers: Answers | None
    seconds: float = np.nan
    links: Sequence[Sequence[Any]] = ()
    error: str = ""


class Share(Enum):
    """The rows that a method receives."""

    LABELED = "the labelled target rows, and nothing else"
    TARGET = "every target row, and no source"
    SOURCE = "every target row and the labelled source rows"
    LINKS = "every target row and every source row, with any ids"


@dataclass(frozen=True)
class Variant:
    """`unscaled` asks for the encoder's features in their own units."""

    estimator: Any
    control: Control = field(default_factory=Control)
    setting: Setting | None = None
    unscaled: bool = False

    @cached_property
    def share(self) -> Share:
        core = innermost(self.estimator)[0]
        if isinstance(core, HDAClassifier):
            return Share.LINKS if core._uses_links else Share.SOURCE
        if has_fit_parameter(core, "source"):
            return Share.LINKS if has_fit_parameter(core, "ids") else Share.SOURCE
        return Share.TARGET if type(core).__module__.startswith("sklearn.semi_supervised") else Share.LABELED

    @cached_property
    def form(self) -> Form:
        """A pipeline prepares its own columns, and so does a method that links them."""
        parts = self.estimator, *self.estimator.get_params().values()
        if self.share is Share.LINKS or any(isinstance(part, Pipeline) for part in parts):
            return "given"
        return "numbers" if self.unscaled else "scaled"

    def received(self, is_scaled: bool) -> str:
        """In words, for a task whose columns were or were not standardised."""
        has_lost_source = isinstance(self.control, NoSource) and self.share is not Share.LABELED
        columns = {"given": "as given", "scaled": "standardised"}.get(self.form, "unscaled")
        return (Share.TARGET if has_lost_source else self.share).value + f"; tables {columns}" * is_scaled

    def prepare(self, sample: Sample, n_confident: int = 0) -> Callable[[], Fit]:
        """The call that fits a new copy of the estimator, and labels the test rows.

        It also records the confidence in the first `n_confident` classes.
        """
        model, X, codes = deepcopy(self.estimator), sample.target.X, sample.target.y
        core, prefix = innermost(model)
        X = X if isinstance(model, HDAClassifier) else _for_others(X)
        names = with_marker(sample.classes)
        rows, y, arguments = X, names[codes], {}
        if model is not core:  # a pipeline's steps may work in place, on rows that are the user's and every fit's
            rows = deepcopy(X)
        if self.share is Share.TARGET:
            y, names = codes, np.arange(len(names))
        elif self.share is Share.LABELED:
            labeled = np.flatnonzero(codes != UNLABELED)
            rows, y = take_given(X, labeled), sample.classes[codes[labeled]]
        else:
            sources = [
                replace(each, y=(names if UNLABELED in each.y else sample.classes)[each.y])
                for each in self.control(sample.sources, len(sample.classes))
            ]
            arguments[f"{prefix}source"] = sources[0] if len(sources) == 1 else sources or None
            if self.share is Share.LINKS and (sample.target.ids is not None or not isinstance(core, HDAClassifier)):
                arguments[f"{prefix}ids"] = sample.target.ids

        def fit() -> Fit:
            start = perf_counter()
            model.fit(rows, y, **arguments)
            is_transductive = self.share is not Share.LABELED and hasattr(core, "transduction_")
            tested = None if is_transductive else take_given(X, sample.test)
            predicted = np.asarray(core.transduction_)[sample.test] if is_transductive else model.predict(tested)
            seconds = perf_counter() - start
            answers = Answers(encode(np.asarray(predicted), names[:-1]))
            if n_confident:
                answers = Answers(answers.predicted, *_confidence(model, core, X, sample.test, names[:n_confident]))
            links = [(each.kind, float(each.trust), str(each)) for one in getattr(core, "links_", ()) for each in one]
            return Fit(answers, seconds, links)

        return fit


def _for_others(X: Any) -> Any:
    """Code that is not ours does not know a `Frame`, which is what the command line reads."""
    if not isinstance(X, Frame):
        return X
    is_matrix = not X.others and (X.columns is None or sp.issparse(X.numbers))
    return X.numbers if is_matrix else X.to_arrow().to_pandas()


def _confidence(model: Any, core: Any, X: Any, test: Rows, classes: NDArray[Any]) -> tuple[Floats | None, str]:
    """The probabilities of `classes` on the test rows, or else the decision values, and which of the two they are."""
    kind = "predict_proba"
    if hasattr(core, "label_distributions_") and len(core.label_distributions_) == X.shape[0]:
        values = core.label_distributions_[test]
    elif kind := next((name for name in (kind, "decision_function") if hasattr(model, name)), ""):
        values = np.asarray(getattr(model, kind)(take_given(X, test)))
    else:
        return None, ""
    if values.ndim == 1:
        values = np.column_stack([-values, values]) / 2
    columns = encode(classes, np.asarray(model.classes_))
    if kind == "decision_function":
        return np.where(columns == UNLABELED, values.min() - 1, values[:, columns]), kind
    values = np.where(columns == UNLABELED, 0, values[:, columns]).astype(np.float64) + np.finfo(np.float64).tiny
    return values / values.sum(axis=1, keepdims=True), kind


def innermost(estimator: Any) -> tuple[Any, str]:
    """The classifier inside any pipelines and searches, and the prefix of the keywords that reach its `fit`."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        core, prefix = innermost(last)
        return core, prefix if get_config()["enable_metadata_routing"] else f"{step}__{prefix}"
    if hasattr(estimator, "estimator") and has_fit_parameter((inner := innermost(estimator.estimator))[0], "source"):
        return inner
    return estimator, ""


def parameter_path(estimator: Any, name: str) -> str | None:
    """The key under which `set_params` reaches the innermost classifier's parameter `name`, if it has one."""
    core, parameters = innermost(estimator)[0], estimator.get_params()
    if name not in core.get_params(deep=False):
        return None
    return name if core is estimator else next(f"{key}__{name}" for key, part in parameters.items() if part is core)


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
            raise ValueError(
                f"{option('sweep')} names {key!r}, but none of {', '.join(variants)} has such a parameter."
            )
        for name in chosen:
            for value in (each.item() if isinstance(each, np.generic) else each for each in values):
                estimator = clone(variants[name].estimator).set_params(**{parameter: value})
                setting = Setting(name, parameter, value)
                added[f"{name}, {parameter}={value}"] = Variant(estimator, variants[name].control, setting)
    return added
