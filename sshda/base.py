"""The contract that every method keeps."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import validate_data

from sshda.domain import Domain, Floats, Matrix
from sshda.labels import encode, listed, read_labels
from sshda.numerics.calibration import estimate_temperature, softmax
from sshda.runtime.threads import blas_threads, thread_count
from sshda.source import Source
from sshda.validation import check_features, check_source, check_target

Self = TypeVar("Self", bound="HDAClassifier")

# Entries for the `_parameter_constraints` tables.
POSITIVE = Interval(Real, 0, np.inf, closed="neither")
NON_NEGATIVE = Interval(Real, 0, np.inf, closed="left")
FRACTION = Interval(Real, 0, 1, closed="both")
COUNT = Interval(Integral, 1, None, closed="left")


class HDAClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A scikit-learn classifier that learns from a partly labelled target and a labelled `Source`.

    A method implements `_fit` and `_scores`, on checked input and class codes. What it learns must be plain data, so
    that `sshda.save` can store it: arrays, numbers, strings, None, and lists, tuples, dicts and sshda dataclasses of
    those. It must not keep the source's rows, nor a view of the user's arrays.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes of the labelled target rows, sorted.
    transduction_ : ndarray of shape (n_rows,)
        A label for every row that `fit` saw. Labelled rows keep theirs.
    label_distributions_ : ndarray of shape (n_rows, n_classes)
        The probabilities of those labels.
    temperature_ : float
        Probabilities are the softmax of the class scores divided by this.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Present if `X` was a data frame with string column names.
    """

    __metadata_request__fit: ClassVar = {"source": True}
    _parameter_constraints: ClassVar[dict[str, Any]] = {"n_jobs": [Integral, None]}

    _fits_without_source: ClassVar[bool] = False
    _fits_several_sources: ClassVar[bool] = False
    _needs_every_class_in_source: ClassVar[bool] = True

    n_jobs: int | None

    @abstractmethod
    def _fit(self, target: Domain, sources: list[Domain]) -> Floats:
        """Learn, and return the class scores of the target's rows, of shape (n_rows, n_classes).

        `sources` holds exactly one domain, unless the class variables above allow none or several.
        """

    @abstractmethod
    def _scores(self, X: Matrix) -> Floats:
        """Class scores of new rows, of shape (n_rows, n_classes). `X` may differ from `fit`'s in type and layout."""

    def fit(self: Self, X: Any, y: Any, *, source: Source | list[Source] | None) -> Self:
        """Label the target with help from the source.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The target. float32 is computed in float32; it is never written to.
        y : array-like of shape (n_rows,)
            Integers or strings; -1, None, NaN or `pd.NA` where a row is unlabelled.
        source : Source or None
            None asks for a fit on the target alone, from the methods that have such a form.
        """
        with self._all_or_nothing():
            self._validate_params()
            target, self.classes_ = check_target(self._check_target_features(X, reset=True), y)
            sources = self._check_sources(source)
            with self._limit_threads():
                scores = self._fit(target, sources)
                self.temperature_ = self._temperature(scores, target)
            codes = np.where(target.labeled, target.y, scores.argmax(axis=1))
            self.transduction_ = self.classes_[codes]
            self.label_distributions_ = softmax(scores, self.temperature_)
            self.label_distributions_[target.labeled] = codes[target.labeled, None] == np.arange(len(self.classes_))
        return self

    def decision_function(self, X: Any) -> Floats:
        """Class scores, of shape (n_rows, n_classes); with two classes, the second's lead, of shape (n_rows,)."""
        scores = self._checked_scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of the highest score, for each row."""
        codes = self._checked_scores(X).argmax(axis=1)
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> Floats:
        """Class probabilities, of shape (n_rows, n_classes), in the order of `classes_`."""
        return softmax(self._checked_scores(X), self.temperature_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the rows of `X` that `y` labels."""
        labels, labeled = read_labels(y)
        if not labeled.any():
            raise ValueError("y has no labelled row to score. Cross-validate with sshda.model_selection.LabeledKFold.")
        predicted = self._checked_scores(X).argmax(axis=1)
        if len(predicted) != len(labeled):
            raise ValueError(f"X has {len(predicted)} rows but y has {len(labeled)}: their lengths must be equal.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[labeled]
        return float(np.average(predicted[labeled] == encode(labels, self.classes_), weights=weights))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "transduction_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _temperature(self, scores: Floats, target: Domain) -> float:
        """A method whose scores are already log-probabilities returns 1."""
        return estimate_temperature(scores, target, thread_count(self.n_jobs))

    def _limit_threads(self) -> Any:
        """The context in which `_fit` and `_scores` run."""
        return blas_threads(thread_count(self.n_jobs))

    def _check_features(self, X: Any, name: str) -> Matrix:
        return check_features(X, name)

    def _check_target_features(self, X: Any, reset: bool) -> Matrix:
        rows = self._check_features(X, "X")
        is_as_fitted = not reset and type(X) is np.ndarray and X.shape[1:] == (self.n_features_in_,)
        if not is_as_fitted or hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=reset, skip_check_array=True)
        return rows

    def _check_sources(self, source: Source | list[Source] | None) -> list[Domain]:
        method = type(self).__name__
        if source is None:
            if not self._fits_without_source:
                raise ValueError(f"{method} has no target-only form, so source cannot be None. KHDA has one.")
            return []
        if isinstance(source, Source):
            named = {"source": source}
        elif isinstance(source, list | tuple) and source and all(isinstance(each, Source) for each in source):
            if len(source) > 1 and not self._fits_several_sources:
                raise ValueError(f"{method} takes one source, not {len(source)}. AutoHDA takes several.")
            named = {f"source[{i}]": each for i, each in enumerate(source)}
        else:
            raise TypeError(f"source must be sshda.Source(X_source, y_source) or None, not {type(source).__name__}.")

        domains = []
        for name, each in named.items():
            domains.append(check_source(each, self._check_features(each.X, f"{name}.X"), self.classes_, name))
            if self._needs_every_class_in_source and len(lacking := np.delete(self.classes_, domains[-1].y)):
                raise ValueError(
                    f"{method} needs source rows of every class, and {name}.y has none of {listed(lacking)}. "
                    "KHDA and AutoHDA work without them."
                )
        return domains

    def _checked_rows(self, X: Any) -> Matrix:
        """New target rows for a fitted model."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._check_target_features(X, reset=False)

    def _checked_scores(self, X: Any) -> Floats:
        X = self._checked_rows(X)
        with self._limit_threads():
            return self._scores(X)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Start from nothing learnt; if the fit fails or is interrupted, leave the model as it was."""
        before = dict(vars(self))
        for name in before:
            if name.endswith("_") and not name.startswith("_"):
                delattr(self, name)
        try:
            yield
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise
