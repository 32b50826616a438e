"""The simple methods that a report sets beside the one that it judges."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier

from sshda.domain import Columns, Domain
from sshda.labels import one_hot
from sshda.numerics.search import approximate_neighbors
from sshda.runtime.threads import thread_count
from sshda.source import Source, named_sources
from sshda.study.pairing import Rows
from sshda.validation import check_domain

_MOST_TREE_ROWS = 5000  # that each tree draws, so that the cost stays linear


class Spreading(ClassifierMixin, BaseEstimator):
    """Label spreading (Zhou et al., 2004) over cosine neighbours of the centred rows, in nearly linear time.

    It reads no source. With S the normalised graph, it takes `steps` steps of F ← αSF + Y.
    """

    def __init__(self, n_neighbors: int = 10, alpha: float = 0.8, steps: int = 30) -> None:
        self.n_neighbors, self.alpha, self.steps = n_neighbors, alpha, steps

    def fit(self, X: Any, y: Any, *, source: None = None) -> "Spreading":
        target, self.classes_ = check_domain(X, y)
        self.graph_ = self._graph(X if sp.issparse(X) else X - X.mean(axis=0))
        spread = labels = one_hot(target.y, len(self.classes_))
        for _ in range(self.steps):
            spread = self.alpha * (self.graph_ @ spread) + labels
        spread += np.finfo(np.float64).tiny  # for the rows that no label reaches
        self.label_distributions_ = spread / spread.sum(axis=1, keepdims=True)
        self.transduction_ = self.classes_[np.where(target.labeled, target.y, spread.argmax(axis=1))]
        return self

    def _graph(self, X: Any) -> sp.csr_array:
        n = X.shape[0]
        neighbors = approximate_neighbors(
            X, min(self.n_neighbors, n - 1), np.random.default_rng(0), thread_count(None)
        )[0]
        rows, places = np.nonzero(neighbors >= 0)
        chosen = sp.csr_array((np.ones(len(rows)), (rows, neighbors[rows, places])), (n, n))
        graph = chosen.maximum(chosen.T)
        scales = sp.diags_array(np.maximum(graph.sum(axis=1), 1) ** -0.5)
        return sp.csr_array(scales @ graph @ scales)


class Pooled(ClassifierMixin, BaseEstimator):
    """Extra trees on the labelled rows of all domains. `features[d]` says where domain d has the shared ones."""

    def __init__(self, features: list[Rows]) -> None:
        self.features = features

    def fit(self, X: Any, y: Any, *, source: Source | list[Source]) -> "Pooled":
        target, classes = check_domain(X, y)
        labeled = np.flatnonzero(target.labeled)
        parts = [Source(X[labeled], classes[target.y[labeled]]), *named_sources(source).values()]
        used = [(part, features) for part, features in zip(parts, self.features, strict=True) if len(features)]
        blocks = [part.X[:, features] for part, features in used]
        rows = sp.vstack(blocks, "csr") if any(map(sp.issparse, blocks)) else np.vstack(blocks)
        drawn: dict[str, Any] = (
            {"bootstrap": True, "max_samples": _MOST_TREE_ROWS} if rows.shape[0] > _MOST_TREE_ROWS else {}
        )
        self.trees_ = ExtraTreesClassifier(100, random_state=0, **drawn)
        self.classes_ = self.trees_.fit(_for_trees(rows), np.concatenate([part.y for part, _ in used])).classes_
        return self

    def predict(self, X: Any) -> Any:
        return self.trees_.predict(_for_trees(X[:, self.features[0]]))

    def predict_proba(self, X: Any) -> Any:
        return self.trees_.predict_proba(_for_trees(X[:, self.features[0]]))


def shared_features(target: Domain, sources: list[Domain]) -> list[Rows]:
    """For each domain, the positions of the features that the target shares with every source that shares any."""
    ours, *theirs = (_positions(each.columns) for each in (target, *sources))
    sharing = [each for each in theirs if not each.keys().isdisjoint(ours)]
    common = [key for key in ours if sharing and all(key in each for each in sharing)]
    return [np.array([each[key] for key in common if key in each], np.intp) for each in (ours, *theirs)]


def _positions(columns: Columns | None) -> dict[tuple[str, int, str], int]:
    if columns is None:
        return {}
    keys = zip(columns.names.tolist(), columns.kinds.tolist(), columns.levels.tolist(), strict=True)
    return {key: position for position, key in enumerate(keys) if key[0]}


def _for_trees(X: Any) -> Any:
    """scikit-learn's trees refuse 64-bit indices."""
    if not sp.issparse(X):
        return X
    return sp.csr_array((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)
