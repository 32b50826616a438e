"""A map of the target, for the person who labels it."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from sshda.domain import Domain, Floats
from sshda.labels import Codes, encode
from sshda.study.plots.base import GREY, MOST_CLASS_NAMES, Display, colors, legend
from sshda.study.splits import positions
from sshda.study.units import has_mixed_units, standardized
from sshda.tables.fitting import encode_table
from sshda.validation import check_domain

_MOST_ROWS = 1500  # beside the suggested ones; t-SNE takes a few seconds on so many
_COMPONENTS = 40
_FEWEST_FOR_DIRECTIONS = 32  # columns, from which on a row's length says little

_STYLES: dict[str, dict[str, Any]] = {
    "predicted": {"s": 14, "linewidths": 0, "alpha": 0.75},
    "doubtful": {"s": 22, "marker": "x", "linewidths": 1},
    "labelled": {"s": 60, "marker": "s", "edgecolors": "black", "linewidths": 1},
    "suggested": {"s": 190, "marker": "*", "edgecolors": "black", "linewidths": 1},
}


class LabelMapDisplay(Display):
    """The target's labelled, predicted, doubtful and suggested rows, each in the colour of its class.

    Rows that are alike lie close together. Longer distances, and the axes, mean nothing.

    Attributes
    ----------
    rows : ndarray of shape (n_drawn,)
        The positions in `X` of the rows that are drawn: all suggested ones, and at most 1,500 others.
    coordinates : ndarray of shape (n_drawn, 2)
    codes : ndarray of shape (n_drawn,)
        Each row's position in `classes`.
    kinds : ndarray of shape (n_rows,)
        "labelled", "predicted", "doubtful" or "suggested", for every row of `X`.
    """

    size = (8.6, 6.0)

    def __init__(
        self, rows: NDArray[np.intp], coordinates: Floats, codes: Codes, kinds: NDArray[Any], classes: NDArray[Any]
    ) -> None:
        self.rows, self.coordinates, self.codes, self.kinds, self.classes = rows, coordinates, codes, kinds, classes

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        suggested: Any = (),
        *,
        min_confidence: float = 0.7,
        coordinates: Any = None,
        ax: Any = None,
    ) -> "LabelMapDisplay":
        """Draw a fitted model's labels, given the `X` and `y` that it was fitted on.

        Parameters
        ----------
        suggested : array-like of int, optional
            The positions of rows to label next, as `sshda.suggest` returns them.
        min_confidence : float, default=0.7
            An unlabelled row is doubtful if its label's probability is below this.
        coordinates : array-like of shape (n_rows, 2), optional
            A map of your own. By default it is made by t-SNE, from the features alone.
        """
        name = type(estimator).__name__
        if not hasattr(estimator, "label_distributions_"):
            raise ValueError(
                f"This {name} has no label_distributions_: it is not fitted, or it is not semi-supervised."
            )
        if not 0 <= min_confidence <= 1:
            raise ValueError(f"min_confidence must be from 0 to 1, not {min_confidence!r}.")
        features, columns, *_ = encode_table(X)
        target, own = check_domain(features, y, columns=columns)
        codes, given = encode(estimator.transduction_, estimator.classes_), target.recoded(own, estimator.classes_).y
        if len(codes) != len(given) or (codes != given)[target.labeled].any():
            raise ValueError(f"X and y must be those that this {name} was fitted on.")
        if coordinates is not None and np.shape(coordinates) != (len(codes), 2):
            raise ValueError(f"coordinates must have the shape {len(codes), 2}, not {np.shape(coordinates)}.")

        kinds = np.where(estimator.label_distributions_.max(axis=1) < min_confidence, "doubtful", "predicted")
        kinds[target.labeled] = "labelled"
        kinds[positions(suggested, len(kinds), "suggested")] = "suggested"
        rows = _drawn(kinds)
        places = _map(target.take(rows)) if coordinates is None else np.asarray(coordinates, float)[rows]
        return cls(rows, places, codes[rows], kinds, estimator.classes_).plot(ax)

    def _draw(self, ax: Any) -> None:
        palette, handles = colors(len(self.classes)), {}
        for kind, style in _STYLES.items():
            if (chosen := self.kinds[self.rows] == kind).any():
                ax.scatter(*self.coordinates[chosen].T, c=palette[self.codes[chosen]], label=kind, **style)
                handles[f"{kind} ({np.count_nonzero(self.kinds == kind):,})"] = ax.scatter([], [], color=GREY, **style)
        if len(palette) <= MOST_CLASS_NAMES:
            for label, color in zip(self.classes.tolist(), palette, strict=True):
                handles[f"class {label}"] = ax.scatter([], [], color=color)
        share = f", {len(self.rows):,} of {len(self.kinds):,} rows" * (len(self.rows) < len(self.kinds))
        ax.set(xticks=[], yticks=[], title=f"Map of the target{share}")
        ax.spines[:].set_visible(False)
        legend(ax, handles)


def _drawn(kinds: NDArray[Any]) -> NDArray[np.intp]:
    """The suggested rows, then labelled ones up to half of the sample, then any rows at random."""
    order = np.random.default_rng(0).permutation(len(kinds))
    is_early = (kinds[order] == "labelled") & (np.cumsum(kinds[order] == "labelled") <= _MOST_ROWS // 2)
    return np.union1d(np.flatnonzero(kinds == "suggested"), order[np.argsort(~is_early, kind="stable")][:_MOST_ROWS])


def _map(target: Domain) -> Floats:
    from sklearn.manifold import TSNE

    X = standardized(target) if has_mixed_units(target) else target.X
    X = normalize(X) if X.shape[1] >= _FEWEST_FOR_DIRECTIONS else X
    left, spreads, _ = randomized_svd(X if sp.issparse(X) else X - X.mean(axis=0), _COMPONENTS, random_state=0)
    Z = np.pad(left * spreads / (spreads[0] or 1), [(0, 0), (0, 1)])
    if len(Z) < 10 or not np.ptp(Z, axis=0).any():
        return Z[:, :2]
    return TSNE(perplexity=min(30, len(Z) / 4), max_iter=500, random_state=0).fit_transform(Z)
