"""Supervised models that also say how they would have scored each training row without its label.

Each is the mean of `FOLDS` models, which leave out one fold each. Every class counts alike, however many labels it has.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils.extmath import row_norms

from sshda._native import core, fastest_form
from sshda.auto.preparation import Job, Positions
from sshda.auto.scaling import by_content
from sshda.auto.spreads import standardizer
from sshda.domain import Floats, Matrix, dense
from sshda.labels import Codes, one_hot
from sshda.numerics.sampling import places_in_class, sample_rows
from sshda.pairwise import gaussian_kernel
from sshda.predictors.composition import Chain, Form
from sshda.predictors.forest import Forest
from sshda.predictors.kernels import KernelExpansion
from sshda.predictors.layers import Affine
from sshda.predictors.scaling import Cast, Pick, Shift, Weighted

FOLDS = 4
KERNEL_ROWS = 1024
TREE_ROWS, TREE_COLUMNS = 4096, 256
TREE_REACH = 1e4  # in typical deviations
LINEAR_STEPS, DUAL_ROWS = 12, 512
SCATTER_COLUMNS = 1024  # with fewer, one scatter matrix costs less than passing over the rows in every step
LEAST_RELEVANCE = 0.2

Mask = NDArray[np.bool_]


class Learnt(NamedTuple):
    form: Form
    held_out: Floats  # the training rows' scores


def folds_of(y: Codes) -> Codes:
    """Each class is dealt to the folds in turn. A class's only row is in none, which is −1."""
    return np.where(np.bincount(y)[y] > 1, places_in_class(y) % FOLDS, -1)


def balancing(y: Codes) -> Floats:
    """Row weights of mean 1, under which the classes weigh the same."""
    weights = 1 / np.bincount(y)[y]
    return weights / weights.mean()


def fit_kernel_ridge(X: Matrix, y: Codes, n_classes: int, bandwidth: float, job: Job) -> Learnt:
    """Gaussian kernel ridge regression on the class indicators of a sample of the scaled rows `X`."""
    X, used = fastest_form(X), sample_rows(y, max(KERNEL_ROWS, n_classes), job.rng())
    basis = X[used]
    K = gaussian_kernel(basis, bandwidth=bandwidth, n_jobs=job.threads)

    def fit(kept: Mask) -> tuple[Floats, Floats]:
        columns = np.flatnonzero(kept[used])
        labels, system = y[used[columns]], K[columns][:, columns].astype(np.float64)
        system.flat[:: len(system) + 1] += job.settings.kernel_ridge * max(1 - system.mean(), 1e-3) / balancing(labels)
        factor = la.cho_factor(system.T, overwrite_a=True, check_finite=False)
        solved = la.cho_solve(factor, np.c_[one_hot(labels, n_classes), np.ones(len(labels))], check_finite=False)
        intercept = solved[:, :-1].sum(axis=0) / solved[:, -1].sum()
        coefficients = np.zeros((len(used), n_classes))
        coefficients[columns] = solved[:, :-1] - solved[:, -1:] * intercept
        return coefficients, intercept

    def scores(rows: Positions, coefficients: Floats) -> Floats:
        if len(used) == len(y):
            return K[rows] @ coefficients
        return KernelExpansion(basis, bandwidth, coefficients)(X[rows], job.threads)

    coefficients, intercept, held_out = _cross_fit(fit, scores, y)
    return Learnt(Chain([KernelExpansion(basis, bandwidth, coefficients), Shift(intercept)]), held_out)


