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

from sshda.domain import Columns, Domain, Floats, Matrix
from sshda.labels import encode, listed, read_labels
from sshda.numerics.calibration import estimate_temperature, softmax
from sshda.predictors.composition import Form
from sshda.runtime.threads import blas_threads, thread_count
from sshda.source import Source, named_sources
from sshda.tables.encoder import TableEncoder
from sshda.tables.fitting import encode_table
from sshda.validation import (
    all_classes,
    check_labels,
    check_new_names,
    check_source,
    check_target,
    require_two_classes,
)
from sshda.wrappers import refuse_wrappers

Self = TypeVar("Self", bound="HDAClassifier")

# Entries for the `_parameter_constraints` tables.
POSITIVE = Interval(Real, 0, np.inf, closed="neither")
NON_NEGATIVE = Interval(Real, 0, np.inf, closed="left")
FRACTION = Interval(Real, 0, 1, closed="both")
COUNT = Interval(Integral, 1, None, closed="left")


class HDAClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A scikit-learn classifier that learns from a partly labelled target and a labelled `Source`.

    A method implements `_fit`, on checked input and class codes, and leaves a form from `sshda.predictors` in
    `predictor_`. All else that it learns must be such a form or plain data, so that `sshda.save` can store it. It must
    not keep the source's rows, nor a view of the user's arrays.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes that it can predict, sorted. Every class of a labelled target row is among them.
    transduction_ : ndarray of shape (n_rows,)
        A label for every row that `fit` saw. Labelled rows keep theirs.
    label_distributions_ : ndarray of shape (n_rows, n_classes)
        The probabilities of those labels.
    column_notes_ : dict
        Under "X" or "source.X", what was done with each of that table's columns that was not plain numbers.
    encoder_ : TableEncoder
        From the target's columns to features.
    predictor_ : Form
        From features to class scores. It holds every number that they depend on.
    temperature_ : float
        Probabilities are the softmax of the class scores divided by this.
    n_features_in_ : int
        The number of the target's columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Present if `X` had named columns.
    """

    __metadata_request__fit: ClassVar = {"source": True, "ids": True}
    _parameter_constraints: ClassVar[dict[str, Any]] = {"n_jobs": [Integral, None]}

    _fits_without_source: ClassVar[bool] = False
    _fits_several_sources: ClassVar[bool] = False
    _needs_every_class_in_source: ClassVar[bool] = True
    _uses_links: ClassVar[bool] = False

    n_jobs: int | None
    classes_: NDArray[Any]
    encoder_: TableEncoder
    column_notes_: dict[str, dict[Any, str]]
    predictor_: Form

    @abstractmethod
    def _fit(self, target: Domain, sources: list[Domain]) -> Floats:
        """Set `predictor_`, and return the class scores of the target's rows, of shape (n_rows, n_classes).

        `sources` holds exactly one domain, unless the class variables above allow none or several. Each has only its
        rows of the classes that the target labels.

        With `_uses_links`, the sources come whole instead. `classes_` then starts as the classes of all domains, of
        which the target may label one or none, and the method settles it with `_keep_classes`.
        """

    def fit(self: Self, X: Any, y: Any, *, source: Source | list[Source] | None, ids: Any = None) -> Self:
        """Label the target with help from the source.

        Parameters
        ----------
        X : array-like, sparse matrix, data frame, AnnData or Frame of shape (n_rows, n_columns)
            The target, which may hold text, dates and gaps. float32 is computed in float32. It is never written to.
        y : array-like of shape (n_rows,)
            Integers or strings; -1, None, NaN or `pd.NA` where a row is unlabelled.
        source : Source or None
            None asks for a fit on the target alone, from the methods that have such a form.
        ids : array-like of shape (n_rows,), optional
            Integers or text that name the object in each row, to be matched with a source's `ids`. A missing id
            matches nothing. Methods that cannot use ids pass them over.
        """
        with self._all_or_nothing():
            self._validate_params()
            target, sources = self._check_domains(X, y, source, ids)
            offered = self.classes_
            with self._limit_threads():
                scores = self._fit(target, sources)
                if self.classes_ is not offered:
                    target = target.recoded(offered, self.classes_)
                self.temperature_ = self._temperature(scores, target)
            codes = np.where(target.labeled, target.y, scores.argmax(axis=1))
            self.transduction_ = self.classes_[codes]
            self.label_distributions_ = softmax(scores, self.temperature_)
            self.label_distributions_[target.labeled] = codes[target.labeled, None] == np.arange(len(self.classes_))
        return self

    def decision_function(self, X: Any) -> Floats:
        """Class scores, of shape (n_rows, n_classes); with two classes, the second's lead, of shape (n_rows,)."""
        refuse_wrappers()  # CalibratedClassifierCV calls nothing else of a model that is already fitted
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
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _scores(self, X: Matrix) -> Floats:
        """Class scores of checked rows, of shape (n_rows, n_classes). Their type and layout may be new."""
        return self.predictor_(X, thread_count(self.n_jobs))

    def _keep_classes(self, kept: NDArray[np.bool_], target: Domain, *sources: Domain) -> list[Domain]:
        """Narrow `classes_` to those `kept` and those that the target labels, and return the domains in the new codes.

        Source rows of the other classes become unlabelled. Fewer than two classes are the user's error.
        """
        offered = self.classes_
        self.classes_ = offered[kept | np.isin(np.arange(len(offered)), target.y)]
        require_two_classes(self.classes_)
        return [each.recoded(offered, self.classes_) for each in (target, *sources)]

    def _temperature(self, scores: Floats, target: Domain) -> float:
        """A method whose scores are already log-probabilities returns 1."""
        return estimate_temperature(scores, target, thread_count(self.n_jobs))

    def _limit_threads(self) -> Any:
        """The context in which `_fit` and `_scores` run."""
        return blas_threads(thread_count(self.n_jobs))

    def _items(self, X: Any, name: str) -> Any:
        """`X` as raw items, if the method has its own way to read the argument `name`; otherwise None."""
        return None

    def _encode(self, X: Any, name: str) -> tuple[Matrix, Columns | None]:
        """The features of the target or a source. Only the target's encoder is kept."""
        if (items := self._items(X, name)) is not None:
            return items, None
        encoded = encode_table(X, name)
        if encoded.notes:
            self.column_notes_[name] = encoded.notes
        if name == "X":
            self.encoder_, self.n_features_in_ = encoded.encoder, encoded.encoder.width
            if encoded.encoder.names is not None:
                self.feature_names_in_ = encoded.encoder.names
        return encoded.X, encoded.columns

    def _check_domains(
        self, X: Any, y: Any, source: Any, ids: Any, must_share: bool = True
    ) -> tuple[Domain, list[Domain]]:
        """The arguments of `fit` as `_fit` takes them. It sets `classes_`, of which a source `must_share` one."""
        self.column_notes_ = {}
        (rows, columns), named = self._encode(X, "X"), named_sources(source)
        target, own = check_target(rows, y, ids, columns, linked=self._uses_links)
        refuse_wrappers(own, bool(named))
        check_labels(y, named)
        self.classes_ = own
        if self._uses_links:
            self.classes_ = all_classes(own, named, must_share)
            target = target.recoded(own, self.classes_)
        sources = self._check_sources(source)
        for name, each in named.items():
            check_new_names(each, target.columns, name)
        return target, sources

    def _check_sources(self, source: Source | list[Source] | None) -> list[Domain]:
        method, named = type(self).__name__, named_sources(source)
        if not named and not self._fits_without_source:
            raise ValueError(f"{method} has no target-only form, so source cannot be None. KHDA has one.")
        if len(named) > 1 and not self._fits_several_sources:
            raise ValueError(f"{method} takes one source, not {len(named)}. AutoHDA takes several.")

        domains = []
        for name, each in named.items():
            rows, columns = self._encode(each.X, f"{name}.X")
            domains.append(check_source(each, rows, self.classes_, name, columns, whole=self._uses_links))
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
        items = self._items(X, "X")
        return self.encoder_.transform(X, type(self).__name__) if items is None else items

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
