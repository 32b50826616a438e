"""The source's class shares, and how far the target bears them out."""

import numpy as np

from sshda.auto.links.link import Link
from sshda.domain import Floats
from sshda.labels import UNLABELED, Codes, one_hot

TOLERANCE = 0.25  # the share of the rows that may seem to be in other classes, at which trust has fallen to a half
DRIFT = 0.04  # the error that a shift between domains gives to a class's mean chance
SOURCE_ROWS = 3  # the labelled target rows that the source's own mistakes are worth, as evidence of a guess's


def class_shares(y: Codes, n_classes: int) -> Floats:
    counts = np.bincount(y[y != UNLABELED], minlength=n_classes)
    return counts / max(counts.sum(), 1)


def presence(P: Floats, y: Codes, held_out: Floats, source_y: Codes) -> Floats:
    """Each class's share of the target over its share of the source, from a classifier's chances in both.

    A class also draws chances from the rows of others. The source's held-out rows and the target's labelled ones say
    how much, and that is taken off. Classes without labels tend to be all there or all missing, so they pool evidence.
    """
    C = P.shape[1]
    shares, members = class_shares(source_y, C), one_hot(source_y, C)
    hits = (members * held_out).sum(axis=0) / members.sum(axis=0).clip(1)
    counts = np.bincount(y[y != UNLABELED], minlength=C)
    strangers = (y != UNLABELED)[:, None] & (y[:, None] != np.arange(C))
    in_source = ((1 - members) * held_out).sum(axis=0) / (1 - members).sum(axis=0).clip(1)
    leaks = np.where(
        counts > 0, in_source, (SOURCE_ROWS * in_source + (P * strangers).sum(axis=0)) / (SOURCE_ROWS + counts.sum())
    )

    found, expected = P.mean(axis=0) - leaks, shares * (hits - in_source).clip(0.05)
    ratios, unlabeled = found / expected.clip(1e-9), (counts == 0) & (shares > 0)
    if unlabeled.any() and counts.any():
        ratios[unlabeled] = (ratios[unlabeled].clip(-1, 2) + found[unlabeled].sum() / expected[unlabeled].sum()) / 2
    usual, clear = np.where(unlabeled & counts.any(), 0.5, 1), expected**2 / (expected**2 + DRIFT**2)
    return np.where(shares > 0, usual + clear * (ratios.clip(0) - usual), 0)


def weigh_shares(source: Floats, seen: Floats, vouched: bool) -> tuple[Link, Floats]:
    """The link, and the shares to use. `seen` is the target's estimated shares, by a trusted link if `vouched`."""
    moved = np.abs(source - seen).sum() / 2
    tolerance = TOLERANCE if vouched else min(TOLERANCE, np.abs(source - 1 / len(source)).sum() / 4)
    trust = float(1 / (1 + (moved / max(tolerance, 1e-3)) ** 4))
    trust = trust if trust > (0.1 if vouched else 0.5) else 0.0
    finding = f"The classes' shares in the source and those estimated in the target differ by {moved:.0%} of the rows."
    return Link("shares", trust, finding), trust * source + (1 - trust) * seen