def fit_linear(X: Matrix, y: Codes, n_classes: int, job: Job) -> Learnt:
    """Ridge regression on all scaled rows. The better a column tells the classes apart, the less is its penalty."""
    X, steps = by_content(X), list[Form]()
    if sp.issparse(X):
        steps.append(Pick(np.union1d(X.indices, 0)))
        X = steps[0](X)
    magnitudes = np.abs(X.data if sp.issparse(X) else X[:: 1 + len(X) // 64]).ravel()
    limit = 10 * float(np.quantile(magnitudes, 0.9 if magnitudes.size < 200 else 0.98)) if magnitudes.size else 0
    steps += [Weighted(np.ones(X.shape[1], np.float32), limit or 1.0), Cast("float32")]
    X = Chain(steps[-2:])(X)

    def fit(kept: Mask) -> tuple[Floats, Floats]:
        return _relevant_ridge(X[np.flatnonzero(kept)], y[kept], n_classes, job.settings.linear_ridge)

    slopes, intercept, held_out = _cross_fit(fit, lambda rows, slopes: X[rows] @ slopes, y)
    return Learnt(Chain([*steps, Affine(slopes, intercept)]), held_out)


def fit_trees(X: Matrix, y: Codes, weights: Floats, n_classes: int, least: int, job: Job) -> Learnt:
    """Extra trees on the raw rows `X`, or on their fullest columns. The scores are class shares under the `weights`."""
    steps: list[Form] = []
    if X.shape[1] > TREE_COLUMNS:
        filled = np.bincount(X.indices[X.data != 0], minlength=X.shape[1]) if sp.issparse(X) else (X != 0).sum(axis=0)
        steps.append(Pick(np.sort(np.argsort(-filled, kind="stable")[:TREE_COLUMNS])))
    X = dense(Chain(steps)(X))
    steps.append(standardizer(X, TREE_REACH))
    X, folds, width = steps[-1](X), folds_of(y), X.shape[1]

    growth = n_classes, job.settings.trees, FOLDS, round(width**0.5), least, TREE_ROWS, job.seed, job.threads
    forest = Forest(*core.grow_forest(X.T.copy(), y, weights.astype(np.float32), folds, *growth), width, n_classes)
    held_out = np.empty((len(y), n_classes), np.float32)
    for fold in np.unique(folds).tolist():
        unaware = forest if fold < 0 else replace(forest, roots=forest.roots[fold::FOLDS].copy())
        held_out[folds == fold] = unaware(X[folds == fold], job.threads)
    return Learnt(Chain([*steps, forest]), held_out)


def fit_discriminant(Z: Floats, memberships: Floats, shrinkage: float = 0.1, softening: float = 1) -> Affine:
    """Log-likelihoods, if classes are Gaussians of one covariance. A class without members scores far below all."""
    sizes = memberships.sum(axis=0, dtype=np.float64)
    means = (memberships.T @ Z) / sizes.clip(1e-6)[:, None]
    scatter = ((Z.T * memberships.sum(axis=1)) @ Z).astype(np.float64) / sizes.sum()
    within = scatter - (means.T * sizes / sizes.sum()) @ means
    ridge = (shrinkage + len(within) / sizes.sum()) * max(within.trace(), 0.05 * scatter.trace(), 1e-9) / len(within)
    slopes = np.linalg.solve(within + ridge * np.eye(len(within)), means.T)
    intercepts = np.where(sizes > 1e-3, -0.5 * np.einsum("ij,ji->i", means, slopes), -1e4)
    return Affine((softening * slopes).astype(np.float32), (softening * intercepts).astype(np.float32))


def _cross_fit(
    fit: Callable[[Mask], tuple[Floats, Floats]], scores: Callable[[Positions, Floats], Floats], y: Codes
) -> tuple[Floats, Floats, Floats]:
    """The mean slopes and intercept of the folds' affine models, and the held-out scores."""
    folds = folds_of(y)
    models = [fit(folds != fold) for fold in range(min(folds.max() + 2, FOLDS))]
    slopes, intercept = (np.asarray(sum(parts) / len(models), np.float32) for parts in zip(*models, strict=True))
    held_out = np.empty((len(y), len(intercept)), np.float32)
    for fold, (own_slopes, own_intercept) in enumerate([(slopes, intercept), *models], -1):
        if len(rows := np.flatnonzero(folds == fold)):
            held_out[rows] = scores(rows, own_slopes.astype(np.float32)) + own_intercept
    return slopes, intercept, held_out


def _relevant_ridge(X: Matrix, y: Codes, n_classes: int, ridge: float) -> tuple[Floats, Floats]:
    """Exactly for a few wide rows. Otherwise by conjugate gradients, which centre implicitly and so keep sparsity."""
    n, counts = len(y), np.bincount(y, minlength=n_classes)
    weights, present = balancing(y).astype(np.float32), np.count_nonzero(counts)
    averages = sp.csr_array((weights * np.float32(present / n), (y, np.arange(n))), (n_classes, n))
    means = dense(averages @ X)
    center = means.sum(axis=0) / present
    means = (means - center) * (counts > 0)[:, None]
    squares = weights @ (X * X) / n - center**2 if sp.issparse(X) else weights @ (X - center) ** 2 / n
    total, between = squares.clip(0), row_norms(means.T, squared=True) / present

    by_chance = total * (1 - 1 / present) * np.mean(1 / counts[counts > 0]) + 1e-30
    relevance = LEAST_RELEVANCE + (between / by_chance - 1).clip(0)
    penalties = (ridge * max(relevance @ total, 1e-30) / n / relevance).astype(np.float32)[:, None]

    if n <= DUAL_ROWS and n <= X.shape[1] and not sp.issparse(X):
        rows = X - center
        shrunk = rows / penalties.T
        duals = np.linalg.solve(
            shrunk @ rows.T + np.diag(n / weights.astype(np.float64)), one_hot(y, n_classes) - (counts > 0) / present
        )
        slopes = shrunk.T @ duals.astype(np.float32)
        return slopes, -center @ slopes

    scatter = None
    if not sp.issparse(X) and X.shape[1] < min(n, SCATTER_COLUMNS):
        rows = (X - center) * np.sqrt(weights / n)[:, None]
        scatter = rows.T @ rows

    def times(V: Floats) -> Floats:
        if scatter is not None:
            return scatter @ V + penalties * V
        scores = (X @ V - center @ V) * (weights[:, None] / n)
        return X.T @ scores - np.outer(center, scores.sum(axis=0)) + penalties * V

    residual = np.ascontiguousarray(means.T / present, np.float32)
    scales = 1 / (total[:, None] + penalties)
    slopes, direction, size = np.zeros_like(residual), np.zeros_like(residual), np.ones(n_classes, np.float32)
    solved = 1e-10 * np.einsum("ij,ij->j", residual, scales * residual) + 1e-25
    for _ in range(LINEAR_STEPS):
        scaled = scales * residual
        before, size = size, np.einsum("ij,ij->j", residual, scaled) + 1e-30
        direction = (scaled + size / before * direction) * (size > solved)
        image = times(direction)
        step = size / (np.einsum("ij,ij->j", direction, image) + 1e-30)
        slopes += step * direction
        residual -= step * image
    return slopes, -center @ slopes
