"""SHFA's inner problem: the minimum of αᵀ(G + D)α over the simplex, for a weighted sum G of labelled kernels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from sshda.domain import Floats

Operator = Callable[[Floats], Floats]

_MAX_STEPS = 100  # of Newton's method, and of conjugate gradients within each


@dataclass(frozen=True)
class Mixture:
    """G = S + UᵀU over the source's rows, then the labelled target rows, then the unlabelled ones.

    S is `source` ⊕ `target`, scaled in the source's block by `scale` and on both sides by `signs`. The few rows of
    U = `factors` hold G's large eigenvalues.
    """

    source: Floats
    signs: Floats
    scale: float
    target: Floats
    n_labeled: int  # in both domains
    factors: Floats

    def __call__(self, a: Floats) -> Floats:
        n_source = len(self.source)
        product = (self.factors @ a) @ self.factors
        product[:n_source] += self.scale * self.signs * (self.source @ (self.signs * a[:n_source]))
        product[n_source:] += self.target @ a[n_source:].astype(self.target.dtype)
        return product

    def preconditioner(self, free: np.ndarray, ridges: Floats) -> Operator:
        """The inverse of G + D on the `free` rows, but for the entries of S between an unlabelled row and another.

        Those are small beside an unlabelled row's ridge. The factors enter by Woodbury's identity.
        """
        n_source = len(self.source)
        rows = np.flatnonzero(free[: self.n_labeled])
        ours = np.searchsorted(rows, n_source)
        in_source, in_target = rows[:ours], rows[ours:] - n_source
        signs = self.signs[in_source]
        block = np.zeros((len(rows), len(rows)))
        block[:ours, :ours] = self.source[in_source].take(in_source, axis=1) * np.outer(self.scale * signs, signs)
        block[ours:, ours:] = self.target[in_target].take(in_target, axis=1)
        solve_labeled = _inverse(block, ridges[rows])
        diagonal = free / (ridges + self.scale)

        def solve_blocks(b: Floats) -> Floats:
            x = b * diagonal
            x[..., rows] = solve_labeled(b[..., rows].T).T
            return x

        solved = solve_blocks(self.factors)
        solve_small = _inverse(solved @ self.factors.T, 1.0)
        return lambda b: solve_blocks(b) - solve_small(solved @ b) @ solved


def minimize(G: Mixture, ridges: Floats, start: Floats, tol: float) -> Floats:
    """The a ≥ 0 that minimises ½aᵀ(G + D)a − 1ᵀa, where D = diag(`ridges`); a/Σa is the minimum on the simplex.

    This is Newton's method on the squared hinge loss of which that is the dual, starting with the rows that are
    positive in `start`. It stops when the objective is within about `tol` of the optimum, relatively.
    """
    a, product, free, loss = start, G(start), start > 0, np.inf
    for _ in range(_MAX_STEPS):
        trial, trial_product = _solve_free_rows(G, ridges, free, a, product, tol / 4)
        for _ in range(30):
            slack = np.maximum(1 - trial_product, 0)
            if (trial_loss := float(trial @ trial_product + slack @ (slack / ridges))) < loss:
                break
            trial, trial_product = (a + trial) / 2, (product + trial_product) / 2
        else:
            break  # nothing better within rounding
        a, product, free, loss = trial, trial_product, slack > 0, trial_loss
        residual = slack - ridges * a
        if residual @ (residual / ridges) <= tol * a.sum():
            break
    return np.maximum(a, 0)


def _solve_free_rows(
    G: Mixture, ridges: Floats, free: np.ndarray, a: Floats, product: Floats, tol: float
) -> tuple[Floats, Floats]:
    """(G + D)a = 1 on the `free` rows and a = 0 on the rest, by conjugate gradients from `a`. Gives a and Ga."""
    if a[~free].any():
        a = a * free
        product = G(a)
    precondition = G.preconditioner(free, ridges)
    direction: Floats = np.zeros_like(a)
    energy = 1.0
    for _ in range(_MAX_STEPS):
        residual = (1 - product - ridges * a) * free
        if residual @ (residual / ridges) <= tol * abs(a.sum()):
            break
        smoothed = precondition(residual)
        energy, before = float(residual @ smoothed), energy
        direction = smoothed + (energy / before) * direction
        image = G(direction)
        step = energy / (direction @ (image + ridges * direction))
        a, product = a + step * direction, product + step * image
    return a, product


def _inverse(A: Floats, shift: Floats | float) -> Operator:
    """Multiplication by (A + diag(shift))⁻¹. The symmetric `A` is overwritten."""
    if not len(A):
        return lambda b: b
    A.flat[:: len(A) + 1] += shift
    factor, failed = dpotrf(A.T, lower=True, overwrite_a=True, clean=False)
    if failed:
        raise ValueError("SHFA's kernels are singular within rounding at these settings. Lower C, C_unlabeled or lam.")
    return lambda b: dpotrs(factor, b, lower=True)[0]
