"""CDLS's quadratic program for the weights of the source rows and the unlabelled rows."""

from dataclasses import dataclass

import numpy as np

from sshda.domain import Floats
from sshda.labels import Codes, one_hot
from sshda.numerics.sampling import places_in_class

_STEPS = 200
_BLOCK = 32  # rows
_SETTLED = 1e-4  # the change of a weight below which the descent stops


class GroupedRows:
    """Rows laid out in zero-padded blocks, each of one group, so that all groups' products are one batch."""

    def __init__(self, rows: Floats, groups: Codes, n_groups: int) -> None:
        blocks = -(-np.bincount(groups, minlength=n_groups) // _BLOCK)
        self.owners = np.repeat(np.arange(n_groups), blocks)
        self.members = one_hot(self.owners, n_groups).T
        self.places = _BLOCK * (np.cumsum(blocks) - blocks)[groups] + places_in_class(groups)
        self.blocks = np.zeros((len(self.owners), _BLOCK, rows.shape[1]))
        self.blocks.reshape(-1, rows.shape[1])[self.places] = rows

    def sums(self, weights: Floats) -> Floats:
        """Each group's weighted sum of rows."""
        padded = np.zeros(_BLOCK * len(self.blocks))
        padded[self.places] = weights
        return self.members @ (padded.reshape(-1, 1, _BLOCK) @ self.blocks)[:, 0]

    def dots(self, vectors: Floats) -> Floats:
        """Each row's product with its group's vector."""
        return (self.blocks @ vectors[self.owners, :, None]).ravel()[self.places]


@dataclass(frozen=True)
class Landmarks:
    """Minimise ½xᵀHx + linearᵀx over weights in [0, 1] whose mean in each group is `share`.

    A group is one class of one domain. The weights meet only through the groups' weighted sums of rows, which
    `coupling` joins. So H is never formed, and a product with it costs O(rows × features).
    """

    groups: Codes
    rows: GroupedRows
    coupling: Floats
    linear: Floats
    share: float

    @classmethod
    def between(cls, S: Floats, ys: Codes, L: Floats, yl: Codes, U: Floats, yu: Codes, share: float) -> "Landmarks":
        """The program for source rows S and unlabelled rows U, given labelled rows L, all in the common space."""
        n_classes = yl.max() + 1
        n_s, n_l, n_u = (np.bincount(y, minlength=n_classes) for y in (ys, yl, yu))
        source, target = share * n_s, n_l + share * n_u
        pairs = source * target + n_l * share * n_u

        # The objective as a quadratic form in the class sums of S, of U and of L.
        overall = np.repeat([1 / source.sum(), -1 / target.sum(), -1 / target.sum()], n_classes)
        by_class = np.c_[np.diag(1 / source), np.diag(-1 / target), np.diag(-1 / target)]
        form = np.outer(overall, overall) + by_class.T @ by_class - np.kron(1 - np.eye(3), np.diag(1 / pairs))
        # The authors' program, which is followed, departs from their paper in this factor and in `lengths`, where
        # the paper has the masses of the row's own class.
        unlabeled, weighted = slice(n_classes, 2 * n_classes), slice(2 * n_classes)
        form[unlabeled, unlabeled] += 1 / (source.sum() * target.sum()) - 1 / target.sum() ** 2
        lengths = np.r_[target.sum() / pairs, (len(yl) + source.sum()) / pairs]

        rows, groups = np.r_[S, U], np.r_[ys, n_classes + yu]
        grouped = GroupedRows(rows, groups, 2 * n_classes)
        pull = form[weighted, 2 * n_classes :] @ (one_hot(yl, n_classes).T @ L)
        linear = grouped.dots(pull) + lengths[groups] * np.square(rows).sum(axis=1) / 2
        return cls(np.unique(groups, return_inverse=True)[1], grouped, form[weighted, weighted], linear, share)

    def curvature(self, x: Floats) -> Floats:
        """Hx."""
        return self.rows.dots(self.coupling @ self.rows.sums(x))

    def solve(self) -> Floats:
        """A local minimum, by accelerated projected gradients from equal weights. The objective never rises."""
        step = 1 / (1.2 * self._steepness())
        x = ahead = np.full(len(self.groups), self.share)
        slope = slope_ahead = self.curvature(x) + self.linear
        levels, run = np.zeros(self.groups.max() + 1), 0
        for _ in range(_STEPS):
            trial, levels = self.project(ahead - step * slope_ahead, levels)
            if np.abs(trial - x).max() < _SETTLED:
                break
            trial_slope = self.curvature(trial) + self.linear
            if (trial - x) @ (trial_slope + slope) > 0:  # twice the rise: drop the momentum or, failing that, the pace
                step, ahead, slope_ahead, run = step if run > 1 else step / 2, x, slope, 0
                continue
            momentum, run = run / (run + 3), run + 1
            ahead, slope_ahead = trial + momentum * (trial - x), trial_slope + momentum * (trial_slope - slope)
            x, slope = trial, trial_slope
        return x

    def project(self, values: Floats, levels: Floats) -> tuple[Floats, Floats]:
        """The nearest feasible weights, clip(values − level, 0, 1), and each group's level, sought from `levels`."""
        wanted = self.share * np.bincount(self.groups)
        low, high = np.full_like(levels, values.min() - 1), np.full_like(levels, values.max())
        for attempt in range(100):  # Newton's method, which is exact on the right linear piece, within bisection
            weights = np.minimum(np.maximum(values - levels[self.groups], 0), 1)
            excess = np.bincount(self.groups, weights) - wanted
            if (met := np.abs(excess) < 1e-9).all():
                break
            low, high = np.where(excess > 0, levels, low), np.where(excess > 0, high, levels)
            slopes = np.bincount(self.groups, (weights > 0) & (weights < 1))
            newton = levels + excess / np.maximum(slopes, 1)
            trusted = (slopes > 0) & (newton > low) & (newton < high) & (attempt < 20)
            levels = np.where(met | trusted, newton, (low + high) / 2)
        return weights, levels

    def _steepness(self) -> float:
        """The norm of H on changes that keep each group's sum, by power iteration."""
        sizes, x, norm = np.bincount(self.groups), self.linear, 0.0
        for _ in range(15):
            x = x - (np.bincount(self.groups, x) / sizes)[self.groups]
            if not (norm := float(np.linalg.norm(x))):
                break
            x = self.curvature(x / norm)
        return max(norm, 1e-4 * np.abs(self.linear).max(), 1e-100)
