"""Choosing rows that stand for many others which no label stands for yet."""

import heapq

import numpy as np

from sshda._native import core
from sshda.auto.preparation import Job, Positions
from sshda.domain import Floats
from sshda.numerics.directions import unit_rows
from sshda.pairwise import nearest_neighbors

CANDIDATES, JUDGES = 1536, 2048
SHARPNESS = 7  # of likeness, which is 1 for equal rows and 2⁻⁷ for orthogonal ones


def representatives(Z: Floats, labeled: Positions, needs: Floats, count: int, job: Job) -> Positions:
    """`count` rows with a positive need, which most raise the sum over all rows of need × likeness to a chosen row.

    Rows are chosen greedily, so the most useful comes first.
    """
    Z, open_rows = unit_rows(Z), np.flatnonzero(needs > 0)
    candidates = open_rows[job.sample(len(open_rows), max(CANDIDATES, 2 * count))]
    judges = open_rows[job.sample(len(open_rows), JUDGES)]
    likeness = _likeness(core.float32.product(Z[candidates], Z[judges].T.copy(), job.threads))
    served = np.zeros(len(judges), np.float32)
    if len(labeled):
        served = _likeness(nearest_neighbors(Z[labeled], 1, queries=Z[judges], n_jobs=job.threads)[1][:, 0])
    return candidates[_greedy(likeness, needs[judges].astype(np.float32), served, count)]


def _likeness(cosines: Floats) -> Floats:
    return ((1 + cosines) / 2) ** SHARPNESS


def _greedy(likeness: Floats, weights: Floats, served: Floats, count: int) -> list[int]:
    """A row's gain only falls as others are chosen, so most need not be looked at again (Minoux, 1978)."""
    queue = [(-gain, row) for row, gain in enumerate(((likeness - served).clip(0) @ weights).tolist())]
    heapq.heapify(queue)
    chosen: list[int] = []
    while len(chosen) < count:
        _, row = heapq.heappop(queue)
        gain = float((likeness[row] - served).clip(0) @ weights)
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, row))
        else:
            chosen.append(row)
            served = np.maximum(served, likeness[row])
    return chosen
